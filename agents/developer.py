"""The Developer: implements one task, with its tests, in a draft that it can run."""

from pilot.base.errors import Refused
from pilot.base.text import counted
from pilot.context import Context
from pilot.engine.steps import Next
from pilot.schema.state import Account, FileNote, State
from pilot.tools import edit, read, run
from pilot.tools.briefing import briefing
from pilot.tools.draft import Draft
from pilot.tools.loop import work
from pilot.tools.tool import Tool, ToolContext
from pilot.tools.verification import checks_due

from .prompt_parts import prompt
from .routine.own_files import KEPT_BY_PILOT
from .small.samples import first_sample


class Finish(Tool):
    """End your work, and explain it to the user who will review it."""

    summary: str
    files: tuple[FileNote, ...]
    how_to_try: str
    reply: str = ""

    @property
    def subject(self) -> str:
        return ""

    def use(self, bench: ToolContext) -> str:
        if bench.refused_in_turn:
            raise Refused("An earlier call in this reply failed. Deal with that, then finish.")
        earlier = bench.state.work.account.files
        notes = {note.path: note for note in (*earlier, *self.files)}
        account = Account(
            summary=self.summary, files=tuple(notes.values()), how_to_try=self.how_to_try, reply=self.reply
        )
        bench.state, bench.done = bench.state.working(account=account), True
        return "Done."


WRITING: tuple[type[Tool], ...] = (
    read.ReadFile,
    read.Search,
    read.ListFiles,
    edit.WriteFile,
    edit.EditFile,
    edit.DeleteFile,
    edit.RenameFile,
    run.RunChecks,
    run.RunCommand,
    run.AskForSecret,
)


def develop(state: State, context: Context) -> Next:
    draft = Draft(context, context.files.loaded(state.work.proposal))
    state = (implement if context.profile.tools else first_sample)(state, context, draft)
    changes = draft.lift()
    state = state.working(proposal=context.files.stored(changes), feedback=(), repairing=False, reviewed=False)
    return Next("review_hunks" if changes else "check", state, counted(len(changes), "file"))


def implement(state: State, context: Context, draft: Draft, *, failed_before: str = "") -> State:
    task = state.task
    touched = [each.path for each in state.work.proposal]
    touched += [each.path for each in context.files.pending() if each.path not in KEPT_BY_PILOT]
    query = "\n".join([task.title, task.details, *state.work.feedback])
    asking = prompt(
        "developer/task",
        state,
        project=briefing(context, draft, query, [*touched, *task.files, *["README.md"] * bool(state.description)]),
        checks=[check for check in checks_due(state) if check.task in (task.id, None) and check.how.kind != "tests"],
        lessons=context.memory.lessons(),
        failed_before=failed_before,
    )
    bench = ToolContext(context, state, draft)
    words = work(context.converse(asking), (*WRITING, run.DisputeCheck, Finish), bench)
    if words is None:
        return bench.state.working(notes=(*state.work.notes, "The Developer ran out of turns before it finished."))
    return bench.state if bench.done else bench.state.working(account=state.work.account.but(summary=words.strip()))
