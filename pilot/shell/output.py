"""A command's output, in bounded memory. It is cut between lines, since half a secret would escape redaction."""

import threading
from collections.abc import Callable

KEPT_AT_EACH_END = 512 * 1024
_LONGEST_LINE = 64 * 1024


class BoundedOutput:
    def __init__(self, listener: Callable[[str], None] | None = None) -> None:
        self._listener = listener
        self._lock = threading.Lock()
        self._head, self._tail, self._unheard = bytearray(), bytearray(), bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        with self._lock:
            self._size += len(data)
            room = KEPT_AT_EACH_END - len(self._head)
            self._head += data[:room]
            self._tail += data[room:]
            del self._tail[:-KEPT_AT_EACH_END]
        if self._listener:
            self._unheard += data
            end = max(self._unheard.rfind(b"\n"), self._unheard.rfind(b"\r")) + 1
            self._tell(_last_break(self._unheard) if len(self._unheard) - end > _LONGEST_LINE else end)

    def finish(self) -> str:
        self._tell(len(self._unheard))
        return self.text()

    def text(self) -> str:
        with self._lock:
            head, tail, size = bytes(self._head), bytes(self._tail), self._size
        if len(head) + len(tail) == size:
            return _decode(head + tail)
        head, tail = head[: _last_break(head)], tail[_first_break(tail) :]
        gap = f"[... {size - len(head) - len(tail):,} bytes left out ...]"
        return "\n".join((_decode(head).removesuffix("\n"), gap, _decode(tail)))

    def _tell(self, end: int) -> None:
        if self._listener and end:
            text = _decode(self._unheard[:end])
            del self._unheard[:end]
            self._listener(text)


def _last_break(data: bytes | bytearray) -> int:
    start = max(len(data) - _LONGEST_LINE, 0)
    return data.rfind(b"\n", start) + 1 or data.rfind(b" ", start) + 1 or len(data)


def _first_break(data: bytes) -> int:
    return data.find(b"\n", 0, _LONGEST_LINE) + 1 or data.find(b" ", 0, _LONGEST_LINE) + 1


def _decode(data: bytes | bytearray) -> str:
    return data.decode(errors="replace")
