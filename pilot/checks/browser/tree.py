"""Makes an accessibility tree shorter, since a model pays for every line of it."""

import re

_ADDRESS = re.compile(r":\n *- /url: ")
_PLACEHOLDER = re.compile(r":\n *- /placeholder: (.*)")
_LABEL_BEFORE_ITS_FIELD = re.compile(r'^ *- text: (.+)\n(?= *- \w+ "\1")', re.MULTILINE)
_ROW = re.compile(r"^( *)- '?row\b.*:\n((?:\1 .*\n)+)", re.MULTILINE)
_CELL = re.compile(r"^ *- '?(?:cell|gridcell|columnheader|rowheader)(?: \"(.*)\")?")
_CONTROL = re.compile(r"^ *- '?(?:button|link|checkbox|radio|textbox|combobox|spinbutton|switch)\b")
_BULLET = re.compile(r"^( *)\1- ", re.MULTILINE)


def condensed(tree: str) -> str:
    tree = _PLACEHOLDER.sub(r" (placeholder \1)", _ADDRESS.sub(" ", f"{tree}\n"))
    tree = _ROW.sub(_on_one_line, _LABEL_BEFORE_ITS_FIELD.sub("", tree))
    return _BULLET.sub(r"\1", tree).rstrip("\n")


def _on_one_line(row: re.Match[str]) -> str:
    """A row's name repeats its cells, and a cell's name what it holds. Only controls need lines of their own."""
    lines = row[2].splitlines()
    cells = [cell[1] or "" for line in lines if (cell := _CELL.match(line))]
    controls = [f"{row[1]}  {line.strip()}\n" for line in lines if _CONTROL.match(line)]
    return f"{row[1]}- row: {' | '.join(cells)}\n{''.join(controls)}" if cells else row[0]
