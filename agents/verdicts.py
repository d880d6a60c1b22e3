"""Verdicts on hunks and on tasks, whoever gives them. `pilot why` finds a line's reason through these."""

from pilot.base.text import clipped
from pilot.files.hunks import Hunk
from pilot.schema.state import Verdict
from pilot.tools.decisions import Outcome


def verdict_on(hunk: Hunk, verdict: str, reason: str, by: str) -> Verdict:
    fields = {"path": hunk.path, "header": hunk.header, "text": clipped(hunk.text, 20_000)}
    return Verdict.model_validate({**fields, "verdict": verdict, "reason": reason, "by": by})


class Assessment(Outcome):
    """For the Task Reviewer: whether the change does its task."""

    tool_name = "assess_task"
    assessment: str
    objections: tuple[str, ...]
    does_task: bool = False
    grounds: str = ""
    commit_message: str = ""
