"""A small model's review, which is no better than chance. It is recorded, and decides nothing."""

from typing import Literal

from pydantic import Field

from pilot.base.data import Data
from pilot.base.text import clipped
from pilot.context.context import Context
from pilot.context.conversation import Fitted, NoUsableReply
from pilot.schema.state import State

from ..prompt_parts import prompt


class Opinion(Data):
    verdict: Literal["good", "doubtful"]
    reason: str = Field(max_length=80)


def opinion(state: State, context: Context, diff: str) -> str:
    asking = prompt("small/review", state, diff=Fitted(lambda budget: clipped(diff, budget // 3)))
    try:
        given = context.converse(asking.with_system("reviewing"), patient=False).decide(Opinion)
    except NoUsableReply:
        return "The model gave no opinion."
    return f"Advisory only ({given.verdict}): {given.reason}"
