"""How a message names a file: `@path`, or `@"a path with spaces"`."""

import re
from pathlib import Path

from pilot.base.data import digest
from pilot.base.paths import cache_folder


def mention(path: Path | str) -> str:
    return f"@{path}" if re.fullmatch(r"[\w./~+-]*[\w/]", str(path)) else f'@"{path}"'


def mention_of_upload(name: str, data: bytes) -> str:
    """For a front end that is handed a file's contents, and no path to it."""
    plain = re.sub(r"[^\w.+-]", "_", name.rpartition("/")[2]).strip(".")[-100:]
    file = cache_folder() / "uploads" / digest(data) / (plain or "attachment")
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.write_bytes(data)
    return mention(file)
