"""Writes what happens into the editor's thread: messages, tool calls, diffs, the plan and the cost."""

import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from acp import schema

from pilot.acp.editor import Editor, Update
from pilot.acp.markdown import fenced, paragraphs, plain
from pilot.acp.screens import result_line, screen
from pilot.base.text import clipped, one_line, well_formed
from pilot.files.file import Change
from pilot.files.hunks import unified
from pilot.files.text import readable
from pilot.schema import events
from pilot.schema.checks import Result
from pilot.schema.frontend import Part
from pilot.schema.plan import Task
from pilot.schema.state import State

Kind: TypeAlias = Literal["read", "edit", "delete", "move", "search", "execute", "think", "fetch", "other"]
Outcome: TypeAlias = Literal["completed", "failed"]

# By the first word of a tool's name.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("read", "outline", "list", "summarise"), "read"),
    **dict.fromkeys(("search", "find", "locate"), "search"),
    **dict.fromkeys(("write", "edit", "rewrite"), "edit"),
    **dict.fromkeys(("run", "rerun", "use"), "execute"),
    "delete": "delete",
    "rename": "move",
}
_SHOWN_OTHERWISE = ("finish", "report", "run_checks", "run_command", "state_hypothesis", "list_fixes", "write_fix")
_DATA_BEGINS = ("{", "```json")
_MOST_OUTPUT_CHARACTERS = 4000
_MOST_FILE_CHARACTERS = 500_000


class Transcript:
    def __init__(self, editor: Editor, root: Path) -> None:
        self._editor = editor
        self._root = root
        self._last: type[Update] | None = None
        self._step_title = ""
        self._step_call = ""
        """The id of the tool call that stands for the step under way."""
        self._activity = ""
        self._arriving = ""
        self._streamed = ""
        """What the editor has been sent of this step's replies."""
        self._is_in_reply = False
        self._passes: dict[str, Result] = {}
        self._plan: list[schema.PlanEntry] = []
        self._dollars = 0.0

    def show(self, event: events.Event, changes: Callable[[], Sequence[Change]]) -> None:
        """`changes` gives the work that is up for review."""
        if isinstance(event, events.CommandRan | events.Checked | events.ToolUsed | events.Called):
            self.show_activity("")
        match event:
            case events.StepStarted():
                self.settle("completed")
                self._step_title = f"{event.agent}: {event.doing}"
                if event.agent not in ("You", "Pilot"):
                    self._step_call = self.add_call(self._step_title, "think", "in_progress")
            case events.Called():
                self._called(event)
            case events.Said() if event.agent == "You":
                self.say(plain(f"Heard from you: {event.text}"))
            case events.Said() if not self._streamed.rstrip().endswith(event.text):
                self.say(event.text)
            case events.ToolUsed() if event.name not in _SHOWN_OTHERWISE or event.error:
                title = f"{event.name.replace('_', ' ').capitalize()} {one_line(event.subject)}".strip()
                kind = _KINDS.get(event.name.partition("_")[0], "other")
                self.add_call(title, kind, "failed" if event.error else "completed", plain(event.error))
            case events.CommandRan():
                ending = f"Exit status {event.status}" if event.status else ""
                output = paragraphs(fenced(f"$ {event.command}\n{_short(event.output)}"), ending)
                self.add_call(f"Run {event.command}", "execute", "failed" if event.status else "completed", output)
            case events.Checked():
                self._checked(event.result)
            case events.FixTried():
                text = paragraphs(fenced(_short(event.diff), "diff"), plain(f"{event.outcome}: {event.result}"))
                outcome: Outcome = "completed" if event.outcome in ("cured", "better") else "failed"
                self.add_call(f"Attempt {event.number}: {event.title}", "edit", outcome, text)
            case events.Diff() | events.TaskReview():
                for change in changes():
                    self._diff(change)
            case events.PlanProposed():
                self._show_tasks(event.tasks, active=0)
        self.say(screen(event))

    def say(self, markdown: str) -> None:
        if markdown:
            self._is_in_reply = False
            self._send(schema.AgentMessageChunk(content=_text(self._gap + markdown)))

    def quote_user(self, text: str) -> None:
        gap = "\n\n" if self._last is schema.UserMessageChunk else ""
        self._send(schema.UserMessageChunk(content=_text(gap + text)))

    def stream(self, text: str, part: Part) -> None:
        if part == "reasoning":
            self._send(schema.AgentThoughtChunk(content=_text(text)))
        elif self._is_in_reply:
            self._streamed += text
            self._send(schema.AgentMessageChunk(content=_text(text)))
        else:
            self._arriving += text
            so_far = self._arriving.lstrip()
            # A decision may arrive as JSON, which is shown once it has been understood.
            if not any(so_far[: len(start)] == start[: len(so_far)] for start in _DATA_BEGINS):
                self.say(so_far)
                self._arriving, self._streamed, self._is_in_reply = "", self._streamed + so_far, True

    @property
    def has_plan(self) -> bool:
        return bool(self._plan)

    def show_plan(self, state: State) -> None:
        if not (state.job.rules.converses or state.job.rules.read_only):
            self._show_tasks([*state.begun, *state.plan.tasks] if state.plan else state.tasks, active=state.work.task)

    def show_activity(self, activity: str) -> None:
        """Beside the step's title, for as long as it takes."""
        title = " · ".join(filter(None, [self._step_title, activity]))
        if activity == self._activity:
            return
        self._activity = activity
        if self._step_call:
            self._editor.send(schema.ToolCallProgress(tool_call_id=self._step_call, title=title_of(title or "Done")))
        elif activity:
            self._step_call = self.add_call(title, "think", "in_progress")

    def settle(self, outcome: Outcome) -> None:
        """Ends what is under way."""
        self.show_activity("")
        if self._step_call:
            self.update_call(self._step_call, outcome)
        self._step_call = ""
        self._arriving, self._streamed, self._is_in_reply = "", "", False

    def end_turn(self, outcome: Outcome) -> None:
        self.settle(outcome)
        self._last, self._step_title = None, ""

    def add_call(
        self, title: str, kind: Kind, status: Outcome | Literal["pending", "in_progress"], markdown: str = ""
    ) -> str:
        call = schema.ToolCallStart(tool_call_id=_new_id(), title=title_of(title), kind=kind, status=status)
        call.content = [content_of(markdown)] if markdown else None
        self._send(call)
        return call.tool_call_id

    def update_call(self, call_id: str, outcome: Outcome, markdown: str = "") -> None:
        progress = schema.ToolCallProgress(tool_call_id=call_id, status=outcome)
        progress.content = [content_of(markdown)] if markdown else None
        # It changes an earlier entry, so the message that is being written goes on.
        self._editor.send(progress)

    @property
    def _gap(self) -> str:
        """An editor joins the pieces of a message as they are."""
        return "\n\n" if self._last is schema.AgentMessageChunk else ""

    def _send(self, update: Update) -> None:
        self._last = type(update)
        self._editor.send(update)

    def _called(self, event: events.Called) -> None:
        self._arriving, self._is_in_reply = "", False
        self._dollars += event.spent.cost
        cost = schema.Cost(amount=self._dollars, currency="USD") if self._dollars else None
        if event.window:
            self._editor.send(schema.UsageUpdate(used=event.spent.tokens, size=event.window, cost=cost))

    def _checked(self, result: Result) -> None:
        # A pass is reported again, unchanged, when it did not have to run again.
        if self._passes.pop(result.check, None) != result:
            text = paragraphs(plain(result_line(result)), fenced(_short(result.evidence)))
            self.add_call(
                f"Check: {result.title}", "execute", "completed" if result.status == "passed" else "failed", text
            )
        if result.status == "passed":
            self._passes[result.check] = result

    def _diff(self, change: Change) -> None:
        path, before, after = (
            well_formed(str(self._root / change.path)),
            readable(change.before),
            readable(change.after),
        )
        verb = "Create" if not change.before else "Change" if change.after else "Delete"
        call = schema.ToolCallStart(
            tool_call_id=_new_id(), title=title_of(f"{verb} {change.path}"), kind="edit", status="completed"
        )
        call.locations = [schema.ToolCallLocation(path=path)] if change.after else None
        is_binary = (change.before and before is None) or (change.after and after is None)
        if is_binary or before == after or len(before or "") + len(after or "") > _MOST_FILE_CHARACTERS:
            call.content = [content_of(fenced(clipped(unified([change]), _MOST_FILE_CHARACTERS), "diff"))]
        else:
            call.content = [schema.FileEditToolCallContent(path=path, old_text=before, new_text=after or "")]
        self._send(call)

    def _show_tasks(self, tasks: Sequence[Task], active: int) -> None:
        entries = [
            schema.PlanEntry(
                content=plain(task.title) + " (skipped)" * (task.status == "skipped"),
                priority="medium",
                status="completed" if task.status != "todo" else "in_progress" if task.id == active else "pending",
            )
            for task in tasks
        ]
        if entries != self._plan:
            self._plan = entries
            self._editor.send(schema.AgentPlanUpdate(entries=entries))


def title_of(text: str) -> str:
    return one_line(well_formed(text), 300)


def content_of(markdown: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=_text(markdown))


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=well_formed(text))


def _short(output: str) -> str:
    return clipped(output, _MOST_OUTPUT_CHARACTERS)


def _new_id() -> str:
    return secrets.token_hex(8)
