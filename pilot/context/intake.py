"""Takes in a message as the user sends it: redacts it, and stores the files that it names.

Files are read here and never in a step, so that the words in someone else's record cannot have a file sent to a model.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pilot.base.errors import UsageError
from pilot.base.text import counted
from pilot.context.redaction import Redactor
from pilot.files.images import is_image, picture_of
from pilot.files.mentions import Mention, mention, mentions_in, uploads_folder
from pilot.files.secrets.files import is_secret_file
from pilot.files.text import decode_document
from pilot.project.project import Project
from pilot.schema.attachments import Attachment, Utterance
from pilot.schema.questions import Answer, Question
from pilot.websearch.addresses import may_be_public

_MOST_BYTES = 20_000_000
_MOST_ATTACHMENTS = 20
_MOST_IN_PASSING = 5


@dataclass(frozen=True)
class Intake:
    project: Project
    redactor: Redactor
    folder: Path | None = None
    """Where the user stands. A path is looked for there, and then in the project."""
    is_quoted: bool = False
    """Whether the words come from a file, which a stranger may have written."""

    def utterance(self, text: str) -> Utterance:
        found: dict[str, Attachment] = {}
        for each in mentions_in(text):
            if each.is_address:
                attachments = self._page(each)
            elif (named := self._file_named(each)) is None:
                attachments = self._missing(each)
            else:
                name, file = named
                if file.is_relative_to(uploads_folder().resolve()):
                    # Pasted images often come under one name.
                    name = f"{file.stem}-{file.parent.name[:4]}{file.suffix}"
                    text = text.replace(mention(named[0]), mention(name))
                attachments = self._file(name, file, is_one_too_many=len(found) >= _MOST_ATTACHMENTS)
            found |= {attachment.name: attachment for attachment in attachments}
        surplus = [name for name, each in found.items() if each.is_in_passing][_MOST_IN_PASSING:]
        kept = [each.model_dump() for name, each in found.items() if name not in surplus]
        return Utterance(text=self.redactor.text(text), attachments=self.redactor.data(kept))

    def answer(self, question: Question, given: Answer) -> Answer:
        """Text that the user was given to edit, such as a file, is no message. Nor is a chat's !COMMAND."""
        is_command = question.recall is not None and given.text.startswith("!")
        if question.draft is not None or given.attachments or is_command:
            return given.but(text=self.redactor.text(given.text))
        return given.but(**dict(self.utterance(given.text)))

    def _page(self, address: Mention) -> Iterator[Attachment]:
        url, is_in_passing = address.names[0], not address.written.startswith("@")
        if self.redactor.text(url) != url and not is_in_passing:
            yield Attachment(name=url, kind="page", problem="The address holds a secret, so it is not fetched.")
        elif self.redactor.text(url) == url and (not is_in_passing or may_be_public(url)):
            yield Attachment(name=url, kind="page", is_in_passing=is_in_passing or self.is_quoted)

    @property
    def _folders(self) -> list[Path]:
        return [folder.resolve() for folder in (self.folder, self.project.root) if folder]

    def _file_named(self, written: Mention) -> tuple[str, Path] | None:
        for name in written.names:
            for folder in self._folders:
                if "\0" not in name and os.access(file := folder / os.path.expanduser(name), os.F_OK):  # noqa: PTH111
                    return name, file.resolve()
        return None

    def _missing(self, written: Mention) -> Iterator[Attachment]:
        if written.is_surely_a_file:
            yield Attachment(name=written.names[-1], problem="There is no such file.")

    def _file(self, name: str, file: Path, *, is_one_too_many: bool) -> Iterator[Attachment]:
        root = self.project.root.resolve()
        path = file.relative_to(root).as_posix() if file.is_relative_to(root) else ""
        # Agents can list a folder of the project for themselves.
        if path and file.is_dir():
            return
        try:
            if is_one_too_many:
                raise UsageError(f"A message takes {_MOST_ATTACHMENTS} attachments at most.")
            yield self._stored(name, self._contents(name, file)).but(path=path)
        except UsageError as error:
            yield Attachment(name=name, problem=str(error))

    def _contents(self, name: str, file: Path) -> bytes:
        if is_secret_file(name) or is_secret_file(file.as_posix()):
            raise UsageError("It holds secrets, which no model is shown.")
        if self.is_quoted and not any(map(file.is_relative_to, self._folders)):
            raise UsageError("It lies outside this folder, and the text that names it came from a file.")
        if not file.is_file():
            raise UsageError("It is not a file. Name the files that matter.")
        try:
            with file.open("rb") as stream:
                data = stream.read(_MOST_BYTES + 1)
        except OSError as error:
            raise UsageError(f"It cannot be read: {error.strerror}.") from error
        if len(data) > _MOST_BYTES:
            raise UsageError(f"It is larger than {_MOST_BYTES // 10**6} MB.")
        return data

    def _stored(self, name: str, data: bytes) -> Attachment:
        record = self.project.record
        if not is_image(name, data):
            return stored_text(self.project, Attachment(name=name), self.redactor.text(decode_document(data, "It")))
        picture = picture_of(data, "It")
        with record.transaction():
            blobs = {"blob": record.content.put_blob(picture.data), "original": record.content.put_blob(data)}
        return Attachment(name=name, kind="image", size="{} × {}".format(*picture.size)).but(**blobs)


def stored_text(project: Project, attachment: Attachment, text: str) -> Attachment:
    with project.record.transaction():
        blob = project.record.content.put_blob(text.encode())
    return attachment.but(blob=blob, size=counted(len(text.splitlines()), "line"))
