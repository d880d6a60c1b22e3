"""Finds where a fenced block ends, even when it holds fences of the same length."""

import re
from itertools import islice
from typing import NamedTuple

from pilot.base.errors import Refused
from pilot.files.edits.elisions import PROSE_SUFFIXES
from pilot.files.edits.labels import is_usual_file, path_line

# Bounds the look-ahead, which keeps parsing linear.
_MAX_FENCES_AHEAD = 5

_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*)")
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "terminal", "powershell", "cmd", "output")
_SCRIPTS = ("python", "py", "javascript", "js", "typescript", "ts")
_PRODUCT = re.compile(r"(?:Node|Next|Nuxt|Vue|React|Express)\.js")


class Fence(NamedTuple):
    indent: int
    marker: str
    info: str

    @property
    def language(self) -> str:
        return re.split(r"[\s:]", self.info, maxsplit=1)[0].lower()

    def illustrates(self, name: str, *, is_given: bool) -> bool:
        """Whether the block is about `name`, not its text: how to run `app.py`, or how to call `json.loads`."""
        if self.language in _SHELLS and re.search(r"\.(?:py|[cm]?[jt]sx?|html|css|json|go|rs|rb|md)$", name):
            return True
        if is_given or name in self.info:
            return False
        if self.language in _SCRIPTS:
            return bool(re.fullmatch(r"\w+(?:\.\w+)*\.\w{4,}", name)) and not is_usual_file(name)
        return bool(_PRODUCT.fullmatch(name))


def fence_of(line: str) -> Fence | None:
    match = _FENCE.fullmatch(line)
    return Fence(len(match[1]), match[2], match[3].strip()) if match else None


def dedented(lines: list[str], indent: int) -> str:
    """The text of a block that stands `indent` columns in, as under a list item."""
    if any(line[:indent].strip() for line in lines):
        indent = 0
    return "".join(line[indent:] + "\n" for line in lines)


def closing_line(lines: list[str], start: int, opening: Fence, path: str | None) -> int:
    """The index of the line that closes the fence opened at `start`."""
    is_prose = (path or "").lower().endswith(PROSE_SUFFIXES) or opening.language in ("markdown", "md")
    is_python = (path or "").endswith(".py")
    in_example = in_string = False
    for index in range(start + 1, len(lines)):
        fence = _rival(lines[index], opening)
        if fence is None:
            in_string ^= is_python and lines[index].count('"""') % 2 == 1
        elif fence.info:
            if in_example and not is_prose:
                break
            in_example = True
        elif in_example:
            in_example = False
        elif _opens_example(lines, index, opening, is_prose, in_string):
            in_example = True
        else:
            return index
    raise Refused(
        f"The reply is cut off: the block {f'for {path} ' if path else ''}that starts on line {start + 1} is never "
        "closed. Send it again whole, in smaller parts if it is long. Put a file that holds ``` inside a longer fence."
    )


def _rival(line: str, opening: Fence) -> Fence | None:
    """The fence on this line, if it is of a kind that could close `opening`."""
    fence = fence_of(line)
    return fence if fence and fence.marker.startswith(opening.marker) and fence.indent < opening.indent + 4 else None


def _opens_example(lines: list[str], index: int, opening: Fence, is_prose: bool, in_string: bool) -> bool:
    """A bare fence either ends the file or starts an example in it. The text around it and the next one tells."""
    fences = (i for i in range(index + 1, len(lines)) if fence_of(lines[i]))
    following = next((i for i in islice(fences, _MAX_FENCES_AHEAD) if _rival(lines[i], opening)), None)
    here = _looks_opening(lines, index)
    if following is None:
        return is_prose and here == 2
    if lines[following].strip(" \t`~"):
        return False
    if in_string and here:
        return True
    there = _looks_opening(lines, following)
    if _has_content_after(lines, following) and path_line(lines[following - 1]):
        there = 2
    if is_prose:
        return here > there or here == there == 1
    return here == 2 and there == 0


def _looks_opening(lines: list[str], index: int) -> int:
    """0 to 2: an opening fence tends to follow a gap, a colon or a heading, and has content right under it."""
    above = lines[index - 1].strip()
    is_introduced = not above or above.endswith((":", "：")) or above.startswith("#")
    return is_introduced + _has_content_after(lines, index)


def _has_content_after(lines: list[str], index: int) -> bool:
    return index + 1 < len(lines) and bool(lines[index + 1].strip()) and not fence_of(lines[index + 1])
