"""The Spec Writer: asks what is unclear, or points out the requirements and writes examples that can be run."""

from collections.abc import Sequence

from pilot.base.text import counted
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.spec import SpecChange, Unclear
from pilot.schema.state import State
from pilot.tools.ask import Questions
from pilot.tools.decisions import decide
from pilot.tools.draft import Draft
from pilot.tools.remember import requests_heard
from pilot.tools.tool import ToolContext

from .prompt_parts import LOOKING, project_for, team_prompt
from .small.strategy import SMALL, unless_small
from .spec_changes import Written, spec_change


@unless_small(SMALL.clarify)
def clarify(state: State, context: Context) -> Next:
    """A clear request is specified in this same call."""
    if messages := requests_heard(state, context):
        state = state.with_words(*messages).but(wish="\n\n".join([state.wish, *messages]))
    reply = _reply(state, context, "spec_writer/clarify", (Questions, Written))
    return to_answers(state, reply.questions) if isinstance(reply, Questions) else proposed(state, reply)


def write_spec(state: State, context: Context) -> Next:
    state = state.but(amendments=(*state.amendments, *requests_heard(state, context)))
    state = state.with_words(*(each for each in state.amendments if each not in state.words))
    return proposed(state, written(state, context))


def to_answers(state: State, questions: tuple[Unclear, ...]) -> Next:
    return Next(
        "answer" if questions else "write_spec", state.but(unclear=questions), counted(len(questions), "question")
    )


def proposed(state: State, change: SpecChange) -> Next:
    title = f"{counted(len(change.spec.requirements), 'requirement')}, {counted(len(change.checks), 'example')}"
    # A later change is confirmed once, together with the tasks that follow from it.
    is_first = state.job.rules.founds and not state.spec.requirements
    return Next("approve_spec" if is_first else "plan", state.but(spec_change=change), title)


@unless_small(SMALL.spec)
def written(state: State, context: Context) -> SpecChange:
    reply = _reply(state, context, "spec_writer/spec", (Written,))
    assert isinstance(reply, SpecChange)
    return reply


def _reply(
    state: State, context: Context, template: str, kinds: Sequence[type[Questions | Written]]
) -> Questions | SpecChange:
    def read(reply: Questions | Written) -> Questions | SpecChange:
        if isinstance(reply, Written):
            return spec_change(reply, state, context.files.tree)
        reply.check()
        return reply

    agent, draft = ToolContext(context, state, Draft(context)), state.with_spec_change()
    asking = team_prompt(template, draft, project_for(state, context, agent.draft), is_draft=bool(state.spec_change))
    return read(decide(context.converse(asking), agent, kinds, read, LOOKING))
