"""Puts a new body in place of a function's old one, in the file's own indentation and line endings."""

from pilot.codemap.grammars import GRAMMARS, is_python, matches, parse
from pilot.codemap.source import Source, indent_of


def replace_body(source: Source, header_start: int, span: tuple[int, int], body: str) -> str:
    start, end = span
    end -= source.data.endswith(b"\r", start, end)  # The parser counts it into a closing comment.
    newline = "\r\n" if source.lines[source.line_at(header_start) - 1].endswith("\r") else "\n"
    outer = indent_of(source.lines[source.line_at(header_start) - 1])
    old = source.between(start, end)
    lines = newline.join(_indented(source, body, _inner_indent(source, old, outer)))
    if is_python(source):
        rest_of_header = old.partition("\n")[0].rstrip()
        comment = rest_of_header if rest_of_header.lstrip().startswith("#") else ""
        new = f"{comment}{newline}{lines}"
    else:
        new = f"{{{newline}{lines}{newline}{outer}}}"
    return source.between(0, start) + new + source.between(end)


def _inner_indent(source: Source, old: str, outer: str) -> str:
    statements = (line for line in old.split("\n")[1:] if line.strip() and not line.lstrip().startswith("#"))
    indent = indent_of(next(statements, ""))
    if len(indent) > len(outer) and indent.startswith(outer):
        return indent
    indents = (indent_of(line) for line in source.lines if line.strip() and not line.lstrip().startswith("*"))
    return outer + next(filter(None, indents), "    " if is_python(source) else "  ")


def _indented(source: Source, body: str, indent: str) -> list[str]:
    lines = body.replace("\r\n", "\n").rstrip().split("\n")
    while not lines[0].strip():
        del lines[0]
    literal = _rows_inside_strings(Source(f"body{source.suffix}", "\n".join(lines)))
    code = [line for row, line in enumerate(lines) if row not in literal and line.strip()]
    statements = [line for line in code if not line.lstrip().startswith("#")] or code
    margin = min((indent_of(line) for line in statements), key=len)
    return [
        line if row in literal else indent + line.removeprefix(margin) if line.strip() else ""
        for row, line in enumerate(lines)
    ]


def _rows_inside_strings(body: Source) -> set[int]:
    """Indenting these would change a value. A docstring is not counted, since it moves with the code."""
    if body.suffix not in GRAMMARS:
        return set()
    rows: set[int] = set()
    for match in matches(body, parse(body), "strings"):
        string = match["string"]
        if not is_python(body) or body.data[: string.start_byte].strip():
            rows.update(range(body.line_at(string.start_byte), body.line_at(string.end_byte - 1)))
    return rows
