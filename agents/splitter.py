"""Turns what the human says into single requests, and a vague complaint into a precise report."""

from typing import Literal

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import counted, one_line
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.events import RequestsSplit
from pilot.schema.questions import choose, numbered
from pilot.schema.state import State, Unclear, UserRequest

from .prompt_parts import prompt
from .routine.agenda import onward, to_debugger
from .small.strategy import SMALL, unless_small
from .spec_writer import MOST_QUESTIONS, Questions


class Single(Data):
    text: str
    kind: Literal["bug", "change", "feature", "question"]
    replans: bool


class Singles(Data):
    """The separate requests in a message."""

    requests: tuple[Single, ...]

    def check(self) -> None:
        if not self.requests or not all(each.text.strip() for each in self.requests):
            raise Refused("List at least one request, each with its text.")


def split(state: State, context: Context) -> Next:
    requests = _requests(state, context)
    context.emit(RequestsSplit(requests=tuple(requests)))
    question = choose("Is that what you meant?", approve="Yes, go ahead", cancel="No, forget it", stop="Stop for now")
    answer = context.ask(question, about=str(requests), routine=True)
    if answer.text:
        return Next("split", state.but(amendments=(*state.amendments, answer.text)), "corrected")
    kept = requests if answer.choice == "approve" else []
    if kept and state.work.task:
        state = _taken_in(state, context, kept[0].text)
    return onward(state.but(requests=(*state.requests, *kept), amendments=()), counted(len(kept), "request"))


@unless_small(SMALL.requests)
def _requests(state: State, context: Context) -> list[UserRequest]:
    singles = context.converse(prompt("splitter/split", state)).decide(Singles, Singles.check).requests
    numbered_singles = enumerate(singles, state.next_request_id)
    return [UserRequest(id=number, task=state.work.task, **dict(each)) for number, each in numbered_singles]


@unless_small(SMALL.take_in)
def _taken_in(state: State, _context: Context, _words: str) -> State:
    """The Developer reads the user's words for itself."""
    return state


@unless_small(SMALL.questions)
def _what_was_seen(state: State, context: Context) -> tuple[Unclear, ...]:
    asking = prompt("splitter/interview", state, most=MOST_QUESTIONS)
    return context.converse(asking).decide(Questions, Questions.check).questions


def interview(state: State, context: Context) -> Next:
    """About the complaint in `work.report`; without one, about a try of the app that has just ended."""
    complaint = state.work.report
    seen: list[str] = []
    as_expected = not complaint
    # Nobody has seen anything in an unattended run, and a recommended answer would be made up.
    for unclear in () if context.assumes_yes else _what_was_seen(state, context):
        question = numbered(unclear.question, (*unclear.options, "I did not try that"))
        answer = context.ask(question)
        if answer.choice != question.options[-1].id:
            seen.append(f"{unclear.question} {answer.spoken(question)}")
            as_expected &= answer.choice == "1"
    if as_expected:
        return Next("approve_task", state, "nothing wrong")
    report = "\n".join(filter(None, [complaint, *seen]))
    if not complaint:
        request = UserRequest(id=state.next_request_id, kind="bug", text=report, task=state.work.task, status="active")
        state = state.but(requests=(*state.requests, request))
    return to_debugger(state, report, one_line(report))
