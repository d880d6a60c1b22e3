"""Confinement by Bubblewrap: the command gets a file system that holds only what it may reach."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pilot.shell.environment import trusted_path
from pilot.shell.process import Launch
from pilot.shell.sandbox import landlock
from pilot.shell.sandbox.access import Access, Mount
from pilot.shell.sandbox.folders import temporary_folder

_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
_KERNEL_FOLDERS = ("--proc", "/proc", "--dev", "/dev")


class Unavailable(Exception):
    """Says why Bubblewrap cannot be used here."""


def find(root: Path, *, network: bool) -> str:
    """Really starts it, since containers and AppArmor often bar an installed one."""
    program = shutil.which("bwrap", path=trusted_path(root))
    if program is None:
        raise Unavailable("bubblewrap is not installed")
    _try(program, _isolation(network))
    return program


def can_layer(program: str, source: Path, workplace: Path) -> bool:
    """Overlays need Bubblewrap 0.11, and file systems that allow them, both at `source` and at `workplace`."""
    with temporary_folder(workplace, f"{os.getpid()}-") as folder, ExitStack() as stack:
        (folder / "layer").mkdir()
        try:
            _try(program, _ISOLATION, _mounting(Mount(source, source, layer=folder / "layer"), stack))
        except Unavailable:
            return False
    return True


def _try(program: str, isolation: Sequence[str], mounts: Sequence[str] = ()) -> None:
    trial = [program, *isolation, "--ro-bind", "/", "/", *_KERNEL_FOLDERS, *mounts, "/bin/sh", "-c", ":"]
    try:
        result = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, env={}, cwd="/", timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable("bubblewrap cannot be run") from error
    if result.returncode:
        raise Unavailable(f"bubblewrap cannot start ({' '.join(result.stderr.decode(errors='replace').split())})")


def bars_abstract_sockets(program: str) -> bool:
    # Entering a Landlock ruleset would cost a setuid Bubblewrap its privileges.
    return landlock.version() >= landlock.SCOPES_SINCE and not Path(program).stat().st_mode & stat.S_ISUID


@contextmanager
def launch(
    program: str, access: Access, argv: Sequence[str], environment: Mapping[str, str], cwd: Path
) -> Iterator[Launch]:
    with ExitStack() as stack:
        options = [*_isolation(access.network), *_KERNEL_FOLDERS, *_mounts(access, stack), "--chdir", str(cwd)]
        for name, value in environment.items():
            options += ["--setenv", name, value]
        ruleset = stack.enter_context(landlock.abstract_socket_ruleset()) if bars_abstract_sockets(program) else None
        # In a file, because anyone can read a command line and granted variables may be secret.
        file = stack.enter_context(tempfile.TemporaryFile())
        file.write(b"".join(os.fsencode(option) + b"\0" for option in options))
        file.seek(0)
        yield Launch([program, "--args", str(file.fileno()), "--", *argv], {}, cwd, ruleset, file.fileno())


def _isolation(network: bool) -> list[str]:
    return [*_ISOLATION, *(["--share-net"] if network else [])]


def _mounts(access: Access, stack: ExitStack) -> list[str]:
    real = {str(path): os.path.realpath(path) for path in (*access.readable, *access.sockets, *access.writable)}
    writable = {real[str(path)] for path in access.writable}
    shown = set(real.values())
    mounts = {"/tmp": ["--tmpfs", "/tmp"]}
    mounts |= {path: ["--bind-try" if path in writable else "--ro-bind-try", path, path] for path in shown}
    hidden = [str(path) for path in access.hidden if _is_within(str(path), shown) and os.access(path, os.F_OK)]
    for path in hidden:
        mounts[path] = _covering(path, Path(path))
    for path in hidden:
        # A mount point cannot be renamed, so what is hidden cannot be moved out from under its cover.
        for parent in map(str, Path(path).parents):
            if _is_within(parent, writable) and not _is_within(parent, hidden):
                mounts.setdefault(parent, ["--bind", parent, parent])
    for mount in access.mounts:
        mounts[str(mount.target)] = _mounting(mount, stack)
        for secret in access.hidden:
            if secret.is_relative_to(mount.source) and os.access(secret, os.F_OK):
                hidden.append(path := str(mount.target / secret.relative_to(mount.source)))
                mounts[path] = _covering(path, secret)
    for name, target in real.items():
        others = (other for other in (*real, *shown) if other != name)
        if name != target and not _is_within(name, others):
            mounts[name] = ["--symlink", target, name]
    sealed = ["/", *(path for path in hidden if mounts[path][0] == "--tmpfs")]
    return [
        *(option for path in sorted(mounts) if not _is_redundant(path, mounts) for option in mounts[path]),
        *(option for path in sealed for option in ("--remount-ro", path)),
    ]


def _covering(path: str, secret: Path) -> list[str]:
    return ["--tmpfs", path] if secret.is_dir() else ["--ro-bind", os.devnull, path]


def _mounting(mount: Mount, stack: ExitStack) -> list[str]:
    source, target = str(mount.source), str(mount.target)
    if mount.layer is None:
        return ["--bind" if mount.writable else "--ro-bind", source, target]
    # The kernel empties an overlay's working folder when it mounts it, so commands that overlap cannot share one.
    working = stack.enter_context(temporary_folder(mount.layer.parent, "working-"))
    return ["--overlay-src", source, "--overlay", str(mount.layer), str(working), target]


def _is_redundant(path: str, mounts: Mapping[str, list[str]]) -> bool:
    """Each mount takes time, and one read-only folder inside another adds nothing."""
    nearest = max((other for other in mounts if path.startswith(other + "/")), key=len, default=None)
    return nearest is not None and mounts[path][0] == mounts[nearest][0] == "--ro-bind-try"


def _is_within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)
