"""Chooses what a prompt shows of the project. It never grows with the project's size."""

from collections.abc import Sequence
from dataclasses import dataclass

from pilot.codemap.excerpts import excerpt
from pilot.context import Context
from pilot.context.conversation import Fitted
from pilot.data import clipped
from pilot.tools.draft import Draft

_OVERVIEW_CHARACTERS = 2000
_CONVENTION_CHARACTERS = 6000
# How many further files to show, and in how many characters.
_BESIDE_NAMED_FILES = 2, 3000
_WITHOUT_NAMED_FILES = 5, 15_000
_LEAST_EXCERPT = 600
_SAID_ELSEWHERE = ("SPEC.md", "AGENTS.md", ".gitignore")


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


def briefing(context: Context, draft: Draft, query: str, named: Sequence[str] = ()) -> Fitted[Briefing]:
    """The named files, those that the user has edited, the few that rank highest, and an outline of the rest."""

    def within(budget: int) -> Briefing:
        code_map, hashes = context.session.code_map, draft.hashes()
        edited = list(dict.fromkeys(context.files.hand_edited))[-10:]
        wanted = [path for path in dict.fromkeys([*named, *edited]) if path in hashes]
        ranked = code_map.rank(hashes, draft.text, query, named=wanted)
        conventions = clipped(draft.text("AGENTS.md") or "", min(_CONVENTION_CHARACTERS, budget // 4))
        overview = code_map.overview(hashes, draft.text, ranked, min(_OVERVIEW_CHARACTERS, budget // 5))
        budget -= len(conventions) + len(overview)
        files = _shown(draft, [path for path in ranked if path in wanted], query, budget)
        others = [path for path in ranked if path not in wanted and path not in _SAID_ELSEWHERE]
        count, room = _BESIDE_NAMED_FILES if files else _WITHOUT_NAMED_FILES
        files += _shown(draft, others[:count], query, min(room, budget - sum(len(file.text) for file in files)))
        return Briefing(conventions, overview, files, edited)

    return Fitted(within)


def _shown(draft: Draft, paths: Sequence[str], query: str, budget: int) -> list[Shown]:
    """Small files are shown whole, and the large ones share what is left."""
    texts = {path: draft.text(path) or "" for path in paths[: max(budget // _LEAST_EXCERPT, 0)]}
    shown = {}
    for index, path in enumerate(sorted(texts, key=lambda path: len(texts[path]))):
        text = excerpt(path, texts[path], query, budget // (len(texts) - index))
        shown[path] = Shown(path, text, text == texts[path])
        budget -= len(text)
    return [shown[path] for path in texts]
