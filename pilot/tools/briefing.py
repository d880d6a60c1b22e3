"""Chooses what a prompt shows of the project. It stays within a budget, whatever the project's size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from pilot.base.paths import SPEC
from pilot.base.templates import render
from pilot.base.text import clipped, one_line
from pilot.codemap.excerpts import excerpt
from pilot.codemap.generated import is_generated
from pilot.codemap.symbols import functions_holding
from pilot.context.context import Context
from pilot.context.conversation import Fitted
from pilot.files.hunks import Hunk, unified
from pilot.files.rules import is_for_agents
from pilot.files.text import readable
from pilot.tools.draft import Draft
from pilot.tools.read import lines_of
from pilot.tools.rules import Rulebook, Rules, room_for_rules

_OVERVIEW_CHARACTERS = 2000
_HAND_DIFF_CHARACTERS = 2000
_LEAST_FOR_A_SKILL = 100
# How many further files to show, and in how many characters.
_BESIDE_NAMED_FILES = 2, 3000
_WITHOUT_NAMED_FILES = 5, 15_000
_MOST_FURTHER_FILES = 10
_LEAST_EXCERPT = 600
_SAID_ELSEWHERE = (SPEC, ".gitignore")


@dataclass(frozen=True)
class Shown:
    path: str
    text: str
    is_whole: bool


@dataclass(frozen=True)
class Briefing:
    rules: list[Rules]
    further_rules: Callable[[Iterable[str]], list[Rules]]
    """For files that a later part of the prompt shows, such as those of a change on review."""
    skills: list[tuple[str, str]]
    place: str
    """Of the project in its repository, if that holds more."""
    overview: str
    files: list[Shown]
    hand_edited: list[str]
    hand_diff: str
    functions_around: Callable[[Iterable[Hunk]], list[str]]
    """For a change on review: the functions that it edits, where `files` lacks them."""

    @property
    def conventions(self) -> str:
        """For a user's own copy of an earlier partials/project.jinja."""
        return render("partials/rules", rules=self.rules)


def briefing(
    context: Context,
    draft: Draft,
    query: str,
    named: Sequence[str] = (),
    *,
    read: Sequence[str] = (),
    code_room: Callable[[int], int] = lambda budget: budget,
    may_show_all: bool = True,
) -> Fitted[Briefing]:
    """The rules and skills come first. Files that were `read` earlier bring their folders' rules, and are not shown."""
    book, layout = Rulebook(context, draft), context.surroundings.layout
    named = [*context.attachments.take_over_files(), *named]
    has_tools = context.profile.name != "small"
    place = layout.place if has_tools else ""
    for fault in layout.faults:
        context.memory.warn_once(fault)

    def within(budget: int) -> Briefing:
        context.rules_seen.clear()
        room = room_for_rules(budget)
        rules = book.show([*named, *read], room)
        skills = _skills(context, budget // 6) if has_tools else []
        edited = list(dict.fromkeys(context.files.hand_edited))[-10:]
        taken = sum(each.size for each in rules)
        left = code_room(budget - taken - sum(len(name) + len(text) for name, text in skills))
        hand_diff = clipped(_hand_diff(context, edited), min(_HAND_DIFF_CHARACTERS, left // 8))
        asked_for = set(named) - set(context.rules_seen)
        hashes = {
            path: blob
            for path, blob in draft.hashes().items()
            if path in asked_for or not (is_for_agents(path) or path in context.rules_seen)
        }
        files, overview = _code(context, draft, hashes, query, [*named, *edited], left - len(hand_diff), may_show_all)
        # A file that is merely shown may never be touched, so its folder's rules can wait unless they are short.
        shown = [file.path for file in files]
        if sum(each.size for each in book.unseen(shown)) <= min(room - taken, budget // 8):
            rules += book.show(shown, room)
        around = partial(_functions_around, draft, files, budget // 8)
        return Briefing(rules, partial(book.show, room=room), skills, place, overview, files, edited, hand_diff, around)

    return Fitted(within)


def _functions_around(draft: Draft, files: Sequence[Shown], room: int, hunks: Iterable[Hunk]) -> list[str]:
    """Excerpts are chosen by the task's words, before anyone knows where the change will be."""
    shown, edits, found = {file.path: file.text for file in files}, [each for each in hunks if each.kind == "edit"], []
    for path in dict.fromkeys(hunk.path for hunk in edits):
        text = draft.text(path) or ""
        lines = {number for hunk in edits if hunk.path == path for number in hunk.old_lines}
        for function in functions_holding(path, text, lines) if text != shown.get(path) else ():
            source = lines_of(path, text, function.first_line, function.last_line)
            if source.partition("\n")[2] not in shown.get(path, "") and len(source) <= room:
                found.append(source)
                room -= len(source)
    return found


def _skills(context: Context, room: int) -> list[tuple[str, str]]:
    """Names and descriptions."""
    skills = [skill for skill in context.surroundings.layout.skills if skill.is_offered]
    if sum(len(skill.name) + len(skill.description) for skill in skills) <= room:
        return [(skill.name, skill.description) for skill in skills]
    kept = sorted(skills, key=lambda skill: skill.is_users)[: room // _LEAST_FOR_A_SKILL]
    fate = "Their descriptions are shortened" if len(kept) == len(skills) else "Some of them are left out"
    context.memory.warn_once(
        f"There are too many skills ({len(skills)}) for the room that they have in a prompt. {fate}."
    )
    return [(skill.name, one_line(skill.description, room // len(kept) - len(skill.name))) for skill in kept]


def _code(
    context: Context,
    draft: Draft,
    hashes: dict[str, str],
    query: str,
    named: Sequence[str],
    budget: int,
    may_show_all: bool,
) -> tuple[list[Shown], str]:
    """A project that fits is shown whole. Of a larger one: the named files, the few that rank highest, and an outline
    of the rest.
    """
    code_map, wanted = context.code_map, [path for path in dict.fromkeys(named) if path in hashes]
    overview_room = min(_OVERVIEW_CHARACTERS, budget // 5)
    budget -= overview_room
    if may_show_all and (everything := _all_if_they_fit(draft, hashes, budget * 3 // 4)) is not None:
        unshown = hashes.keys() - {file.path for file in everything} - set(_SAID_ELSEWHERE)
        return everything, clipped("\n".join(sorted(unshown)), overview_room)
    ranked = code_map.rank(hashes, draft.text, query, named=wanted)
    files = _shown(draft, [path for path in ranked if path in wanted], query, budget)
    others = [path for path in ranked if path not in wanted and path not in _SAID_ELSEWHERE]
    count, room = _BESIDE_NAMED_FILES if files else _WITHOUT_NAMED_FILES
    room = min(room, budget - _size(files))
    further = _shown(draft, others[:count], query, room)
    files += further + _whole_if_they_fit(draft, others[count:_MOST_FURTHER_FILES], room - _size(further))
    whole = {file.path for file in files if file.is_whole}
    rest = {path: blob for path, blob in hashes.items() if path not in whole and path not in _SAID_ELSEWHERE}
    return files, code_map.overview(rest, draft.text, [path for path in ranked if path in rest], overview_room)


def _all_if_they_fit(draft: Draft, paths: Iterable[str], room: int) -> list[Shown] | None:
    shown = []
    for path in sorted(set(paths) - set(_SAID_ELSEWHERE)):
        if (text := draft.text(path)) and not is_generated(path, text):
            shown.append(Shown(path, text, is_whole=True))
            if (room := room - len(text) - len(path)) < 0:
                return None
    return shown


def _hand_diff(context: Context, paths: Sequence[str]) -> str:
    changes = [each for each in context.files.recent_hand_edits(most=5) if each.path in paths]
    return unified([each for each in changes if not is_generated(each.path, readable(each.after))])


def _shown(draft: Draft, paths: Sequence[str], query: str, budget: int) -> list[Shown]:
    """Small files are shown whole, and the large ones share what is left."""
    texts = {path: draft.text(path) or "" for path in paths[: max(budget // _LEAST_EXCERPT, 0)]}
    shown = {}
    for index, path in enumerate(sorted(texts, key=lambda path: len(texts[path]))):
        text = excerpt(path, texts[path], query, budget // (len(texts) - index))
        shown[path] = Shown(path, text, text == texts[path])
        budget -= len(text)
    return [shown[path] for path in texts]


def _whole_if_they_fit(draft: Draft, paths: Sequence[str], room: int) -> list[Shown]:
    shown: list[Shown] = []
    for path in paths:
        if (text := draft.text(path)) and len(text) <= room - _size(shown):
            shown.append(Shown(path, text, is_whole=True))
    return shown


def _size(files: Sequence[Shown]) -> int:
    return sum(len(file.text) for file in files)
