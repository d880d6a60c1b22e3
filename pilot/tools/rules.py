"""Which of a project's rules an agent is shown, and when: in its prompt, or on first reaching their folder."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

from pilot.base.data import digest
from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.context.context import Context
from pilot.context.conversation import Conversation
from pilot.context.surroundings import is_beyond
from pilot.files.file import File
from pilot.files.rules import RULE_NAMES, imports_in, link_in, prose
from pilot.tools.draft import Draft
from pilot.tools.tool import ToolContext

_MOST_CHARACTERS = 32_000
_CHARACTERS_PER_TOKEN = 3
_DEEPEST_IMPORT = 5
_MOST_IMPORTS = 30


@dataclass(frozen=True)
class Rules:
    path: str
    text: str
    folder: str
    """Where they hold. Empty for the whole project."""
    left_out: tuple[int, int] | None = None
    """The first and last of the lines between `text` and `tail`."""
    tail: str = ""

    @property
    def size(self) -> int:
        return len(self.text) + len(self.tail)


def room_for_rules(budget: int) -> int:
    return min(budget // 3, _MOST_CHARACTERS)


class Rulebook:
    def __init__(self, context: Context, draft: Draft) -> None:
        self._context = context
        self._draft = draft
        self._folders: dict[str, list[Rules]] = {}

    def above_and_here(self) -> list[str]:
        """The folders whose rules hold for the whole project, from the top of the repository down."""
        place = self._context.surroundings.layout.place
        return ["../" * level for level in range(len(place.split("/")) if place else 0, -1, -1)]

    def for_files(self, paths: Iterable[str]) -> list[Rules]:
        """The farthest first."""
        own = (path for path in paths if not is_beyond(path))
        below = {path[: end + 1] for path in own for end, letter in enumerate(path) if letter == "/"}
        found: dict[str, Rules] = {}
        for folder in [*self.above_and_here(), *sorted(below - {".claude/"})]:
            for rules in self.of_folder(folder):
                # A file that two folders import is shown once, so it must not be said to hold for one alone.
                first = found.setdefault(rules.path, rules)
                if not rules.folder.startswith(first.folder):
                    found[rules.path] = replace(first, folder=_shared_folder(first.folder, rules.folder))
        return list(found.values())

    def unseen(self, paths: Iterable[str]) -> list[Rules]:
        seen = self._context.rules_seen
        return [rules for rules in self.for_files(paths) if seen.get(rules.path) != digest(rules.text)]

    def show(self, paths: Iterable[str], room: int) -> list[Rules]:
        """Those for these files that the model has yet to see. It counts as having seen them from now on."""
        new = self.unseen(paths)
        self._context.rules_seen.update({rules.path: digest(rules.text) for rules in new})
        shown = _fitted(new, room)
        for rules in shown:
            if rules.left_out:
                self._warn(
                    f"{rules.path} is too long for the room that rules have in a prompt. Agents get its beginning and "
                    "end, and are told to read the rest. Shorten it, or move parts of it into skills."
                )
        return shown

    def of_folder(self, folder: str) -> list[Rules]:
        """Its one rule file, and then what that imports."""
        if folder not in self._folders:
            found = (self._with_imports(path, "" if is_beyond(folder) else folder) for path in self.files_in(folder))
            self._folders[folder] = next(filter(None, found), [])
        return self._folders[folder]

    def files_in(self, folder: str) -> Iterator[str]:
        on_disk = self._context.surroundings.layout.rule_files
        return (path for name in RULE_NAMES if (path := folder + name) in on_disk or self._draft.read(path))

    def resolved(self, path: str) -> tuple[str, str]:
        """The file that really holds the text, and that text."""
        path, text = self._text(path)
        if target := link_in(text):
            with suppress(Refused):
                return self._text(self._beside(path, target))
        return path, text

    def _with_imports(self, start: str, folder: str) -> list[Rules]:
        found: dict[str, Rules] = {}
        waiting = [(start, 0)]
        for path, depth in waiting:
            try:
                if depth > _DEEPEST_IMPORT or len(found) > _MOST_IMPORTS:
                    raise Refused(f"{start} imports too many files, or too deeply.")
                path, text = self.resolved(path)
            except Refused as refusal:
                self._warn(f"Some rules are left out: {refusal}")
                continue
            if text.strip() and path not in found:
                found[path] = Rules(path, self._context.secrets.redact(text).rstrip(), folder)
                waiting += [(each, depth + 1) for each in self._imports(path, text)]
        return list(found.values())

    def _imports(self, path: str, text: str) -> Iterator[str]:
        """`@types/node` is a package. So only a missing Markdown file is worth a warning."""
        for written in imports_in(text):
            try:
                target = self._beside(path, written)
                self._file(target)
                yield target
            except Refused as refusal:
                if written.endswith(".md"):
                    self._warn(f"{path} imports {written}, which is left out: {refusal}")

    def _beside(self, path: str, written: str) -> str:
        if written.startswith(("/", "~")):
            raise Refused("a project's rules may import only files of its repository.")
        return self._context.surroundings.path(posixpath.join(posixpath.dirname(path), written))

    def _file(self, path: str) -> tuple[str, File]:
        file = self._draft.read(path)
        if file is None or file.mode == "link":
            path, file = self._context.surroundings.read(path)
        return path, self._draft.read(path) or file

    def _text(self, path: str) -> tuple[str, str]:
        path, file = self._file(path)
        text, is_certain = prose(file, path)
        if not is_certain:
            self._warn(f"The encoding of {path} is uncertain, so agents cannot read all its letters. Save it as UTF-8.")
        return path, text

    def _warn(self, text: str) -> None:
        self._context.memory.warn_once(text)


def _shared_folder(one: str, other: str) -> str:
    shared = posixpath.commonpath([one, other])
    return shared and f"{shared}/"


def _fitted(all_rules: Sequence[Rules], room: int) -> list[Rules]:
    """Short files are shown whole, and the long ones share what is left."""
    shown = {}
    for index, rules in enumerate(sorted(all_rules, key=lambda rules: rules.size)):
        share = room // (len(all_rules) - index)
        shown[rules.path] = rules if rules.size <= share else _cut(rules, share)
        room -= shown[rules.path].size
    return [shown[rules.path] for rules in all_rules]


def _cut(rules: Rules, room: int) -> Rules:
    """The end stays too, since that is where "remember" adds its lines."""
    lines = rules.text.split("\n")
    head = sum(size <= room * 3 // 4 for size in accumulate(len(line) + 1 for line in lines))
    tail = len(lines) - sum(size <= room // 4 for size in accumulate(len(line) + 1 for line in reversed(lines)))
    return replace(rules, text="\n".join(lines[:head]), left_out=(head + 1, tail), tail="\n".join(lines[tail:]))


def _unseen(context: Context, draft: Draft, paths: Iterable[str]) -> list[Rules]:
    return Rulebook(context, draft).show(paths, room_for_rules(_CHARACTERS_PER_TOKEN * context.models.context_tokens))


def rules_reached(agent: ToolContext) -> str:
    """For the end of a tool's result: the rules of the folders that the call was the first to read or write in."""
    paths, agent.draft.reached = agent.draft.reached, []
    if not paths:
        return ""
    drafted = {change.path for change in agent.draft.changes}
    rules = [each for each in _unseen(agent.context, agent.draft, paths) if each.path not in drafted]
    if not rules:
        return ""
    # What was written before the rules were known must not be finished in the same reply.
    written = drafted.intersection(paths)
    agent.refused_in_turn |= any(path.startswith(each.folder) for path in written for each in rules if each.folder)
    return "\n\n" + render("partials/rules", rules=rules)


def tell_new_rules(
    conversation: Conversation, context: Context, draft: Draft, *, seen: Mapping[str, str] | None = None
) -> None:
    """`seen` is what a conversation that is taken up again had been shown."""
    if seen is not None:
        context.rules_seen = dict(seen)
    if rules := _unseen(context, draft, list(context.rules_seen)):
        conversation.tell("partials/rules", rules=rules)
