"""`pilot doctor`: shows each finding as it is made."""

from dataclasses import asdict
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from pilot.base.errors import UsageError
from pilot.cli.console import columns
from pilot.cli.invocation import Invocation
from pilot.engine.doctor import examine
from pilot.llm.observer import Observer
from pilot.llm.probe import Finding
from pilot.project.project import enclosing_project
from pilot.schema.events import Note
from pilot.schema.frontend import Frontend

_CALLS, _TOKENS = 3, 7000
_MARKS = {"ok": Text("✓", "green"), "missing": Text("–", "yellow"), "failed": Text("✗", "red")}


def check_up(call: Invocation) -> int:
    root = enclosing_project(call.start) or call.start
    settings = call.settings(root)
    if settings.max_calls < _CALLS or settings.max_tokens < _TOKENS:
        raise UsageError(f"Trying a model takes {_CALLS} calls and up to {_TOKENS:,} tokens, which is over the cap.")
    failed = False
    for finding in examine(root, settings, _Progress(call.frontend)):
        call.report({"type": "finding", **asdict(finding)}, partial(_drawn, finding))
        failed |= finding.status == "failed"
    return int(failed)


def _drawn(finding: Finding) -> RenderableType:
    text = Text.assemble(finding.detail, (f"\n{finding.remedy}" if finding.remedy else "", "yellow"))
    return columns([(_MARKS[finding.status], finding.subject.ljust(8), text)], "", "cyan", "")


class _Progress(Observer):
    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend

    def text(self, delta: str) -> None:
        self._frontend.streaming(delta)

    def notice(self, message: str) -> None:
        self._frontend.show(Note(text=message))

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._frontend.busy(label, done, total)
