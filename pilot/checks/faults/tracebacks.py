"""Finds the project's own lines in tracebacks and compiler messages, in any language."""

import re
from collections.abc import Collection

_PYTHON = re.compile(r'File "([^"\n]+)", line (\d+)(,| in|$)', re.MULTILINE)
_PYTEST = re.compile(r"^([^\s:]+\.py):(\d+): ?(?:in \S+|\w*)$", re.MULTILINE)
_OTHER = re.compile(r"([^\s:(\"'<>]+\.[A-Za-z]{1,6})(?::|\((?=\d+,\d)| line )(\d+)(?!\d*: \w*Warning)")
_NEXT_TRACE = re.compile(r"^_{3,} .* _{3,}$|^Traceback \(most|^ *[\w.]*(?:Error|Exception)\b|^panic: ", re.MULTILINE)


def frames(output: str, sources: Collection[str]) -> dict[tuple[str, int], int]:
    """Each line of `sources` that the output names, with its depth: 0 is nearest to the error."""
    depths: dict[tuple[str, int], int] = {}
    for trace in _NEXT_TRACE.split(output):
        named = [(_resolve(name, sources), int(number)) for name, number in _innermost_first(trace)]
        for depth, line in enumerate(dict.fromkeys((path, number) for path, number in named if path)):
            depths[line] = min(depth, depths.get(line, depth))
    return depths


def _innermost_first(trace: str) -> list[tuple[str, str]]:
    python = _PYTHON.findall(trace)
    # Python lists the innermost frame last, except in the dump of a test that hangs.
    dumped = [(name, number) for name, number, ending in python if ending == " in"]
    raised = [(name, number) for name, number, ending in reversed(python) if ending != " in"]
    return [*dumped, *raised, *reversed(_PYTEST.findall(trace))] or _OTHER.findall(trace)


def _resolve(name: str, sources: Collection[str]) -> str:
    path = name.removeprefix("./").removeprefix("PORT/")
    if path in sources:
        return path
    # Java and Go name only the file, and a browser its address.
    longer = [source for source in sources if source.endswith(f"/{path}")]
    return longer[0] if len(longer) == 1 else ""
