"""The Developer: implements one task, with its tests, in a draft that it can run."""

from pilot.base.errors import Refused
from pilot.base.text import counted
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.state import Account, FileNote, State
from pilot.tools import edit, read, run
from pilot.tools.briefing import briefing
from pilot.tools.draft import Draft
from pilot.tools.loop import work
from pilot.tools.tool import Tool, ToolContext, tool
from pilot.tools.verification import checks_due

from .own_files import KEPT_BY_PILOT
from .prompt_parts import prompt
from .small.strategy import SMALL, unless_small


@tool
def finish(agent: ToolContext, summary: str, files: tuple[FileNote, ...], how_to_try: str, reply: str = "") -> str:
    """End your work, and explain it to the user who will review it."""
    if agent.refused_in_turn:
        raise Refused("An earlier call in this reply failed. Deal with that, then finish.")
    earlier = agent.state.work.account.files
    notes = {note.path: note for note in (*earlier, *files)}
    account = Account(summary=summary, files=tuple(notes.values()), how_to_try=how_to_try, reply=reply)
    agent.state, agent.done = agent.state.working(account=account), True
    return "Done."


WRITING: tuple[Tool, ...] = (
    read.read_file,
    read.search,
    read.list_files,
    edit.write_file,
    edit.edit_file,
    edit.delete_file,
    edit.rename_file,
    run.run_checks,
    run.run_command,
    run.ask_for_secret,
)


def develop(state: State, context: Context) -> Next:
    draft = Draft(context, context.files.loaded(state.work.proposal))
    state = implement(state, context, draft)
    changes = draft.changes
    state = state.working(proposal=context.files.stored(changes), feedback=(), repairing=False, reviewed=False)
    return Next("review_hunks" if changes else "check", state, counted(len(changes), "file"))


@unless_small(SMALL.implement)
def implement(state: State, context: Context, draft: Draft, failed_before: str = "") -> State:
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
    agent = ToolContext(context, state, draft)
    words = work(context.converse(asking), (*WRITING, run.dispute_check, finish), agent, listens=True)
    if words is None:
        return agent.state.working(notes=(*state.work.notes, "The Developer ran out of turns before it finished."))
    return agent.state if agent.done else agent.state.working(account=state.work.account.but(summary=words.strip()))
