"""Answers a question about the project, citing places that exist."""

import re

from pilot.context import Context
from pilot.data import one_line
from pilot.state import State
from pilot.steps import End, Next
from pilot.tools import reading
from pilot.tools.briefing import briefing
from pilot.tools.conversing import work
from pilot.tools.draft import Draft
from pilot.tools.kit import Workbench

from .prompting import prompt
from .routine.agenda import onward

_TOOLS = (reading.ReadFile, reading.Search, reading.ListFiles, reading.Outline, reading.FindDefinition)


def answer_question(state: State, context: Context) -> Next | End:
    draft = Draft(context)
    conversation = context.converse(prompt("guide/question", state, project=briefing(context, draft, state.wish)))
    if context.profile.tools:
        answer = work(conversation, _TOOLS, Workbench(context, state, draft)) or "No answer was found."
    else:
        answer = conversation.until(lambda message: message.text)
    context.say(_confirmed(answer, draft))
    return End(state) if state.job.kind == "ask" else onward(state, one_line(state.wish))


def _confirmed(answer: str, draft: Draft) -> str:
    def vet(place: re.Match[str]) -> str:
        text = draft.text(place[1])
        return place[0] if text and 0 < int(place[2]) <= len(text.splitlines()) else f"{place[1]} (no such line)"

    return re.sub(r"([\w./-]+\.[A-Za-z]\w*):(\d{1,9})\b", vet, answer)
