"""Finds functions that are too tangled or too long, and blocks that are written twice. lizard does the measuring."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pilot.checks.stack_detection import is_test_file
from pilot.codemap.generated import is_generated
from pilot.files.file import Change, File

MOST_PATHS = 15
"""Cyclomatic complexity: one, and one more for each branch."""
MOST_LINES = 80
"""Without blank lines and comments."""
_REPEAT_TOKENS = 70
_REPEAT_LINES = 8
_LARGEST_FILE = 300_000


class _Function(NamedTuple):
    path: str
    name: str
    line: int
    paths: int
    lines: int


class _Place(NamedTuple):
    path: str
    first: int
    last: int


@dataclass
class _Measures:
    functions: list[_Function] = field(default_factory=list)
    repeats: list[list[_Place]] = field(default_factory=list)


def worsened(changes: Sequence[Change]) -> list[str]:
    """A line for each function that the change took over a limit or further over it, and for each block it repeated.

    Only the changed files are compared. Code that merely moved has not got worse.
    """
    old = {change.path: text_of(change.before) for change in changes}
    new = {change.path: text_of(change.after) for change in changes}
    before, after = _measured(old), _measured(new)
    found = [_excess(function, earlier) for function, earlier in _paired(before.functions, after.functions)]
    known = Counter(line for text in old.values() for line in map(str.strip, text.split("\n")))
    added = Counter(line for text in new.values() for line in map(str.strip, text.split("\n"))) - known
    for places in after.repeats:
        block = _lines_at(places[0], new)
        # A block that was there as often before has at most been touched.
        is_fresh = any(sum(line in added for line in _lines_at(place, new)) > len(block) / 2 for place in places)
        if is_fresh and not any(_is_same_repeat(places, each) for each in before.repeats):
            found.append(_repeat(places))
    return _worst_first(found)


def debt(texts: Mapping[str, str]) -> list[str]:
    """The same for these files as they are, worst first."""
    measures = _measured(texts)
    return _worst_first([*(_excess(each, None) for each in measures.functions), *map(_repeat, measures.repeats)])


def complexities(texts: Mapping[str, str]) -> list[int]:
    """Of each function in these files, apart from tests."""
    return [function.paths for function in _measured(texts, with_repeats=False).functions]


def _worst_first(found: Sequence[tuple[float, str]]) -> list[str]:
    return [line for _, line in sorted(found, key=lambda each: -each[0]) if line]


def _paired(old: Sequence[_Function], new: Sequence[_Function]) -> Iterator[tuple[_Function, _Function | None]]:
    """Each function with its earlier self: of the same file and name, or else moved, or else renamed."""
    unclaimed, waiting = list(old), list(new)
    for fields in ("path name paths lines", "path name", "name", "paths lines"):
        earlier: dict[tuple[object, ...], list[_Function]] = {}
        for function in unclaimed:
            earlier.setdefault(_key(function, fields), []).append(function)
        waiting, candidates = [], waiting
        for function in candidates:
            if alike := earlier.get(_key(function, fields)):
                yield function, alike.pop(0)
            else:
                waiting.append(function)
        unclaimed = [function for alike in earlier.values() for function in alike]
    yield from ((function, None) for function in waiting)


def _key(function: _Function, fields: str) -> tuple[object, ...]:
    return tuple(getattr(function, name) for name in fields.split())


def _excess(function: _Function, earlier: _Function | None) -> tuple[float, str]:
    """How far over the limits it is, and that in words. There are no words if it is within them, or no worse."""
    faults = []
    for measure, limit, words in (("paths", MOST_PATHS, "a complexity of {}"), ("lines", MOST_LINES, "{} lines")):
        now, then = getattr(function, measure), getattr(earlier, measure, 0)
        if now > max(limit, then):
            faults.append(f"{words.format(now)} ({f'was {then}, ' if earlier else ''}limit {limit})")
    line = f"{function.path}:{function.line} {function.name} has {' and '.join(faults)}." if faults else ""
    return max(function.paths / MOST_PATHS, function.lines / MOST_LINES), line


def _repeat(places: Sequence[_Place]) -> tuple[float, str]:
    first, *others = (f"{place.path}:{place.first}-{place.last}" for place in places)
    more = f" and {len(others) - 3} more places" if others[3:] else ""
    spare_lines = sum(place.last - place.first + 1 for place in places[1:])
    return 1 + spare_lines / MOST_LINES, f"{first} is repeated at {', '.join(others[:3])}{more}."


def _is_same_repeat(places: Sequence[_Place], earlier: Sequence[_Place]) -> bool:
    def shape(each: Sequence[_Place]) -> list[tuple[str, int]]:
        return [(place.path, place.last - place.first) for place in each]

    return shape(places) == shape(earlier)


def _lines_at(place: _Place, texts: Mapping[str, str]) -> list[str]:
    return list(filter(None, map(str.strip, texts[place.path].split("\n")[place.first - 1 : place.last])))


def text_of(file: File | None) -> str:
    return file.data.decode(errors="replace") if file and file.mode != "link" else ""


def is_written_text(path: str, text: str) -> bool:
    return 0 < len(text) <= _LARGEST_FILE and "\0" not in text and not is_generated(path, text)


def _is_source(path: str, text: str) -> bool:
    return not is_test_file(path) and is_written_text(path, text)


def _measured(texts: Mapping[str, str], *, with_repeats: bool = True) -> _Measures:
    sources = {path: text for path, text in sorted(texts.items()) if _is_source(path, text)}
    if not sources:
        return _Measures()
    import lizard
    from lizard_ext.lizardduplicate import LizardExtension

    finder = LizardExtension()
    analyzer = lizard.FileAnalyzer(lizard.get_extensions([finder] if with_repeats else []))
    files = []
    for path in filter(lizard.get_reader_for, sources):
        # Its readers are heuristics, which odd source can trip in any way. Such a file is left out.
        with suppress(Exception):
            files.append(analyzer.analyze_source_code(path, sources[path]))
    functions = [
        _Function(file.filename, each.name, each.start_line, each.cyclomatic_complexity, each.nloc)
        for file in files
        for each in file.function_list
    ]
    return _Measures(functions, _repeats(finder, [file for file in files if getattr(file, "hash_nodes", None)]))


def _repeats(finder: Any, files: Sequence[Any]) -> list[list[_Place]]:
    """Longest first, and without those that only tell of the same lines again."""
    groups = []
    with suppress(Exception):
        list(finder.cross_file_process(files))
        for snippets in finder.get_duplicates(_REPEAT_TOKENS):
            groups.append(sorted(_Place(each.file_name, each.start_line, each.end_line) for each in snippets))
    told: set[tuple[str, int]] = set()
    repeats = []
    for places in sorted(groups, key=lambda places: places[0].first - places[0].last):
        lines = [(place.path, line) for place in places for line in range(place.first, place.last + 1)]
        is_long = all(place.last - place.first + 1 >= _REPEAT_LINES for place in places)
        # A table of like rows overlaps itself.
        is_apart = len(set(lines)) > len(lines) - len(places)
        if is_long and is_apart and len(told.intersection(lines)) < len(lines) / 2:
            told.update(lines)
            repeats.append(places)
    return repeats
