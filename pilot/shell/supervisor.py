"""The process between Pilot and one command, which sees to it that nothing of the command outlives either.

It adopts the command's orphans, and holds a socket to Pilot that closes however Pilot dies. It runs as a script
for every command, so it imports little, and nothing of Pilot's.
"""

import _signal as signal  # type: ignore[import-not-found]  # Without the enums, which are slow to import.
import ctypes
import marshal
import os
import select
import sys
import time

GRACE_SECONDS = 2.0
_GIVE_UP_SECONDS = 5.0
_SET_PARENT_DEATH_SIGNAL, _DROP_FROM_BOUNDING_SET, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 1, 24, 36, 38
_LANDLOCK_RESTRICT_SELF = 446
_LINUX = sys.platform == "linux"
_libc = ctypes.CDLL(None, use_errno=True)


class Keeper:
    def __init__(self, lifeline: int) -> None:
        self.lifeline = lifeline
        os.set_inheritable(lifeline, False)
        order = marshal.loads(self._receive(int.from_bytes(self._receive(4))))
        self.argv: list[str] = order["argv"]
        self.environment: dict[str, str] = order["environment"]
        self.cwd: str = order["cwd"]
        self.ruleset: int | None = order["ruleset"]
        self.wrapped: bool = order["wrapped"]
        self.after_kill: list[str] = order["after_kill"]
        if order["lock"] is not None:
            os.set_inheritable(order["lock"], False)
        self.status: int | None = None
        self.command = 0
        self.signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)

    def run(self) -> int:
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        _prctl(_SET_CHILD_SUBREAPER, 1)
        self.command = os.fork()
        if self.command == 0:
            self._become_command()
        while self.status is None:
            if self.lifeline in select.select([self.lifeline, self.signals], [], [])[0]:
                break
            if set(os.read(self.signals, 4096)) != {signal.SIGCHLD}:
                break
            self._reap()
        self._end_everything()
        while select.select([self.lifeline], [], [], 0)[0]:
            if not os.read(self.lifeline, 4096):
                os.execv(self.after_kill[0], self.after_kill)
        return 128 + signal.SIGKILL if self.status is None else self.status

    def _receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            data += os.read(self.lifeline, size - len(data)) or sys.exit(1)
        return data

    def _become_command(self) -> None:
        try:
            os.setsid()
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT):
                signal.signal(number, signal.SIG_DFL)
            _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
            os.chdir(self.cwd)
            if self.ruleset is not None:
                self._confine(self.ruleset)
            os.execve(self.argv[0], self.argv, self.environment)
        except (OSError, ValueError) as error:
            os.write(2, os.fsencode(f"The command could not be started: {error}\n"))
        finally:
            os._exit(126)

    def _confine(self, ruleset: int) -> None:
        if os.geteuid() == 0 and not self.wrapped:
            for capability in range(64):
                _prctl(_DROP_FROM_BOUNDING_SET, capability)
        if _prctl(_SET_NO_NEW_PRIVILEGES, 1) or _libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0):
            raise OSError(ctypes.get_errno(), "Landlock refused to confine it")
        os.close(ruleset)

    def _reap(self) -> bool:
        """Collects the children that have ended, and tells whether any are left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid == self.command:
                code = os.waitstatus_to_exitcode(status)
                self.status = code if code >= 0 else 128 - code

    def _anything_left(self) -> bool:
        return self._reap() or (not _LINUX and _send(-self.command, 0))

    def _end_everything(self) -> None:
        started = time.monotonic()
        if self._anything_left():
            for pid in self._descendants():
                # Bubblewrap would answer by killing everything inside at once.
                if not (self.wrapped and pid == self.command):
                    _send(pid, signal.SIGTERM)
        while self._anything_left() and (waited := time.monotonic() - started) < GRACE_SECONDS + _GIVE_UP_SECONDS:
            if waited > GRACE_SECONDS:
                for pid in self._descendants():
                    _send(pid, signal.SIGKILL)
            if select.select([self.signals], [], [], 0.02)[0]:
                os.read(self.signals, 4096)

    def _descendants(self) -> list[int]:
        if not _LINUX:
            return [-self.command]
        children: dict[int, list[int]] = {}
        for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
            try:
                with open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
                    parent = int(file.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
            children.setdefault(parent, []).append(int(name))
        found = children.pop(os.getpid(), [])
        for pid in found:
            found += children.pop(pid, [])
        return found


def _prctl(option: int, value: int) -> int:
    return int(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))) if _LINUX else 0


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def main() -> None:
    os._exit(Keeper(int(sys.argv[1])).run())
