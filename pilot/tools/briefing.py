"""Chooses what a prompt shows of the project. It never grows with the project's size."""

from collections.abc import Sequence
from dataclasses import dataclass

from pilot.base.paths import SPEC
from pilot.base.text import clipped
from pilot.codemap.excerpts import excerpt
from pilot.codemap.generated import is_generated
from pilot.context.context import Context
from pilot.context.conversation import Fitted
from pilot.files.hunks import unified
from pilot.files.text import readable
from pilot.tools.draft import Draft

_OVERVIEW_CHARACTERS = 2000
_HAND_DIFF_CHARACTERS = 2000
_CONVENTION_CHARACTERS = 6000
# How many further files to show, and in how many characters.
_BESIDE_NAMED_FILES = 2, 3000
_WITHOUT_NAMED_FILES = 5, 15_000
_MOST_FURTHER_FILES = 10
_LEAST_EXCERPT = 600
_SAID_ELSEWHERE = (SPEC, "AGENTS.md", ".gitignore")


@dataclass(frozen=True)
class Shown:
    path: str
    text: str
    is_whole: bool


@dataclass(frozen=True)
class Briefing:
    conventions: str
    overview: str
    files: list[Shown]
    hand_edited: list[str]
    hand_diff: str


def briefing(context: Context, draft: Draft, query: str, named: Sequence[str] = ()) -> Fitted[Briefing]:
    """The named files, those that the user has edited, the few that rank highest, and an outline of the rest."""

    def within(budget: int) -> Briefing:
        code_map, hashes = context.code_map, draft.hashes()
        edited = list(dict.fromkeys(context.files.hand_edited))[-10:]
        wanted = [path for path in dict.fromkeys([*named, *edited]) if path in hashes]
        ranked = code_map.rank(hashes, draft.text, query, named=wanted)
        conventions = clipped(draft.text("AGENTS.md") or "", min(_CONVENTION_CHARACTERS, budget // 4))
        overview_room = min(_OVERVIEW_CHARACTERS, budget // 5)
        hand_diff = clipped(_hand_diff(context, edited), min(_HAND_DIFF_CHARACTERS, budget // 8))
        budget -= len(conventions) + overview_room + len(hand_diff)
        files = _shown(draft, [path for path in ranked if path in wanted], query, budget)
        others = [path for path in ranked if path not in wanted and path not in _SAID_ELSEWHERE]
        count, room = _BESIDE_NAMED_FILES if files else _WITHOUT_NAMED_FILES
        room = min(room, budget - _size(files))
        further = _shown(draft, others[:count], query, room)
        files += further + _whole_if_they_fit(draft, others[count:_MOST_FURTHER_FILES], room - _size(further))
        whole = {file.path for file in files if file.is_whole}
        rest = {path: blob for path, blob in hashes.items() if path not in whole and path not in _SAID_ELSEWHERE}
        overview = code_map.overview(rest, draft.text, [path for path in ranked if path in rest], overview_room)
        return Briefing(conventions, overview, files, edited, hand_diff)

    return Fitted(within)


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
