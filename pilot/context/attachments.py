"""What the user has attached during a job, and how it is put before a model."""

from collections.abc import Sequence
from functools import partial

from pilot.base.templates import render
from pilot.base.text import clipped
from pilot.context.intake import stored_text
from pilot.context.journal import Journal
from pilot.context.questions import ask
from pilot.files.file import File
from pilot.llm.messages import Image, Message
from pilot.schema.attachments import Attachment
from pilot.schema.events import Attached, Note
from pilot.schema.questions import choose
from pilot.websearch.addresses import Unreachable
from pilot.websearch.extraction import text_of
from pilot.websearch.fetch import fetch

_LEAST_CHARACTERS = 400


class Attachments:
    def __init__(self, journal: Journal, *, is_attended: bool) -> None:
        self._journal = journal
        self._session = journal.session
        self._is_attended = is_attended
        self.all = journal.record.content.state(journal.step.state).attachments
        self.in_briefing: list[Attachment] = []

    def take_over_files(self) -> list[str]:
        """The paths of those in the project, which a briefing shows as they are now, among its other files."""
        files = self._journal.record.content.tree(self._journal.trees.disk)
        self.in_briefing = [each for each in self.all if each.kind == "text" and each.path in files]
        return [each.path for each in self.in_briefing]

    def file(self, mention: str) -> File | None:
        """What `@name` stands for: an image as it was, or the redacted text."""
        found = next((each for each in self.all if each.blob and mention.strip() == f"@{each.name}"), None)
        return File(self._journal.record.content.blob(found.original or found.blob)) if found else None

    def take(self, arriving: Sequence[Attachment]) -> None:
        """Pages are fetched if the user agrees. A name that comes again replaces what it stood for."""
        known = {each.name for each in self.all if each.kind == "page" and each.blob}
        arriving = [each for each in arriving if not (each.is_in_passing and each.name in known)]
        agreed = self._agreed([each for each in arriving if each.kind == "page" and not (each.blob or each.problem)])
        for each in arriving:
            if each in agreed:
                each = self._journal.once("read", ["page", each.name], partial(self._fetched, each), Attachment)
            elif each.is_in_passing and not each.blob:
                continue
            elif not (each.blob or each.problem):
                each = each.but(problem="You chose not to fetch it.")
            told = Attached(name=each.name, kind=each.kind, size=each.size, problem=each.problem)
            self._journal.emit(told.but(image=each.blob) if each.kind == "image" else told)
            self.all = (*(earlier for earlier in self.all if earlier.name != each.name), each)

    def _agreed(self, pages: list[Attachment]) -> list[Attachment]:
        """Only a person can tell whether an address in passing is meant to be read."""
        journal, in_passing = self._journal, [each.name for each in pages if each.is_in_passing]
        if in_passing and not journal.once("read", "attended", lambda: self._is_attended, bool):
            journal.emit(Note(text=f"Not fetched: {', '.join(in_passing)}. An @ before an address asks for its page."))
            pages = [each for each in pages if not each.is_in_passing]
        if not pages:
            return []
        question = choose(
            f"Fetch {'this page' if len(pages) == 1 else 'these pages'} for the agents to read?",
            detail="\n".join(each.name for each in pages),
            takes_text=False,
            yes="Fetch",
            no="Do not fetch",
        )
        return pages if ask(journal, question).choice == "yes" else []

    def _fetched(self, page: Attachment) -> Attachment:
        session = self._session
        self._journal.require_own_consent()
        if not session.settings.network:
            return page.but(problem="The setting `network` is off.")
        session.frontend.busy(f"fetching {page.name}")
        try:
            text = session.redact(text_of(fetch(page.name)))
        except Unreachable as error:
            return page.but(problem=session.redact(f"It was not fetched: {error}."))
        return stored_text(session.project, page, text) if text.strip() else page.but(problem="The page has no text.")

    def messages(self, attachments: Sequence[Attachment], room: int) -> list[Message]:
        """Texts share `room` characters, and the short ones leave theirs to the long."""
        blob = self._journal.record.content.blob
        texts = {
            each: blob(each.blob).decode(errors="replace") for each in attachments if each.blob and each.kind != "image"
        }
        shown = {}
        for index, each in enumerate(sorted(texts, key=lambda each: len(texts[each]))):
            shown[each] = clipped(texts[each], max(room // (len(texts) - index), _LEAST_CHARACTERS))
            room -= len(shown[each])
            if shown[each] != texts[each]:
                self._warn(f"{each.name} is long: agents are shown its beginning and end, and can look up the rest.")
        return [self._message(each, shown.get(each, ""), texts.get(each, "")) for each in attachments]

    def _message(self, attachment: Attachment, shown: str, whole: str) -> Message:
        text = render("conversation/attachment", attachment=attachment, text=shown, is_whole=shown == whole)
        if attachment.kind != "image":
            return Message(role="user", text=text)
        image = Image.of(self._journal.record.content.blob(attachment.blob))
        return Message(role="user", text=text, images=(image,))

    def name_the_unseen(self) -> None:
        """Call it after a reply: that a model takes no images may be learned only from a request that has one."""
        if not (attached := [each for each in self.all if each.blob and each not in self.in_briefing]):
            return
        model = self._session.model(self._journal.step.agent)
        if model.profile.name == "small":
            self._warn(f"A small model is shown no attachments: {', '.join(each.name for each in attached)}.")
        elif not model.sees_images and (images := [each.name for each in attached if each.kind == "image"]):
            self._warn(f"{model.name} cannot see images, so it works without {', '.join(images)}.")

    def _warn(self, text: str) -> None:
        if text not in self._session.warned:
            self._session.warned.add(text)
            self._journal.emit(Note(text=text, warning=True))
