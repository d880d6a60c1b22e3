"""Turns what the human says into single requests, and a vague complaint into a precise report."""

from typing import Literal

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import counted, one_line
from pilot.context import Context
from pilot.engine.steps import Next
from pilot.schema.events import RequestsSplit
from pilot.schema.questions import choose, numbered
from pilot.schema.state import State, UserRequest

from .prompt_parts import prompt
from .routine.agenda import onward, to_debugger
from .small.spec import with_examples_from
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
    if context.profile.plans:
        singles = context.converse(prompt("splitter/split", state)).decide(Singles, Singles.check).requests
    else:
        words = " ".join([state.wish, *state.amendments])
        singles = (Single(text=words, kind="bug" if state.work.stuck else "change", replans=not state.work.task),)
    first = max((each.id for each in state.requests), default=0) + 1
    requests = [
        UserRequest(id=number, task=state.work.task, **dict(each)) for number, each in enumerate(singles, first)
    ]
    context.emit(RequestsSplit(requests=tuple(requests)))
    question = choose("Is that what you meant?", approve="Yes, go ahead", cancel="No, forget it", stop="Stop for now")
    answer = context.ask(question, about=str(requests), routine=True)
    if answer.text:
        return Next("split", state.but(amendments=(*state.amendments, answer.text)), "corrected")
    kept = requests if answer.choice == "approve" else []
    if kept and state.work.task and not context.profile.plans:
        state = with_examples_from(kept[0].text, state, context)
    return onward(state.but(requests=(*state.requests, *kept), amendments=()), counted(len(kept), "request"))


def interview(state: State, context: Context) -> Next:
    """About the complaint in `work.report`; without one, about a try of the app that has just ended."""
    complaint = state.work.report
    seen: list[str] = []
    as_expected = not complaint
    # Nobody has seen anything in an unattended run, and a recommended answer would be made up.
    if context.profile.plans and not context.session.assume_yes:
        asking = prompt("splitter/interview", state, most=MOST_QUESTIONS)
        for unclear in context.converse(asking).decide(Questions, Questions.check).questions:
            question = numbered(unclear.question, (*unclear.options, "I did not try that"))
            answer = context.ask(question)
            if answer.choice != question.options[-1].id:
                seen.append(f"{unclear.question} {answer.spoken(question)}")
                as_expected &= answer.choice == "1"
    if as_expected:
        return Next("approve_task", state, "nothing wrong")
    report = "\n".join(filter(None, [complaint, *seen]))
    if not complaint:
        number = max((each.id for each in state.requests), default=0) + 1
        request = UserRequest(id=number, kind="bug", text=report, task=state.work.task, status="active")
        state = state.but(requests=(*state.requests, request))
    return to_debugger(state, report, one_line(report))
