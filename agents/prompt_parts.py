"""What the prompts of several roles have in common."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pilot.base.text import clipped
from pilot.checks.descriptions import describe, describe_steps
from pilot.codemap.generated import is_generated
from pilot.context.context import Context
from pilot.context.conversation import Fitted, Prompt
from pilot.files.file import Change
from pilot.files.text import readable
from pilot.llm.messages import Image
from pilot.llm.tokens import estimate_tokens
from pilot.schema.checks import Result
from pilot.schema.state import State
from pilot.tools.verification import failures

T = TypeVar("T")

_MOST_FAILURES_IN_FULL = 3
_EVIDENCE_CHARACTERS = 9000


def prompt(template: str, state: State, *, images: tuple[Image, ...] = (), **values: object) -> Prompt:
    """Every template is given `state`, and the functions that put a check into words."""
    shared = {
        "state": state,
        "describe": lambda check: describe(check, state.stack.run),
        "describe_steps": describe_steps,
    }
    return Prompt(template, {**shared, **values}, images=images)


def evidence(results: Sequence[Result]) -> Fitted[list[Result]]:
    """The results, with the first few failures sharing a third of the prompt."""
    shown = failures(results)[:_MOST_FAILURES_IN_FULL]

    def within(budget: int) -> list[Result]:
        share = min(budget // 3, _EVIDENCE_CHARACTERS) // max(len(shown), 1)
        return [each.but(evidence=clipped(each.evidence, share) if each in shown else "") for each in results]

    return Fitted(within)


def is_worth_reading(change: Change) -> bool:
    return not is_generated(change.path, readable(change.after or change.before))


def portion_size(context: Context) -> int:
    """How many characters of a diff one review takes."""
    return min(context.profile.context_tokens, context.models.window // 3) * 5 // 2


def weight(text: str) -> int:
    """Its length, or more for text that takes many tokens: numbers, symbols, other scripts."""
    return max(len(text), estimate_tokens(text) * 5 // 2)


def in_portions(items: Sequence[T], size_of: Callable[[T], int], limit: int) -> list[list[T]]:
    portions: list[list[T]] = []
    room = 0
    for item in items:
        if not portions or size_of(item) > room:
            portions.append([])
            room = limit
        portions[-1].append(item)
        room -= size_of(item)
    return portions
