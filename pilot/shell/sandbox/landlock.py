"""Confinement by the kernel's Landlock, which needs no install but can only grant whole folders."""

import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from pilot.base.errors import PilotError
from pilot.shell.sandbox.access import Access

# The first versions of the kernel's interface that can govern these.
TRUNCATION_SINCE, TCP_SINCE, SCOPES_SINCE, NAMED_SOCKETS_SINCE = 3, 4, 6, 9

_CREATE_RULESET, _ADD_RULE = 444, 445
_ASK_VERSION = _PATH_BENEATH = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _LIST, _TRUNCATE, _IOCTL, _CONNECT = (1 << bit for bit in (0, 1, 2, 3, 14, 15, 16))
_READ = _EXECUTE | _READ_FILE | _LIST
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL | _CONNECT
_RIGHT_COUNTS = {1: 13, 2: 14, TRUNCATION_SINCE: 15, 5: 16, NAMED_SOCKETS_SINCE: 17}
_TCP_CONNECT = 2
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2
# Not /dev/pts: the user's other terminals are there.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "shm")


@cache
def version() -> int:
    """0 where there is no Landlock."""
    return max(_call(_CREATE_RULESET, None, 0, _ASK_VERSION), 0) if sys.platform == "linux" else 0


@contextmanager
def ruleset(access: Access) -> Iterator[int]:
    everything = (1 << max(count for since, count in _RIGHT_COUNTS.items() if since <= version())) - 1
    network = _TCP_CONNECT if not access.network and version() >= TCP_SINCE else 0
    scopes = _ABSTRACT_SOCKETS | _SIGNALS if version() >= SCOPES_SINCE else 0
    grants = (
        ((*access.readable, Path("/proc")), _READ),
        ((*access.writable, *(Path("/dev", name) for name in _DEVICES)), everything),
        (access.sockets, _CONNECT),
    )
    hidden = [str(path) for path in access.hidden]
    with _new_ruleset(everything, network, scopes) as rules:
        for paths, rights in grants:
            for path in {os.path.realpath(path) for path in paths}:
                _allow_around(rules, path, rights & everything, hidden)
        yield rules


@contextmanager
def abstract_socket_ruleset() -> Iterator[int | None]:
    """Bars the sockets that have no path, such as X11's, and so cannot be hidden by mounts."""
    if version() < SCOPES_SINCE:
        yield None
        return
    with _new_ruleset(0, 0, _ABSTRACT_SOCKETS) as rules:
        yield rules


@contextmanager
def _new_ruleset(files: int, network: int, scopes: int) -> Iterator[int]:
    attributes = struct.pack("=QQQ", files, network, scopes)
    rules = _call(_CREATE_RULESET, attributes, len(attributes), 0)
    if rules < 0:
        raise PilotError(f"Landlock failed: {os.strerror(ctypes.get_errno())}. Install bubblewrap.")
    try:
        yield rules
    finally:
        os.close(rules)


def _allow_around(rules: int, path: str, rights: int, hidden: list[str]) -> None:
    """A folder with something hidden in it can only be granted child by child."""
    if path in hidden:
        return
    inside = [name for name in hidden if name.startswith(path.rstrip("/") + "/")]
    _allow(rules, path, rights & _LIST if inside else rights)
    if inside:
        with suppress(OSError), os.scandir(path) as children:
            for child in children:
                if not child.is_symlink():
                    _allow_around(rules, child.path, rights, inside)


def _allow(rules: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, getattr(os, "O_PATH", 0) | os.O_NOFOLLOW)
    except OSError:
        return
    try:
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _FILE_RIGHTS
        _call(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    finally:
        os.close(target)


def _call(*arguments: int | bytes | None) -> int:
    return int(_libc().syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
