"""How a message names a file (`@path`, or `@"a path with spaces"`) or a web page."""

import mimetypes
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pilot.base.data import digest
from pilot.base.paths import cache_folder
from pilot.files.secrets.files import is_secret_file

# Code comes first, so that a decorator or an address inside it is passed over.
_FOUND = re.compile(
    r"""```.*?(?:```|\Z) | `[^`\n]*`
    | (?P<at>(?<![\w/])@)? (?P<url>https?://[^\s<>"`]+)
    | (?<![A-Za-z0-9_/@.+-])@ (?: "(?P<double>[^"\n]+)" | '(?P<single>[^'\n]+)' | (?P<bare>(?:\\[ ()]|[^\s`"])+) )""",
    re.VERBOSE | re.DOTALL,
)
_CLOSING = ".,;:!?)]}'*…”’。，、！？）"
_LINES = re.compile(r"(?::\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?|['’]s)$")
# The system's own table differs from one machine to the next, and holds endings such as .org and .com.
_ENDINGS = {
    *mimetypes.MimeTypes().types_map[True],
    *(".md", ".log", ".webp", ".yaml", ".yml", ".toml", ".ts", ".tsx", ".jsx", ".sql", ".diff", ".patch", ".docx"),
}
_UPLOAD_SECONDS = 7 * 24 * 3600


class Mention(NamedTuple):
    written: str
    """All of it, as it stands in the message."""
    names: tuple[str, ...]
    """What it may mean, the most literal first: a full stop may end the name or the sentence."""
    is_address: bool = False

    @property
    def is_surely_a_file(self) -> bool:
        """As against `@ann`, `@app.route`, `@types/node` or the import alias `@/components`."""
        name = self.names[-1]
        is_rooted = name.startswith("/") and os.access("/" + name.split("/")[1], os.F_OK) and name.count("/") > 1
        is_path = is_rooted or name.startswith(("./", "../", "~/"))
        return self.written[1] in "\"'" or is_path or _has_known_ending(name)


def mentions_in(text: str) -> Iterator[Mention]:
    for found in _FOUND.finditer(text):
        if url := found["url"]:
            yield Mention(found[0], (_without_closing(url),), is_address=True)
        elif quoted := found["double"] or found["single"]:
            yield Mention(found[0], (quoted,))
        elif bare := found["bare"]:
            name = re.sub(r"\\(.)", r"\1", bare)
            sentence_ends = re.split("[。，、！？]", name)[0].rstrip(_CLOSING)
            if plainest := _LINES.sub("", sentence_ends):
                yield Mention(found[0], tuple(dict.fromkeys([name, sentence_ends, plainest])))


def _without_closing(url: str) -> str:
    bare = url.rstrip(_CLOSING)
    return url[: len(bare) + 1] if bare.count("(") > bare.count(")") and url[len(bare) :][:1] == ")" else bare


def _has_known_ending(name: str) -> bool:
    return Path(name).suffix.lower() in _ENDINGS


def mention(path: Path | str) -> str:
    return f"@{path}" if re.fullmatch(r"[\w./~+-]*[\w/]", str(path)) else f'@"{path}"'


def uploads_folder() -> Path:
    return cache_folder() / "uploads"


def mention_of_upload(name: str, data: bytes) -> str:
    """For a front end that is handed a file's contents, and no path to it."""
    plain = re.sub(r"[^\w.+-]", "_", name.rpartition("/")[2]).rstrip(".")[-100:]
    file = uploads_folder() / digest(data) / (plain or "attachment")
    _forget_old_uploads()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.utime(file.parent)
    # A secret file is turned down by its name, so no copy of it need lie about.
    file.write_bytes(b"" if is_secret_file(file.name) else data)
    return mention(file)


def without_uploads(text: str) -> str:
    """For a title or a quotation. The made-up names of uploads say nothing, unless a sentence needs one."""
    upload = r"(?:\s@[\w.+-]+-[0-9a-f]{4}\.\w+)"
    return re.sub(rf"(?<=\S)(?:{upload}+\s*$|{upload}{{2,}})", "", text)


def _forget_old_uploads() -> None:
    """The record has its own copy of each one that was sent."""
    for folder in uploads_folder().glob("*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _UPLOAD_SECONDS:
                shutil.rmtree(folder)
