"""`pilot bisect`: each run as it ends, then the step at fault."""

from collections.abc import Sequence
from pathlib import Path

from pilot.base.errors import PilotError, UsageError
from pilot.base.text import clipped
from pilot.cli.invocation import Invocation
from pilot.cli.screens.trace import breakage_screen, probe_line
from pilot.files.disk import read_file
from pilot.files.file import File
from pilot.files.hunks import unified
from pilot.schema.events import Note
from pilot.store.tables import Step
from pilot.timeline.bisection import bisect, files_of, versions
from pilot.timeline.scratch import Scratch
from pilot.timeline.targets import resolve
from pilot.timeline.views.step import details
from pilot.timeline.views.why import drafted_in

_NOT_FOUND = 127
_OUTPUT_CHARACTERS = 1500


def find_breakage(call: Invocation, check: str, keep: Sequence[str], since: str | None) -> int:
    kept = {path: _plain_file(call.root, path) for path in keep}
    outputs: dict[str, str] = {}
    with call.reading() as project:
        scratch = Scratch(project, call.settings(project.root), kept)
        record, head = project.record, project.record.history.head
        steps = versions(record.history, resolve(record.history, since) if since else None)
        stack = record.content.state(head.state).stack
        if scratch.copies.shell.sandbox.kind != "bubblewrap":
            call.frontend.show(Note(text=scratch.copies.describe(), warning=True))

        def passes(step: Step) -> bool:
            outcome = scratch.run(check, files_of(step), stack)
            output = outputs[files_of(step)] = clipped(outcome.output.strip(), _OUTPUT_CHARACTERS)
            probe = {"type": "probe", "step": step.id, "passed": outcome.ok, "status": outcome.status}
            call.report(probe, lambda: probe_line(step, outcome))
            if outcome.status == _NOT_FOUND and step is steps[-1]:
                raise UsageError(
                    f"The check cannot run: {output}. For a script that is not on record, add --keep FILE."
                )
            return outcome.ok

        good, bad = bisect(steps, passes)
        if bad is None:
            raise PilotError(
                f"The check passes on the files of step {head.id}, the last on record. If it fails in the project, "
                "look to edits made since, ignored files or the app's data."
            )
        if good is None:
            raise PilotError(
                "The check passes at no step, so none broke it. If it needs a file that came later, such as a new "
                f"test, add --keep FILE. At step {head.id} it says:\n{outputs[files_of(bad)] or '(nothing)'}"
            )
        culprit, author = details(record, bad), drafted_in(record, bad)
        diff = unified(record.content.changes(files_of(good), files_of(bad)))
    output, author_step = outputs[files_of(bad)], author and author.id
    found = {"step": bad.id, "name": bad.name, "task": culprit.task, "author_step": author_step, "good": bad.parent_id}
    call.report(
        {"type": "bisected", **found, "verdicts": culprit.verdicts, "diff": diff, "output": output},
        lambda: breakage_screen(culprit, author, diff, output, lambda words: call.pilot(words, call.root)),
    )
    return 0


def _plain_file(root: Path, path: str) -> File:
    file = read_file(root / path)
    if file is None or file.mode == "link":
        raise UsageError(f"--keep names {path}, which is not a plain file.")
    return file
