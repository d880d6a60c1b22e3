"""Answers a question about the project, citing only places that exist."""

from pilot.base.text import clipped, one_line
from pilot.context.context import Context
from pilot.context.conversation import Conversation, Fitted
from pilot.engine.steps import End, Next
from pilot.schema.state import State
from pilot.tools import git, read
from pilot.tools.briefing import briefing
from pilot.tools.draft import Draft
from pilot.tools.loop import work
from pilot.tools.tool import ToolContext, tool

from .citations import invented_places, without_invented
from .prompt_parts import prompt
from .routine.agenda import onward
from .small.strategy import SMALL, unless_small


@tool
def read_file(agent: ToolContext, path: str, first_line: int = 1, last_line: int = 0) -> str:
    """Read a file, or a range of its lines, with line numbers."""
    heading, _, text = read.read_file.use(agent, path, first_line, last_line).partition("\n")
    return f"{heading}\n{numbered(text, max(first_line, 1))}"


@tool
def summarise_file(agent: ToolContext, path: str) -> str:
    """Get a few sentences on what a long file does, without reading it."""
    context = agent.context
    path, text = read.source_of(agent.draft, path)

    def summarise() -> str:
        asking = prompt("guide/summary", agent.state, text=Fitted(lambda budget: clipped(text, budget)))
        asking = asking.with_system("summarising").without_attachments()
        return context.converse(asking).until(lambda message: message.text)

    return context.memory.summary(agent.draft.hashes()[path], summarise)


_TOOLS = (read_file, read.search, read.list_files, read.outline, read.find_definition, git.read_git, summarise_file)


def answer_question(state: State, context: Context) -> Next | End:
    say_answer(state, context)
    return End(state) if state.job.rules.read_only else onward(state, one_line(state.wish))


def say_answer(state: State, context: Context) -> None:
    """To the question in `state.wish`."""
    draft = Draft(context)
    asking = prompt("guide/question", state, project=briefing(context, draft, state.wish), numbered=numbered)
    conversation = context.converse(asking)
    context.say(without_invented(_answer(ToolContext(context, state, draft), conversation), draft))


@unless_small(SMALL.answer)
def _answer(agent: ToolContext, conversation: Conversation) -> str:
    job = agent.state.job
    answer = work(conversation, _TOOLS, agent, listens=job.rules.read_only and not job.is_aside)
    if invented := list(invented_places(answer or "", agent.draft)):
        conversation.tell("guide/invented", places=invented)
        answer = work(conversation, _TOOLS, agent)
    return answer or "No answer was found."


def numbered(text: str, first: int = 1) -> str:
    return "\n".join(f"{number}| {line}" for number, line in enumerate(text.removesuffix("\n").split("\n"), first))
