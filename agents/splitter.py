"""Turns what the human says into single requests, and a vague complaint into a precise report."""

from collections.abc import Sequence

from pilot.base.errors import Refused
from pilot.base.text import counted, one_line
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.events import RequestsSplit
from pilot.schema.questions import choose, numbered
from pilot.schema.spec import SpecChange, Unclear
from pilot.schema.state import State, UserRequest
from pilot.tools.ask import MOST_QUESTIONS, Questions
from pilot.tools.decisions import Outcome, decide
from pilot.tools.draft import Draft
from pilot.tools.remember import remembered, requests_heard
from pilot.tools.tool import ToolContext

from .guide import say_answer
from .prompt_parts import LOOKING, project_for, prompt, team_prompt
from .routine.agenda import onward, taken_together, to_debugger
from .small.strategy import SMALL, unless_small
from .spec_changes import Single, Written, spec_change
from .spec_writer import proposed, to_answers
from .words import is_one_sentence, latest, pointed_at, spans_of, text_of

_CONFIRMATION = choose("Is that what you meant?", approve="Yes, go ahead", cancel="No, forget it", stop="Stop for now")


class Singles(Outcome):
    """For the Spec Writer: the separate requests in a message, when none of them changes the spec."""

    tool_name = "sort_requests"
    requests: tuple[Single, ...]


def split(state: State, context: Context) -> Next:
    """Between tasks, the same call may already specify the requests, or ask about them."""
    if state.work.heard:
        return _split_heard(state, context)
    wishes = [state.wish if state.amendments else remembered(state.wish, state, context)]
    if not (state := state.but(wish="\n\n".join(filter(None, [*wishes, *requests_heard(state, context)])))).wish:
        return onward(state, "only a rule")
    with_words = state.with_words(state.wish)
    requests, reply = _sorted(with_words, context)
    is_plain = len(requests) == 1 and is_one_sentence(state.wish) and not state.amendments
    if not (is_plain and context.may_spare(_CONFIRMATION, about=str(requests))):
        context.emit(RequestsSplit(requests=tuple(requests)))
        verdict = context.ask(_CONFIRMATION, about=str(requests), routine=True)
        if verdict.text:
            return Next("split", state.but(amendments=(*state.amendments, verdict.text)), "corrected")
        if verdict.choice != "approve":
            return onward(state.but(amendments=()), "forgotten")
    state = _with_requests(with_words.with_words(*state.amendments).but(amendments=()), requests, context)
    if reply is None:
        state = _taken_in(state, context, requests[0].text) if state.work.task else state
        return onward(state, counted(len(requests), "request"))
    state = taken_together(state, [each for each in requests if each.changes_spec])
    return proposed(state, reply) if isinstance(reply, SpecChange) else to_answers(state, reply)


def _split_heard(state: State, context: Context) -> Next:
    """What an agent has acted on is past confirming. Newer messages wait, or they too would count as acted on."""
    state = state.with_words(state.wish)
    requests, _ = _sorted(state, context)
    context.emit(RequestsSplit(requests=tuple(requests)))
    state, requests = _as_heard(state, requests)
    return onward(_with_requests(state, requests, context), counted(len(requests), "request"))


def _with_requests(state: State, requests: Sequence[UserRequest], context: Context) -> State:
    settled = [_answered(each, state, context) if each.kind == "question" else each for each in requests]
    return state.but(requests=(*state.requests, *settled))


def _as_heard(state: State, requests: Sequence[UserRequest]) -> tuple[State, list[UserRequest]]:
    """The agent has dealt with what bears on its task. Features are still to come, and the spec has to follow."""
    work = state.work
    has_replied = all(each.answer for each in work.heard)
    messages, taken_on = {each.question for each in work.heard}, ("bug", "change")
    asked = [*(text for text in work.asked if text not in messages), *(r.text for r in requests if r.kind in taken_on)]

    def settled(request: UserRequest) -> UserRequest:
        is_done = has_replied if request.kind == "question" else not request.changes_spec
        return request.but(was_heard=request.kind in taken_on, status="handled" if is_done else "open")

    return state.working(heard=(), asked=asked, checked=""), list(map(settled, requests))


def _answered(question: UserRequest, state: State, context: Context) -> UserRequest:
    """At once, since the answer may change what the user wants of the rest."""
    if question.status == "open":
        say_answer(state.but(wish=question.text), context)
    return question.but(status="handled")


@unless_small(SMALL.requests)
def _sorted(state: State, context: Context) -> tuple[list[UserRequest], SpecChange | tuple[Unclear, ...] | None]:
    def read(reply: Singles | Written | Questions) -> tuple[list[UserRequest], SpecChange | tuple[Unclear, ...] | None]:
        whole = [Single(sentences=spans_of(latest(state)), kind="feature")]
        if isinstance(reply, Singles):
            return _requests(reply.requests, state), None
        if isinstance(reply, Written):
            requests = _specified(_requests(reply.requests or whole, state))
            return requests, spec_change(reply, state, context.files.tree)
        reply.check()
        return _requests(whole, state), reply.questions

    agent = ToolContext(context, state, Draft(context))
    project = project_for(state, context, agent.draft)
    asking = team_prompt("splitter/split", state, project, said=spans_of(latest(state)), is_draft=False)
    kinds: list[type[Singles | Written | Questions]] = [Singles] if state.work.task else [Questions, Written, Singles]
    return read(decide(context.converse(asking), agent, kinds, read, LOOKING))


def _requests(singles: Sequence[Single], state: State) -> list[UserRequest]:
    requests = []
    for number, each in enumerate(singles, state.next_request_id):
        sentences = pointed_at(each.sentences, state)
        text = " ".join(filter(None, [text_of(sentences, state), each.text.strip()]))
        fields = {"kind": each.kind, "replans": each.replans, "task": state.work.task}
        requests.append(UserRequest.model_validate({"id": number, "text": text, "sentences": sentences, **fields}))
    if not requests or not all(each.text for each in requests):
        raise Refused("List at least one request, each with its sentences.")
    return requests


def _specified(requests: list[UserRequest]) -> list[UserRequest]:
    """A spec was written for some of these. Left open, they would be built a second time."""
    if any(each.changes_spec for each in requests):
        return requests
    return [each if each.kind == "question" else each.but(kind="change", replans=True) for each in requests]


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
