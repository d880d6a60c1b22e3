"""Every agent's two ways out: a question for the user, and saying that it is blocked."""

from functools import partial

from pilot.base.errors import Refused
from pilot.schema.questions import choose, numbered
from pilot.schema.spec import Answered, Unclear
from pilot.schema.state import State
from pilot.tools.decisions import Outcome
from pilot.tools.protected_tests import ALLOW, allowing, permission, reminder
from pilot.tools.tool import ToolContext, tool

MOST_QUESTIONS = 3


class Questions(Outcome):
    """Ask the user up to three multiple-choice questions, each with the option that you recommend first."""

    tool_name = "ask_user"
    questions: tuple[Unclear, ...]

    def check(self) -> None:
        if len(self.questions) > MOST_QUESTIONS:
            raise Refused(f"Ask at most {MOST_QUESTIONS} questions: those whose answers matter most.")
        if not all(2 <= len(each.options) <= 5 for each in self.questions):
            raise Refused("Give each question two to five options.")


@tool
def ask_user(agent: ToolContext, questions: tuple[Unclear, ...]) -> str:
    """Ask the user up to three multiple-choice questions, each with the option that you recommend first."""
    Questions(questions=questions).check()
    lines = []
    for unclear in questions:
        question = numbered(f"The {agent.context.agent} asks: {unclear.question}", unclear.options)
        answer = agent.context.ask(question, routine=True)
        answered = Answered(question=unclear.question, answer=answer.spoken(question))
        agent.settle(partial(State.with_answer, answered=answered))
        lines.append(f"{answered.question} → {answered.answer}{'' if answer.by == 'human' else ' (by default)'}")
    return "\n".join(lines) or "You asked nothing."


@tool
def say_blocked(agent: ToolContext, why: str) -> str:
    """Stop, and tell the user what keeps you from doing your job honestly and what would end that."""
    text, protected = f"The {agent.context.agent} is blocked: {why}", agent.state.work.protected_tests
    question = choose(
        text + reminder(agent.state),
        retry="I have dealt with it; try again",
        allow=ALLOW if protected else "",
        stop="Stop for now",
    )
    answer = agent.context.ask(question.but(stuck=True))
    if answer.choice == "allow":
        agent.settle(partial(allowing, paths=protected))
        return permission(protected)
    if not answer.text:
        return "The user asks you to try again."
    agent.settle(partial(State.with_answer, answered=Answered(question=text, answer=answer.text)))
    return f"The user says: {answer.text}"


WAYS_OUT = (ask_user, say_blocked)
