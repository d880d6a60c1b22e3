"""`pilot test`: sweeps and tests the app as it stands, and offers to mend what is found."""

from pilot.base.text import counted
from pilot.context.context import Context
from pilot.engine.steps import End, Next
from pilot.schema.events import Finished
from pilot.schema.plan import Task
from pilot.schema.questions import choose
from pilot.schema.state import State
from pilot.tools.draft import Draft
from pilot.tools.sweep import swept

from .human.suggestions import taken_up
from .routine.checks import ended_badly
from .tester import tested


def inspect_app(state: State, context: Context) -> Next | End:
    if context.profile.name == "small":
        return ended_badly(state, "The Tester needs a model that can use tools. Name a larger one with --model.")
    # In an app that has a description, the text only says what to look at, and must not outlast the job.
    state = swept(state if state.description else state.with_words(state.job.text), context, Draft(context))
    context.show_pages("The app's pages", state.work.sweep.pages)
    state, findings = tested(state, context)
    flaws = state.work.sweep.flaws
    if findings is None:
        return ended_badly(state, state.work.tested)
    if not findings and not flaws:
        if state.job.commits and (wish := taken_up(state, context)):
            return Next("split", wish, "no faults")
        context.emit(Finished(summary="No fault was found.", total=context.models.spent()))
        return End(state, "no faults")
    found = counted(len(findings) + len(flaws), "fault")
    question = choose(f"Mend the {found}?", takes_text=False, mend="Mend them, and keep the checks", leave="Leave them")
    if not state.job.commits or context.ask(question, routine=True).choice == "leave":
        context.emit(Finished(ok=False, summary=f"{found} found.", total=context.models.spent()))
        return ended_badly(state, f"Testing found {found}. No file was changed.")
    task = Task(
        id=state.next_task_id,
        title=f"Mend {found} found by testing",
        details="\n".join(f"- {flaw.line}" for flaw in flaws),
    )
    checks = (*state.checks, *(each.but(task=task.id) for each in findings))
    return Next("start_task", state.but(tasks=(task,), checks=checks), found)
