"""Finds definitions by keywords and indentation, for languages without a grammar and code that does not parse."""

import re
from collections.abc import Iterator

from pilot.codemap.grammars import is_python
from pilot.codemap.source import Definition, Kind, Source, as_signature, indent_of

_MARKDOWN = (".md", ".markdown", ".mdx")
_NOT_CODE = re.compile(r"\.(?:txt|rst|json|jsonl|ya?ml|toml|ini|cfg|csv|tsv|xml|svg|pot?|log|css|tex|ipynb)")
_MODIFIERS = (
    r"(?:(?:pub(?:\([\w ]+\))?|public|private|protected|internal|static|final|abstract|sealed|open|override|export"
    r"|default|async|unsafe|const|extern|inline|suspend|data|partial|local|typedef)\s+)*"
)
_NOT_STATEMENT = (
    r"(?!(?:if|else|elif|for|foreach|while|do|switch|match|when|case|catch|try|with|using|return|new|throw|await)\b)"
)
_PATTERNS: list[tuple[Kind, re.Pattern[str]]] = [
    ("class", re.compile(rf"{_MODIFIERS}(?:class|module|object|defmodule)\s+(\w+)")),
    ("class", re.compile(r"impl(?:<.*?>)?\s+(?:\S+\s+for\s+)?(\w+)")),
    (
        "type",
        re.compile(rf"{_MODIFIERS}(?:struct|enum|interface|trait|protocol|record|type)\s+(\w+)(?!\w|[ *]+\w+[(;])"),
    ),
    ("type", re.compile(r"(?i:create\s+(?:table|view)\s+(?:if\s+not\s+exists\s+)?)[\"`]?(\w+)")),
    (
        "function",
        re.compile(rf"{_MODIFIERS}(?:defp?|fn|fun|func|function|sub|proc)\s+(?:\(.*?\)\s*)?(?:\w+[.:])*(\w+[?!]?)"),
    ),
    ("function", re.compile(rf"{_MODIFIERS}(?:const|let|var)\s+(\w+)\s*=\s*(?:async\s*)?(?:function\b|\(.*=>)")),
]
_BRACED_FUNCTION = re.compile(rf"{_NOT_STATEMENT}(?:[\w<>\[\],:*&?]+ +){{0,8}}[*&]*(?:\w+::)*(\w+) ?\((?!.*=>)[^;]*$")
_CLOSER = re.compile(r"(?:[})\]]+[;,]?|\} ?\w+;|end)\s*(?:(?://|#).*)?$")
_HEADER_GOES_ON = re.compile(r"[{)\]}]|where\b|(?:public|private|protected):|rescue\b|ensure\b")
_LONGEST_LINE = 400
_LONGEST_HEADER = 30


def plain_definitions(source: Source) -> Iterator[Definition]:
    if source.suffix in _MARKDOWN:
        yield from _headings(source)
    elif not _NOT_CODE.fullmatch(source.suffix):
        for row in range(len(source.lines)):
            if named := _named_at(source, row):
                yield _definition(source, row, *named)


def _named_at(source: Source, row: int) -> tuple[str, Kind] | None:
    line = source.lines[row].strip()
    if not line or len(line) > _LONGEST_LINE:
        return None
    for kind, pattern in _PATTERNS:
        if found := pattern.match(line):
            return found[1], kind
    following = source.lines[row + 1].strip() if row + 1 < len(source.lines) else ""
    opens_block = (line.endswith("{") or following == "{") and line.count("(") == line.count(")")
    if opens_block and not is_python(source) and (found := _BRACED_FUNCTION.match(line)):
        return found[1], "function"
    return None


def _definition(source: Source, row: int, name: str, kind: Kind) -> Definition:
    last = _last_row(source, row)
    end = _end_of(source, last)
    signature = as_signature(source.lines[row].partition(" {")[0])
    start = source.line_starts[row] + len(indent_of(source.lines[row]))
    return Definition(name, kind, signature, start, end, _body(source, row, last))


def _last_row(source: Source, first: int) -> int:
    depth, last = len(indent_of(source.lines[first])), first
    for row in range(first + 1, len(source.lines)):
        line = source.lines[row].strip()
        if not line:
            continue
        indent = len(indent_of(source.lines[row]))
        if indent < depth and line.startswith("#"):  # A comment or a preprocessor line at the margin.
            continue
        if indent == depth and _CLOSER.match(line) and not _opens_next(source, row):
            return row
        if indent < depth or (indent == depth and not _HEADER_GOES_ON.match(line)):
            break
        last = row
    return last


def _opens_next(source: Source, row: int) -> bool:
    return row + 1 < len(source.lines) and source.lines[row + 1].strip() == "{"


def _body(source: Source, first: int, last: int) -> tuple[int, int] | None:
    end = _end_of(source, last)
    for row in range(first, min(last + 1, first + _LONGEST_HEADER)):
        line = source.lines[row].rstrip()
        if is_python(source) and line.endswith(":"):
            return _end_of(source, row), end
        if not is_python(source) and line.endswith("{"):
            closed = source.lines[last].strip() in ("}", "};")
            return (_end_of(source, row) - 1, source.data.rindex(b"}", 0, end) + 1) if closed else None
    return None


def _end_of(source: Source, row: int) -> int:
    start = source.line_starts[row]
    return start + len(source.data[start : source.line_starts[row + 1]].rstrip())


def _headings(source: Source) -> Iterator[Definition]:
    headings, fenced = [], False
    for row, line in enumerate(source.lines):
        if line.startswith(("```", "~~~")):
            fenced = not fenced
        elif not fenced and (found := re.match(r"(#{1,6}) +(\S.*)", line)):
            headings.append((row, len(found[1]), found[2].strip()))
    for position, (row, level, title) in enumerate(headings):
        later = (headings[index] for index in range(position + 1, len(headings)))
        stop = next((other for other, other_level, _ in later if other_level <= level), len(source.lines))
        start = source.line_starts[row]
        end = start + len(source.data[start : source.line_starts[stop]].rstrip())
        yield Definition(title, "heading", as_signature(source.lines[row]), start, end)
