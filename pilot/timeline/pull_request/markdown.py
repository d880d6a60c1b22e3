"""Text made fit for a public page: it stays text, calls on nobody, and names no place on this machine."""

import os
import re
from pathlib import Path

_CODE = re.compile(r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)")
_ACTIVE = re.compile(r"[\\`<\[*]|(?<!\w)_|&(?=#?\w+;)|^ {0,3}(?:#(?!\d)|~~~|[=-]+ *$)", re.MULTILINE)
_MENTION = re.compile(r"(?<!\w)@\w[\w/-]*")
_ABSOLUTE = re.compile(r"(?:file://|(?<![\w/.~-])(?!//))(?:/[\w.@+~-]+){2,}")
_PERSONAL = re.compile(r"/(?:home|Users|root|tmp|private|var/folders)/")


def as_prose(text: str) -> str:
    """Spans of code are kept. No link, image, heading, HTML or mention is."""
    parts, position = [], 0
    for span in _CODE.finditer(text):
        parts += [_escaped(text[position : span.start()]), span[0]]
        position = span.end()
    return "".join([*parts, _escaped(text[position:])])


def _escaped(text: str) -> str:
    escaped = _MENTION.sub(r"`\g<0>`", _ACTIVE.sub(lambda found: f"\\{found[0].lstrip()}", text))
    # Backticks that touch those of a neighbouring span would undo both.
    return re.sub(r"\A`", " `", re.sub(r"`\Z", "` ", escaped))


def unwrapped(text: str) -> str:
    """A page shows each line end of a commit's body as a break."""
    return re.sub(r"(?<=\S)\n {0,3}(?![-*] |\d+\. |\s)", " ", text)


def code(text: str) -> str:
    line = " ".join(text.split())
    fence = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", line))])
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def without_machine_paths(text: str, root: Path) -> str:
    """A path in the project becomes relative, and any other its last name. A route such as /api/users stays."""
    text = re.sub(rf"{re.escape(str(root))}(/|(?![\w.-]*\w))", lambda found: "" if found[1] else ".", text)
    if len(Path.home().parts) > 1:
        text = re.sub(rf"(?<![\w/.]){re.escape(str(Path.home()))}(?![\w.-]*\w)", "~", text)
    return _ABSOLUTE.sub(_shortened, text)


def _shortened(found: re.Match[str]) -> str:
    path = found[0].removeprefix("file://")
    is_here = _PERSONAL.match(path) or os.path.lexists("/".join(path.split("/")[:3]))
    return path.rpartition("/")[2] if is_here and not path.startswith("/dev/") else found[0]
