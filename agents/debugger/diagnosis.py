"""Decides what to try next: a stored alternative, a new list of them, or nothing more."""

from collections.abc import Sequence

from pilot.base.text import counted, one_line
from pilot.checks.results.failures import signature
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.state import Debugging, Fix, State
from pilot.tools.draft import Draft

from ..errors import OutOfIdeas
from ..evidence import in_brief, suspects
from ..feedback import heard_first
from ..human.stuck import pick_fix
from ..small.strategy import SMALL, unless_small
from .case import DebugContext, most_attempts
from .cycle import investigate
from .web import search_if_due

_WORSE_IN_A_ROW = 3
_DUPLICATES_IN_A_LOOP = 2
_FIXES_BEFORE_AFRESH = 2
_AFRESH = "Write the task afresh"


def diagnose(state: State, context: Context) -> Next:
    case = _opened(state, context)
    try:
        fixes = context.memory.fixes(case.debugging.episode)
        _require_attempts_left(case)
        chosen = _next_fix(case, fixes)
    except OutOfIdeas as reason:
        return out_of_ideas(case.state, str(reason))
    if isinstance(chosen, Next):
        return chosen
    case.update(picked=chosen.id, hypothesis=case.debugging.hypothesis or chosen.hypothesis)
    return Next("try_fix", case.state, one_line(case.debugging.hypothesis) or chosen.title)


@unless_small(SMALL.next_fix)
def _next_fix(case: DebugContext, fixes: Sequence[Fix]) -> Fix | Next:
    state, context, episode = case.state, case.context, case.debugging.episode
    search_if_due(case, fixes)
    is_new_code = state.task.kind == "build" and not state.work.report and not state.work.reviewed
    if is_new_code and case.debugging.tried >= _FIXES_BEFORE_AFRESH and not _untried(fixes):
        context.memory.add_fixes(episode, [Fix(kind="sample", title=_AFRESH)])
    went_back = case.debugging.retreats > 0
    if went_back or not _untried(context.memory.fixes(episode)):
        investigate(case)
        if case.state.work.disputes or not case.state.work.checked:
            return Next("check", case.state)
        if not case.debugging.hypothesis:
            return Next("diagnose", case.state, "discarded the hypothesis")
    if context.settings.review == "hunks":
        return pick_fix(case.state, context, routine=True)
    return _untried(context.memory.fixes(episode))[0]


def out_of_ideas(state: State, why: str) -> Next:
    if splitting := heard_first(state):
        return splitting
    return Next("backtrack" if state.job.rules.takes_requests else "stuck", state.working(stuck=why), why)


def _opened(state: State, context: Context) -> DebugContext:
    """A failure of another kind needs a diagnosis of its own, but gets no new budget."""
    failure = signature(state.work.results) or state.work.report
    debugging = state.work.debugging or Debugging(episode=context.step, began_with=in_brief(state, Draft(context)))
    case = DebugContext(context, state.working(debugging=debugging), Draft(context))
    if debugging.signature != failure:
        case.drop_untried("The failure has changed.")
        case.update(signature=failure, hypothesis="", picked=None, recent=(), suspects=suspects(state, context))
    return case


def _require_attempts_left(case: DebugContext) -> None:
    tried = case.debugging.tried
    if tried >= most_attempts(case.context):
        raise OutOfIdeas(f"{counted(tried, 'attempt')} did not make the checks pass.")
    outcomes = case.debugging.outcomes[-tried:] if tried else ()
    if outcomes[-_WORSE_IN_A_ROW:].count("worse") == _WORSE_IN_A_ROW:
        raise OutOfIdeas(f"{_WORSE_IN_A_ROW} fixes in a row made things worse.")
    if outcomes.count("duplicate") >= _DUPLICATES_IN_A_LOOP:
        raise OutOfIdeas("The Debugger is going round in a loop: it keeps writing fixes that it has tried.")


def _untried(fixes: Sequence[Fix]) -> list[Fix]:
    return [fix for fix in fixes if fix.outcome == "untried"]
