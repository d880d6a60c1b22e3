"""Makes an accessibility tree shorter, since a model pays for every line of it."""

import re

_ADDRESS = re.compile(r":\n *- /url: ")
_PLACEHOLDER = re.compile(r":\n *- /placeholder: (.*)")
_LABEL_BEFORE_ITS_FIELD = re.compile(r'^ *- text: (.+)\n(?= *- \w+ "\1")', re.MULTILINE)
_ROW = re.compile(r"^( *)- '?row\b.*:\n((?:\1 .*\n)+)", re.MULTILINE)
_CELL = re.compile(r"^ *- '?(?:cell|gridcell|columnheader|rowheader)(?: \"(.*)\")?")
_CONTROL = re.compile(r"^ *- '?(?:button|link|checkbox|radio|textbox|combobox|spinbutton|switch)\b")
_OPTIONS = re.compile(r"(?:^( *)- option .*\n){2,}", re.MULTILINE)
_MOST_OPTIONS = 8
_BULLET = re.compile(r"^( *)\1- ", re.MULTILINE)


def condensed(tree: str) -> str:
    tree = _PLACEHOLDER.sub(r" (placeholder \1)", _ADDRESS.sub(" ", f"{tree}\n"))
    tree = _ROW.sub(_on_one_line, _LABEL_BEFORE_ITS_FIELD.sub("", tree))
    tree = _OPTIONS.sub(_listed, tree)
    return _BULLET.sub(r"\1", tree).rstrip("\n")


def _on_one_line(row: re.Match[str]) -> str:
    """A row's name repeats its cells, and a cell's name what it holds. Only controls need lines of their own."""
    lines = row[2].splitlines()
    cells = [cell[1] or "" for line in lines if (cell := _CELL.match(line))]
    controls = [f"{row[1]}  {line.strip()}\n" for line in lines if _CONTROL.match(line)]
    return f"{row[1]}- row: {' | '.join(cells)}\n{''.join(controls)}" if cells else row[0]


def _listed(options: re.Match[str]) -> str:
    names = [line.strip().removeprefix("- option ") for line in options[0].splitlines()]
    kept = [name for place, name in enumerate(names, 1) if place <= _MOST_OPTIONS or "[selected]" in name]
    more = f" and {len(names) - len(kept)} more, up to {names[-1]}" if len(kept) < len(names) else ""
    return f"{options[1]}- options: {', '.join(kept)}{more}\n"
