"""The links and buttons that one crawl has yet to try, and their order."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pilot.checks.sweep.addresses import folder_of, kind_of

_VISITS_OF_A_KIND = 2


@dataclass(frozen=True)
class Place:
    """A view, and the way to it: an address, and then the buttons to press."""

    path: str
    presses: tuple[str, ...] = ()
    depth: int = 0


@dataclass(frozen=True)
class Way:
    """A link, which has a path, or a button, which has none."""

    source: Place
    control: str
    label: str
    path: str
    listed: bool = False
    """Whether it is part of the navigation, whose links are never alike by being data."""
    risk: int = 0
    """1 if it looks as if it deletes, and 2 if it looks as if it signs out."""


# It comes after the other safe ways, since loading a page anew loses what the app keeps in memory.
START = Way(Place("/", depth=1000), control="start", label="", path="/")


class Route:
    def __init__(self) -> None:
        self._waiting = [START]
        self._known: set[str] = set()
        self._kinds: Counter[str] = Counter()
        self._at_hand: set[str] = set()
        self._structures: dict[tuple[str, str], set[str]] = {}

    def add(self, way: Way) -> None:
        # An address with a query must not take the place of the plain one.
        kind = kind_of(way.path) + "?" * ("?" in way.path) or way.control
        if way.control not in self._known and self._kinds[kind] < (1 if way.risk else _VISITS_OF_A_KIND):
            self._known.add(way.control)
            self._kinds[kind] += 1
            self._waiting.append(way)

    def learn(self, place: Place, survey: dict[str, Any]) -> None:
        self._at_hand = {way["control"] for way in survey["ways"]}
        for way in survey["ways"]:
            self.add(Way(place, **way))
        if folder := folder_of(place.path):
            self._structures.setdefault((folder, survey["structure"]), set()).add(kind_of(place.path))

    def next(self) -> Way | None:
        """The safest and nearest. One on the open page comes first, as loading another may lose the app's state."""
        self._waiting = [way for way in self._waiting if not self._is_more_of_the_same(way)]
        if not self._waiting:
            return None
        way = min(self._waiting, key=self._rank)
        self._waiting.remove(way)
        return way

    def _rank(self, way: Way) -> tuple[int, bool, int, bool]:
        is_elsewhere = way.control not in self._at_hand
        # A tab of the open page may be out of reach once that is left.
        return way.risk, is_elsewhere or bool(way.path), way.source.depth, is_elsewhere

    def _is_more_of_the_same(self, way: Way) -> bool:
        """A name can be an id too, which shows when several pages of a folder have one structure."""
        folder = folder_of(way.path)
        alike = (paths for (other, _), paths in self._structures.items() if other == folder)
        return not way.listed and any(len(paths) >= _VISITS_OF_A_KIND for paths in alike)
