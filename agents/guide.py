"""Answers a question about the project, citing only places that exist."""

from pilot.base.text import clipped, one_line
from pilot.context import Context
from pilot.context.conversation import Fitted
from pilot.engine.steps import End, Next
from pilot.schema.state import State
from pilot.tools import read
from pilot.tools.briefing import briefing
from pilot.tools.draft import Draft
from pilot.tools.loop import work
from pilot.tools.tool import Tool, ToolContext

from .citations import invented_places, without_invented
from .prompt_parts import prompt
from .routine.agenda import onward


class ReadFile(read.ReadFile):
    """Read a file, or a range of its lines, with line numbers."""

    def use(self, bench: ToolContext) -> str:
        heading, _, text = super().use(bench).partition("\n")
        return f"{heading}\n{numbered(text, max(self.first_line, 1))}"


class SummariseFile(Tool):
    """Get a few sentences on what a long file does, without reading it."""

    path: str

    def use(self, bench: ToolContext) -> str:
        context = bench.context
        path, text = read.source_of(bench.draft, self.path)

        def summarise() -> str:
            asking = prompt("guide/summary", bench.state, text=Fitted(lambda budget: clipped(text, budget)))
            return context.converse(asking.with_system("summarising")).until(lambda message: message.text)

        return context.memory.summary(bench.draft.hashes()[path], summarise)


_TOOLS = (ReadFile, read.Search, read.ListFiles, read.Outline, read.FindDefinition, SummariseFile)


def answer_question(state: State, context: Context) -> Next | End:
    draft = Draft(context)
    asking = prompt("guide/question", state, project=briefing(context, draft, state.wish), numbered=numbered)
    conversation = context.converse(asking)

    def reply() -> str:
        if context.profile.tools:
            return work(conversation, _TOOLS, ToolContext(context, state, draft)) or "No answer was found."
        return conversation.until(lambda message: message.text)

    answer = reply()
    invented = list(invented_places(answer, draft))
    if invented and context.profile.tools:
        conversation.tell("guide/invented", places=invented)
        answer = reply()
    context.say(without_invented(answer, draft))
    return End(state) if state.job.kind == "ask" else onward(state, one_line(state.wish))


def numbered(text: str, first: int = 1) -> str:
    return "\n".join(f"{number}| {line}" for number, line in enumerate(text.removesuffix("\n").split("\n"), first))
