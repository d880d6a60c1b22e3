"""Project paths: what a model may name, and where a path lies on disk."""

import os
import re
import unicodedata
from pathlib import Path

from pilot.base.errors import Refused

MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 1000

_RESERVED = (".git", ".pilot")
_WRAPPERS = (("`", "`"), ("*", "*"), ('"', '"'), ("'", "'"), ("<", ">"), ("“", "”"))
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_OUTSIDE = re.compile(r"[/~]|[A-Za-z]:/|[A-Za-z]+://")


def clean_path(text: str) -> str:
    """The project path that a model means by `text`."""
    if len(text) > MAX_PATH_BYTES:
        raise Refused(f"The path {text[:60]!r}... is too long. Use at most {MAX_PATH_BYTES} bytes.")
    path = undecorated(text)
    if _UNPRINTABLE.search(path):
        raise Refused(f"The path {path!r} holds a control character. Use a plain name.")
    if _OUTSIDE.match(path):
        raise _outside(path)
    if path.endswith("/"):
        raise Refused(f"{path!r} names a folder. Name a file; its folders are created with it.")
    names = [name for name in path.split("/") if name not in ("", ".")]
    _check_names(path, names)
    if len(path.encode()) > MAX_PATH_BYTES or any(len(name.encode()) > MAX_NAME_BYTES for name in names):
        raise Refused(f"The path {path[:60]!r}... is too long. Keep each name within {MAX_NAME_BYTES} bytes.")
    cleaned = "/".join(names)
    # Dropping "./" can uncover more, as in "./~/x".
    return cleaned if cleaned == text else clean_path(cleaned)


def undecorated(text: str) -> str:
    """`text` without the Markdown and quotes around it, and with forward slashes."""
    text = text.strip()
    while len(text) > 1 and (text[0], text[-1]) in _WRAPPERS:
        text = text[1:-1].strip()
    if "\\]" in text:
        text = text.replace("\\[", "[").replace("\\]", "]")
    if text.count("\\") == text.count("\\_") == text.count("_"):
        return text.replace("\\_", "_")
    return text.replace("\\", "/")


def locate(root: Path, path: str) -> Path:
    """Where `path`, exactly as spelled, lies under `root`. The last name may be a link: do not follow it."""
    if path.startswith("/"):
        raise _outside(path)
    names = path.split("/")
    _check_names(path, names)
    if "\0" in path or "" in names or "." in names:
        raise Refused(f"{path!r} is not a file's path. Write it like src/app.py.")
    folder = root
    for name in names[:-1]:
        folder /= name
        # Unlike pathlib's, these two answer False for a name that the system cannot look up.
        if os.path.islink(folder):  # noqa: PTH114
            raise Refused(f"{path!r} goes through the symbolic link {name!r}. Use the file's real path.")
        if os.path.lexists(folder / ".git"):
            raise Refused(f"{path!r} is inside {name!r}, which is another git repository. Leave its files alone.")
    return folder / names[-1]


def _check_names(path: str, names: list[str]) -> None:
    if not names:
        raise Refused("The path is empty. Name a file, such as src/app.py.")
    if ".." in names:
        raise _outside(path)
    for name in names:
        if (folded := _folded(name)) in _RESERVED:
            raise Refused(f"{path!r} is off limits: {folded} is not part of the project's files. Use another path.")


def _folded(name: str) -> str:
    """Some file systems ignore letter case, invisible characters, and trailing dots and spaces."""
    visible = name if name.isascii() else "".join(c for c in name if unicodedata.category(c) != "Cf")
    return visible.casefold().rstrip(". ")


def _outside(path: str) -> Refused:
    return Refused(f"{path!r} may lead outside the project. Use a path relative to its root, without '..' or '~'.")
