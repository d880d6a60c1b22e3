"""Strips a search query of whatever says who is asking, or from where."""

import getpass
import os
import re
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from pilot.websearch.extraction import printable

LONGEST_QUERY = 200

_LONGEST_INPUT = 2000
_PLACEHOLDER = re.compile(r"[\[<]*REDACTED(?::\w*)?[\]>]*")
_URL_OR_EMAIL = re.compile(
    r"\b[a-zA-Z][\w+.-]*://\S*|[\w.+%-]+@(?!latest\b|next\b|\d+(?:\.\d+){0,2}(?![\w.]))\w[^\s'\"]*"
)
_PATH_END = r"[^\s'\"`,;()<>\[\]]*"
_ROOT = r"(?:~\w*/|\.{0,2}/|[A-Za-z]:[\\/]|\\\\)"
_ROOTED_PATH = re.compile(rf"""(['"`]){_ROOT}[^'"`]+\1|(?<![\w.*<]){_ROOT}(?=[\w.@/]){_PATH_END}""")
_RELATIVE_PATH = re.compile(rf"(?<![\w@./-])([\w.-]+)[/\\]{_PATH_END}")
_SOURCE_FILE = re.compile(r"\.(?:py|[cm]?[jt]sx?|json|html|css|go|rs|java|rb|php|toml|ya?ml|txt|db|log)(?::\d+)*:?$")
_IN_A_LIBRARY = re.compile(r".*[/\\](?:site-packages|dist-packages|node_modules)[/\\]([^'\"`]+)")
_OF_THE_SYSTEM = re.compile(r"['\"`]?/(?:usr/)?(?:s?bin|lib\w*|include|dev)/(?:.*/)?([^'\"`]+)")
_IPV4 = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?::\d+|/\d+)?(?!\w|\.\d)")
_MAYBE_IPV6 = re.compile(r"(?<![\w:])\[?([\da-fA-F]*:[\da-fA-F:.]*[\da-fA-F])(?:%\w+)?(?:\](?::\d+)?)?(?!\w)")
# Only endings that seldom close a dotted name in code: `os.path` and `logger.info` must survive.
_ENDINGS = "com|org|net|edu|gov|mil|io|dev|ai|co|biz|xyz|cloud|tech|eu|us|uk|de|fr|nl|ru|cn|jp|br|au|ca|ch|se|es"
_PRIVATE_ENDINGS = "internal|intranet|local|localdomain|localhost|lan|corp|arpa|svc|example"
_DOMAIN = re.compile(rf"(?<![\w.-])(?:[\w-]+\.)+(?:{_ENDINGS}|{_PRIVATE_ENDINGS})(?![\w(-]|\.\w)(?:[:/]{_PATH_END})?")
_NAMES_OF_SOFTWARE = ("socket.io", "asp.net", "java.io", "java.net", "threading.local", "scipy.io")
_HOST_AND_PORT = re.compile(r"(?<![\w.-])[a-z][a-z\d.-]*:\d{2,5}(?![\w.:])")
_LABELLED = re.compile(
    r"""(\b(?:host|hostname|host name|server at|user|username|role)(?:\s*[=:]\s*|\s+))(['"])[^'"]*\2"""
    r"|(\b(?:(?:host|hostname|user|username)=|(?:ENOTFOUND|EAI_AGAIN|resolve host:) ))[\w.-]+"
)
_COMMON_NAMES = ("root", "user", "admin", "app", "node", "python", "test", "runner", "ubuntu", "localhost", "server")


def public_query(query: str, root: Path) -> str:
    """One short line that is fit to send. It is empty if the query held nothing else."""
    line = printable(" ".join(query[:_LONGEST_INPUT].split()))
    line = _PLACEHOLDER.sub("", line)
    line = _without_paths(_URL_OR_EMAIL.sub(" ", line), root)
    line = _without_hosts(line)
    for name in _own_names():
        line = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", " ", line, flags=re.IGNORECASE)
    # To SearXNG a leading `!` means "ask that engine instead".
    words = [word.lstrip("!") for word in line.split() if any(character.isalnum() for character in word)]
    line = " ".join(words)
    return line if len(line) <= LONGEST_QUERY else line[: LONGEST_QUERY + 1].rsplit(" ", 1)[0][:LONGEST_QUERY]


def _without_paths(line: str, root: Path) -> str:
    folders = {str(root.absolute()), str(root.resolve()), os.environ.get("HOME", "")}
    for folder in sorted(folders, key=len, reverse=True):
        if " " in folder:  # Otherwise the path would seem to end there.
            line = line.replace(folder, "/folder")
    line = _ROOTED_PATH.sub(lambda found: f" {_public_part(found[0])} ", line)
    return _RELATIVE_PATH.sub(lambda found: _public_part(found[0]) if _is_own(found, root) else found[0], line)


def _public_part(path: str) -> str:
    """What follows `site-packages` and the like names a library, which is worth searching for."""
    found = _IN_A_LIBRARY.match(f"/{path}") or _OF_THE_SYSTEM.match(path)
    return re.sub(r"[/\\]", " ", found[1]) if found else ""


def _is_own(path: re.Match[str], root: Path) -> bool:
    """Tells `src/billing.py` from `application/json`."""
    return bool(_SOURCE_FILE.search(path[0])) or os.path.lexists(root / path[1])


def _without_hosts(line: str) -> str:
    line = _LABELLED.sub(lambda found: (found[1] or found[3]).rstrip("=: ") + " ", line)
    line = _MAYBE_IPV6.sub(lambda found: " " if _is_address(found[1]) else found[0], line)
    line = _IPV4.sub(" ", line)
    line = _DOMAIN.sub(lambda found: found[0] if found[0].lower() in _NAMES_OF_SOFTWARE else " ", line)
    return _HOST_AND_PORT.sub(" ", line)


def _is_address(text: str) -> bool:
    for spelling in (text, text.rpartition(":")[0]):  # Node appends the port without brackets.
        with suppress(ValueError):
            return ip_address(spelling).version == 6
    return False


def _own_names() -> list[str]:
    host = socket.gethostname()
    names = {host, host.partition(".")[0], Path(os.environ.get("HOME", "")).name}
    with suppress(KeyError, OSError):  # A container's user may have no name.
        names.add(getpass.getuser())
    telling = (name for name in names if len(name) > 1 and name.lower() not in _COMMON_NAMES)
    return sorted(telling, key=lambda name: (-len(name), name))
