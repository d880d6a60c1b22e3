"""What a step may read beyond its snapshot: the rest of the git repository, skills, and rules that git ignores.

It all comes through the journal, redacted, so a resumed step sees what it saw the first time.
"""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from pilot.base.data import Data, to_json
from pilot.base.errors import Refused
from pilot.base.text import well_formed
from pilot.context.journal import Journal
from pilot.context.redaction import secrets_of, survey
from pilot.files.area import Area
from pilot.files.file import File, Reader
from pilot.files.ignore import Ignore, inherited_rules
from pilot.files.paths import clean_path, undecorated
from pilot.files.rules import RULE_NAMES, is_rule_file
from pilot.files.secrets.redactor import Secrets
from pilot.files.skills import MAIN_FILE, SCHEME, Skill, find_skills, place_of
from pilot.files.text import decode_leniently, readable
from pilot.git.repository import Repository

Texts: TypeAlias = Iterator[tuple[str, str]]


class Layout(Data):
    place: str = ""
    """The project's path from the top of the repository; empty if it is the top."""
    rule_files: tuple[str, ...] = ()
    """Those that the snapshot lacks."""
    skills: tuple[Skill, ...] = ()
    faults: tuple[str, ...] = ()


def is_beyond(path: str) -> bool:
    return f"{path}/".startswith(("../", SCHEME))


class Surroundings:
    """Paths start at the project's folder, as in ../web/app.ts, or at a skill, as in skill:pdf/forms.md."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._project = journal.session.project
        self._content = journal.record.content
        self._layout: Layout | None = None
        self._read: dict[str, tuple[str, File]] = {}

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = Layout.model_validate_json(self._observed("surroundings", lambda: to_json(self._look())))
        return self._layout

    def forget(self) -> None:
        self._layout, self._read = None, {}

    def path(self, written: str) -> str:
        """Like `clean_path`, but it may lead into a skill or the repository. A way back into the project is cut out."""
        path = undecorated(written)
        if path.startswith(SCHEME):
            name, _, below = path.removeprefix(SCHEME).strip("/ ").partition("/")
            return f"{SCHEME}{self.skill(name).name}" + (f"/{clean_path(below)}" if below else "")
        if ".." not in path.split("/") or path.startswith("/"):
            return clean_path(written)
        from_top = self._from_top(path)
        if is_beyond(from_top):
            raise Refused(f"{path!r} leads outside the {'repository' if self.layout.place else 'project'}.")
        return self._from_project(from_top if from_top == "." else clean_path(from_top))

    def skill(self, name: str) -> Skill:
        offered = {skill.name: skill for skill in self.layout.skills if skill.is_offered}
        if name not in offered:
            raise Refused(f"There is no skill named {name!r}. The skills are: {', '.join(offered) or 'none'}.")
        return offered[name]

    def folder_of(self, skill: Skill) -> str | None:
        """None for one of the user's, which lies where no command can reach it."""
        return None if skill.is_users else self._from_project(posixpath.dirname(skill.file))

    def read(self, path: str) -> tuple[str, File]:
        """A text file, and its path with links resolved."""
        if path not in self._read:
            area, inside = self._locate(path)

            def look() -> tuple[str, str]:
                with _naming(path):
                    real, file = area.read(inside)
                    if (text := decode_leniently(file.data)) is None:
                        raise Refused("is binary")
                data = text.encode(self._secrets_for(path, real).redact(text.content))
                shown = path if path.startswith(SCHEME) else self._from_project(real)
                return well_formed(shown), self._content.put_blob(data)

            real, blob = self._journal.once("read", ["file", path], look, tuple[str, str])
            self._read[path] = real, File(self._content.blob(blob))
        return self._read[path]

    def listing(self, folder: str, report: Callable[[list[str]], str]) -> str:
        """What `report` makes of the paths under a folder. Only that is put on record."""
        area, inside = self._locate(folder, is_folder=True)
        files = self._files(folder, area, inside)
        return self._observed(["list", folder], lambda: report([shown for shown, _ in files]))

    def search(self, folder: str, needle: str, report: Callable[[Texts], str]) -> str:
        """What `report` makes of the files that hold `needle`, in any letter case."""
        area, inside = self._locate(folder, is_folder=True)

        def texts() -> Texts:
            for shown, path in self._files(folder, area, inside):
                if needle.casefold() in (text := readable(area.listed(path)) or "").casefold():
                    yield shown, self._repository_secrets.redact(text)

        return self._observed(["search", folder, needle], lambda: report(texts()))

    def _files(self, folder: str, area: Area, inside: str) -> Iterator[tuple[str, str]]:
        """As agents name them, and in the area. The project's own are left out: an agent has its draft of those."""
        with _naming(folder):
            for path, below in area.files(inside):
                if folder.startswith(SCHEME) or not path.startswith(f"{self.layout.place}/"):
                    yield posixpath.normpath(f"{folder}/{below}"), path

    def _locate(self, path: str, *, is_folder: bool = False) -> tuple[Area, str]:
        if not path.startswith(SCHEME):
            return self._area, self._from_top(path)
        name, _, below = path.removeprefix(SCHEME).partition("/")
        area, main = place_of(self.skill(name).file, self._area)
        is_main = not is_folder and below in ("", MAIN_FILE)
        return area, main if is_main else posixpath.normpath(posixpath.join(posixpath.dirname(main), below))

    def _from_top(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.layout.place, path))

    def _from_project(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.layout.place}")

    def _observed(self, request: object, look: Callable[[], str]) -> str:
        """Kept as a blob, since most steps see the same."""

        def store() -> str:
            return self._content.put_blob(well_formed(look()).encode())

        return self._content.blob(self._journal.once("read", request, store, str)).decode()

    def _look(self) -> Layout:
        root, session = self._project.root.resolve(), self._journal.session
        place = PurePosixPath(root.relative_to(self._area.top))
        skills, faults = find_skills(self._area, [f"{each}/" if each.name else "" for each in (place, *place.parents)])
        candidates = [f"{'../' * level}{name}" for level in range(len(place.parts) + 1) for name in RULE_NAMES]
        candidates += filter(is_rule_file, self._project.worktree.last_scan.left_out)
        present = (path for path in set(candidates) if os.path.lexists(root / path))
        return Layout(
            place=str(place) if place.name else "",
            rule_files=tuple(
                sorted(path for path in present if not self._area.hides(posixpath.normpath(place / path)))
            ),
            skills=tuple(skill.but(description=session.redact(skill.description)) for skill in skills),
            faults=tuple(faults),
        )

    @cached_property
    def _area(self) -> Area:
        """A repository that holds the user's home, as one for dotfiles does, is too wide to open to agents."""
        root, repository = self._project.root.resolve(), self._project.repository
        if repository is None or repository.top == root or Path.home().resolve().is_relative_to(repository.top):
            return Area(root, self._project.worktree.scanner.ignore)
        top = repository.top

        def ignoring(read: Reader) -> Ignore:
            whole = Repository.open(top) or repository
            return Ignore(read, inherited_rules(whole.outer_ignore_files()), whole.tracked().__contains__)

        return Area(top, ignoring, f"{root.relative_to(top)}/")

    def _secrets_for(self, path: str, real: str) -> Secrets:
        """Rules are read in every step, which is too often to look through a whole repository."""
        is_routine = is_rule_file(path) and is_rule_file(real)
        return self._journal.session.redactor.secrets if is_routine else self._repository_secrets

    @cached_property
    def _repository_secrets(self) -> Secrets:
        """A package's code may hold a value from that package's own .env."""
        top, session = self._area.top, self._journal.session
        if top == self._project.root.resolve():
            return session.redactor.secrets
        return session.redactor.secrets.with_those_of(secrets_of(top, survey(top), session.settings))


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except Refused as reason:
        raise Refused(f"{path} {reason}.") from reason
