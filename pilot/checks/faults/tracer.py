"""A pytest plugin that records the lines that each test runs.

It is copied out and loaded by the app's own Python, so it needs nothing beyond the standard library of an old one.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from types import FrameType


class TooSlow(BaseException):
    """Ends a test that seems to hang. The app's own handlers do not catch it."""


class Tracer:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        with open(f"{folder}/order.json", encoding="utf-8") as file:  # noqa: PTH123
            order = json.load(file)
        self.sources: dict[str, str] = order["sources"]
        self.failing = set(order["failing"])
        self.test_seconds: float = order["test_seconds"]
        self.deadline: float = time.monotonic() + order["seconds"]
        self.paths: dict[str, str | None] = {}
        self.lines: dict[str, set[int]] = {}
        self.failed = self.skipped = False

    def pytest_collection_finish(self, session: Any) -> None:
        # If time runs out, it is better to lack passing tests than failing ones.
        session.items.sort(key=lambda item: item.nodeid not in self.failing)

    def pytest_runtest_logstart(self) -> None:
        self.lines = {}
        self.failed = self.skipped = False
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def pytest_runtest_call(self) -> None:
        signal.signal(signal.SIGVTALRM, self.on_alarm)
        signal.setitimer(signal.ITIMER_VIRTUAL, self.test_seconds)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.failed |= report.failed
        self.skipped |= report.skipped

    def pytest_runtest_teardown(self, item: Any) -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if time.monotonic() > self.deadline:
            item.session.shouldstop = "out of time"

    def pytest_runtest_logfinish(self) -> None:
        sys.settrace(None)
        if self.failed or not self.skipped:
            lines = {path: sorted(numbers) for path, numbers in list(self.lines.items())}
            with open(f"{self.folder}/{os.getpid()}.jsonl", "a", encoding="utf-8") as file:  # noqa: PTH123
                file.write(json.dumps({"failed": self.failed, "lines": lines}) + "\n")

    def on_alarm(self, *_: object) -> None:
        self.test_seconds = max(self.test_seconds / 2, 0.5)
        raise TooSlow

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        name = frame.f_code.co_filename
        if name not in self.paths:
            self.paths[name] = self.sources.get(os.path.realpath(name))
        path = self.paths[name]
        if path is None:
            return None
        note = self.lines.setdefault(path, set()).add

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line":
                note(frame.f_lineno)
            return on_line

        return on_line


def pytest_configure(config: Any) -> None:
    config.pluginmanager.register(Tracer(os.path.dirname(__file__)))  # noqa: PTH120
