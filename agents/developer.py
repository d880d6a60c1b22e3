"""The Developer: implements one task, with its tests, in a draft that it can run."""

from collections.abc import Sequence

from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import clipped, counted
from pilot.context.context import Context
from pilot.context.conversation import Fitted
from pilot.engine.steps import Next
from pilot.files.hunks import unified
from pilot.schema.state import Account, FileNote, State
from pilot.tools import app, edit, git, read, run
from pilot.tools.ask import WAYS_OUT
from pilot.tools.draft import Draft
from pilot.tools.loop import MOST_TURNS, work
from pilot.tools.mcp import mcp_tools
from pilot.tools.sweep import flaws_to_mend, has_pages, pages_cut_off, swept
from pilot.tools.tool import Tool, ToolContext, tool
from pilot.tools.verification import checks_due, failures, verify

from .own_files import KEPT_BY_PILOT
from .prompt_parts import evidence, is_worth_reading, project_for, team_prompt
from .rework import as_rework
from .small.strategy import SMALL, unless_small

_MOST_FAILED_RUNS = 5
_EVIDENCE_CHARACTERS = 27_000


@tool
def finish(
    agent: ToolContext,
    summary: str,
    files: tuple[FileNote, ...],
    how_to_try: str,
    decisions: tuple[str, ...] = (),
    sign_in: str = "",
    reply: str = "",
) -> str:
    """For the Developer: run the checks, and if they pass, end your work and explain it to the user."""
    if agent.refused_in_turn:
        raise Refused("An earlier call in this reply failed, or brought new rules. Deal with that, then finish.")
    earlier = agent.state.work.account.files
    notes = {note.path: note for note in (*earlier, *files)}
    account = Account(summary=summary, files=tuple(notes.values()), how_to_try=how_to_try, reply=reply)
    state = _resting_on(decisions, agent.state)
    agent.state = state.but(sign_in=sign_in.strip() or state.sign_in).working(account=account)
    if to_mend := _what_is_to_mend(agent):
        return to_mend
    agent.done = True
    return "Done."


def _resting_on(topics: Sequence[str], state: State) -> State:
    named = state.task.but(decisions=(*state.task.decisions, *topics))
    return state.with_task(named.but(decisions=[each.topic for each in state.decisions if named.rests_on(each.topic)]))


def _what_is_to_mend(agent: ToolContext) -> str:
    """Nothing also where others must take over: the Debugger, the Task Reviewer with a dispute, or the user."""
    has_given_up = (
        agent.is_last_turn or agent.draft.tree in agent.failed_on or len(agent.failed_on) >= _MOST_FAILED_RUNS
    )
    if has_given_up or agent.state.work.disputes:
        return ""
    results = verify(agent.state, agent.context, on=agent.draft)
    if any(each.remedy for each in failures(results)):
        return ""
    if failures(results):
        agent.failed_on.append(agent.draft.tree)
        return render("developer/unfinished", results=evidence(results).within(_EVIDENCE_CHARACTERS))
    was_told = agent.state.work.sweep.tree == agent.draft.tree
    agent.state = swept(agent.state, agent.context, agent.draft)
    agent.state, flaws = flaws_to_mend(agent.state, most_tellings=1 if was_told else 2)
    if not flaws:
        return ""
    pages = pages_cut_off(agent.state, agent.context, flaws)
    agent.pictures = [page.image for page in pages]
    return render("developer/flawed", flaws=flaws, pages=pages)


WRITING: tuple[Tool, ...] = (
    read.read_file,
    read.search,
    read.list_files,
    git.read_git,
    edit.write_file,
    edit.edit_file,
    edit.delete_file,
    edit.rename_file,
    run.run_checks,
    run.run_command,
    app.use_app,
    run.ask_for_secret,
    *WAYS_OUT,
)
TOOLS = (*WRITING, run.dispute_check, finish)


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
    touched += [each.path for each in context.files.unapproved(state.work) if each.path not in KEPT_BY_PILOT]
    shown = as_rework(state, context, draft.tree) or {"project": project_for(state, context, draft, touched)}
    left_out = [each for each in context.files.loaded(state.work.left_out) if is_worth_reading(each)]
    asking = team_prompt(
        "developer/task",
        state,
        **shown,
        turns=MOST_TURNS,
        checks=[check for check in checks_due(state) if check.task in (task.id, None) and check.how.kind != "tests"],
        lessons=context.memory.lessons(),
        failed_before=failed_before,
        left_out=Fitted(lambda budget: clipped(unified(left_out), budget // 2)),
        failing=evidence([] if left_out else failures(state.work.results)),
        has_pages=has_pages(state, [*draft.hashes(), *task.files]),
    )
    agent = ToolContext(context, state, draft)
    words = work(context.converse(asking), (*TOOLS, *mcp_tools(context)), agent, listens=True)
    if words is None:
        return agent.state.working(notes=(*state.work.notes, "The Developer ran out of turns before it finished."))
    return agent.state if agent.done else agent.state.working(account=state.work.account.but(summary=words.strip()))
