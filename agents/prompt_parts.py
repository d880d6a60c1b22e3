"""What the prompts of several roles have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pilot.base.text import clipped
from pilot.checks.descriptions import describe, describe_steps
from pilot.codemap.generated import is_generated
from pilot.context.context import Context
from pilot.context.conversation import Fitted, Prompt
from pilot.files.file import Change
from pilot.files.hunks import Hunk
from pilot.files.text import readable
from pilot.llm.messages import Image
from pilot.llm.tokens import estimate_tokens
from pilot.schema.checks import Check, Result
from pilot.schema.state import State
from pilot.tools import git, read
from pilot.tools.ask import WAYS_OUT
from pilot.tools.briefing import Briefing, briefing
from pilot.tools.draft import Draft
from pilot.tools.verification import failures

from .words import spans_of, words_within

T = TypeVar("T")

_MOST_FAILURES_IN_FULL = 3
_EVIDENCE_CHARACTERS = 9000


def prompt(template: str, state: State, *, images: tuple[Image, ...] = (), **values: object) -> Prompt:
    """Every template is given `state`, and the functions that put a check into words."""
    shared = {
        "state": state,
        "describe": describe,
        "describe_steps": describe_steps,
        "words": Fitted(lambda budget: words_within(state, budget // 3)),
        "spans_of": spans_of,
    }
    return Prompt(template, {**shared, **values}, images=images)


def team_prompt(template: str, state: State, project: Fitted[Briefing], **values: Any) -> Prompt:
    """It begins as the other roles' do: the user's words, the files, the spec, and any change on review."""

    def examples(budget: int) -> list[Check]:
        """The Tester's come later in a prompt, or they would void the cache of all that follows."""
        checks = [check for check in state.live_checks if check.task != 0 and not check.finding]
        if state.work.task and state.task.is_being_adapted:
            checks = [check for check in checks if check.task == state.work.task]
        return _if_they_fit(checks, budget)

    def earlier_examples(budget: int) -> list[Check]:
        """Those of earlier jobs pass already, so only the Spec Writer needs them."""
        return _if_they_fit([check for check in state.live_checks if check.task == 0], budget)

    changes = [name for value, name in (("hunks", "team/change"), ("since", "team/since")) if value in values]
    shared = ("partials/wishes", "partials/project", "team/spec", *changes)
    values |= {"project": project, "examples": Fitted(examples), "earlier_examples": Fitted(earlier_examples)}
    return replace(prompt(template, state, **values), shared=shared)


def _if_they_fit(checks: Sequence[Check], budget: int) -> list[Check]:
    examples = [check for check in checks if check.is_example]
    return examples if sum(len(describe(check)) for check in examples) <= budget // 3 else []


def project_for(state: State, context: Context, draft: Draft, touched: Sequence[str] = ()) -> Fitted[Briefing]:
    """The same for every role that works on one task, or on one request."""
    if not state.work.task:
        return briefing(context, draft, state.wish)
    task, readme = state.task, ["README.md"] * bool(state.description)
    sources = [each.source for each in state.spec.requirements if each.id in task.requirements]
    query, named = "\n".join([task.title, task.details, *sources]), [*touched, *task.files, *readme]
    return briefing(context, draft, query, named, may_show_all=not (task.is_being_adapted and task.files))


def hunk_portions(context: Context, hunks: Sequence[Hunk]) -> list[list[tuple[Hunk, str]]]:
    """What each review reads. A hunk that is too long for one is read in parts."""
    limit = _portion_size(context)
    parts = [
        (hunk, "".join(lines))
        for hunk in hunks
        for lines in in_portions(hunk.text.splitlines(keepends=True), weight, limit) or [[]]
    ]
    return in_portions(parts, lambda part: weight(part[1]) + 100, limit)


def shown_hunks(portion: Sequence[tuple[Hunk, str]]) -> Fitted[list[tuple[Hunk, str, bool]]]:
    """What is cut here goes unreviewed, so the rest of a prompt gives way first."""

    def within(budget: int) -> list[tuple[Hunk, str, bool]]:
        share = min(1, 8 * budget / max(sum(len(text) for _, text in portion), 1))
        return [(hunk, clipped(text, int(len(text) * share)), text != hunk.text) for hunk, text in portion]

    return Fitted(within)


def evidence(results: Sequence[Result]) -> Fitted[list[Result]]:
    """The results, with the first few failures sharing a third of the prompt."""
    shown = failures(results)[:_MOST_FAILURES_IN_FULL]

    def within(budget: int) -> list[Result]:
        share = min(budget // 3, _EVIDENCE_CHARACTERS) // max(len(shown), 1)
        return [each.but(evidence=clipped(each.evidence, share) if each in shown else "") for each in results]

    return Fitted(within)


def is_worth_reading(change: Change) -> bool:
    return not is_generated(change.path, readable(change.after or change.before))


def _portion_size(context: Context) -> int:
    """How many characters of a diff one review takes."""
    return min(context.models.context_tokens, context.models.window // 3) * 5 // 2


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


LOOKING = (read.read_file, read.search, read.list_files, git.read_git, *WAYS_OUT)
"""For the roles that decide, and do not edit."""
