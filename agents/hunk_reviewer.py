"""The Hunk Reviewer: gives every hunk a verdict before it is kept."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import clipped
from pilot.context.context import Context
from pilot.context.conversation import Conversation, Fitted, Prompt
from pilot.engine.steps import Next
from pilot.files.file import Change
from pilot.files.hunks import Hunk, hunks_of, keep
from pilot.schema.events import Judged
from pilot.schema.state import Objection, State, Verdict

from .human.consent import refused_weakenings
from .prompt_parts import in_portions, is_worth_reading, portion_size, prompt, weight
from .small.strategy import SMALL, unless_small
from .verdicts import verdict_on

Judgement: TypeAlias = tuple[Hunk, Verdict]
_GRAVITY = ("apply", "rework", "drop")


class Ruling(Data):
    hunk: int
    reason: str
    verdict: Literal["apply", "drop", "rework"]


class Rulings(Data):
    """One verdict for each hunk."""

    verdicts: tuple[Ruling, ...]


def review_hunks(state: State, context: Context) -> Next:
    changes = context.files.loaded(state.work.proposal)
    judged = _judged(state, context, changes)
    if not state.work.repairing:
        state, refused = refused_weakenings(state, context, _with(changes, judged, "apply", "rework"))
        judged = [(hunk, _vetoed(verdict, refused)) for hunk, verdict in judged]
    verdicts = [verdict for _, verdict in judged]
    context.emit(Judged(verdicts=tuple(verdicts)))
    title = ", ".join(f"{count} {name}" for name, count in Counter(each.verdict for each in verdicts).items())
    work = state.work
    reworks = [f"{each.path} {each.header}: {each.reason}" for each in verdicts if each.verdict == "rework"]
    goes_back = reworks and work.hunk_rounds < context.settings.review_rounds
    wanted = _with(changes, judged, "apply", "rework")
    written = _with(changes, judged, "apply") if goes_back else wanted
    if clashes := context.files.apply([change for change in written if change.before != change.after]):
        return _clashed(state, context, wanted, clashes)
    state = state.working(verdicts=(*work.verdicts, *verdicts), proposal=())
    if not goes_back:
        remaining = [Objection(by=context.agent, text=text) for text in reworks]
        return Next("check", state.working(objections=(*work.objections, *remaining)), title)
    rest = [Change(old.path, old.after, new.after) for old, new in zip(written, wanted, strict=True) if old != new]
    dropped = [f"{each.path} {each.header} was dropped: {each.reason}" for each in verdicts if each.verdict == "drop"]
    state = state.working(
        proposal=context.files.stored(rest), feedback=(*reworks, *dropped), hunk_rounds=work.hunk_rounds + 1
    )
    return Next("develop", state, title)


def _with(changes: Sequence[Change], judged: Sequence[Judgement], *verdicts: str) -> list[Change]:
    hunks = [hunk for hunk, verdict in judged if verdict.verdict in verdicts]
    return [keep(change, hunks) for change in changes]


def _vetoed(verdict: Verdict, refused: dict[str, str]) -> Verdict:
    return verdict.but(verdict="drop", reason=refused[verdict.path], by="Pilot") if verdict.path in refused else verdict


def _clashed(state: State, context: Context, wanted: Sequence[Change], clashes: Sequence[str]) -> Next:
    names = ", ".join(clashes)
    context.note(f"You have edited the same lines of {names}. Yours stay, and the Developer works from them.")
    rest = context.files.stored([each for each in wanted if each.path not in clashes and each.before != each.after])
    feedback = (
        f"The user edited {names} meanwhile, so your edits there were dropped. Keep theirs, and redo what is needed."
    )
    return Next("develop", state.working(proposal=rest, feedback=(feedback,)), "clashed with a hand edit")


def _judged(state: State, context: Context, changes: Sequence[Change]) -> list[Judgement]:
    generated = {each.path for each in changes if not is_worth_reading(each)}
    hunks = [hunk for change in changes for hunk in hunks_of(change)]
    to_read = [hunk for hunk in hunks if hunk.path not in generated]
    verdicts = _rulings(state, context, to_read)
    return [
        (hunk, verdicts.get(hunk) or verdict_on(hunk, "apply", "A generated file; no model reads it.", "Pilot"))
        for hunk in hunks
    ]


@unless_small(SMALL.hunk_verdicts)
def _rulings(state: State, context: Context, hunks: Sequence[Hunk]) -> dict[Hunk, Verdict]:
    limit = portion_size(context)
    # A hunk too long for one prompt is read in parts, and the gravest verdict on a part counts.
    parts = [
        (hunk, "".join(lines))
        for hunk in hunks
        for lines in in_portions(hunk.text.splitlines(keepends=True), weight, limit) or [[]]
    ]
    verdicts: dict[Hunk, Verdict] = {}
    portions = in_portions(parts, lambda part: weight(part[1]) + 100, limit)
    conversations = [context.converse(_asking(state, portion, hunks)) for portion in portions]
    Conversation.open_together(conversations, Rulings)
    for portion, conversation in zip(portions, conversations, strict=True):
        for ruling in conversation.decide(Rulings, partial(_vet, count=len(portion))).verdicts:
            hunk = portion[ruling.hunk - 1][0]
            if hunk not in verdicts or _GRAVITY.index(ruling.verdict) > _GRAVITY.index(verdicts[hunk].verdict):
                verdicts[hunk] = verdict_on(hunk, ruling.verdict, ruling.reason, context.agent)
    return verdicts


def _vet(rulings: Rulings, count: int) -> None:
    if sorted(each.hunk for each in rulings.verdicts) != list(range(1, count + 1)):
        raise Refused(f"Give exactly one verdict for each hunk from 1 to {count}.")


def _asking(state: State, portion: Sequence[tuple[Hunk, str]], all_hunks: Sequence[Hunk]) -> Prompt:
    def within(budget: int) -> list[tuple[Hunk, str, bool]]:
        share = min(1, budget / max(sum(len(text) for _, text in portion), 1))
        return [(hunk, clipped(text, int(len(text) * share)), text != hunk.text) for hunk, text in portion]

    elsewhere = sorted({hunk.path for hunk in all_hunks} - {hunk.path for hunk, _ in portion})[:50]
    return prompt("hunk_reviewer/hunks", state, hunks=Fitted(within), elsewhere=elsewhere)
