"""The Hunk Reviewer: gives every hunk a verdict before it is kept."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.files.file import Change
from pilot.files.hunks import Hunk, hunks_of, keep
from pilot.schema.events import Judged
from pilot.schema.state import Objection, State, Verdict
from pilot.tools.decisions import Outcome, decide_together
from pilot.tools.draft import Draft
from pilot.tools.tool import ToolContext

from .commit_message import with_message
from .human.consent import refused_weakenings
from .prompt_parts import LOOKING, hunk_portions, is_worth_reading, project_for, shown_hunks, team_prompt
from .rework import as_rework, with_first_review
from .small.strategy import SMALL, unless_small
from .verdicts import verdict_on

Judgement: TypeAlias = tuple[Hunk, Verdict]
_GRAVITY = ("apply", "rework", "drop")


class Ruling(Data):
    hunk: int
    reason: str
    verdict: Literal["apply", "drop", "rework"]


class Rulings(Outcome):
    """For the Hunk Reviewer: the hunks that must not be applied as they are. All others are applied.

    Give commit_message only if asked to.
    """

    tool_name = "rule_on_hunks"
    verdicts: tuple[Ruling, ...]
    commit_message: str = ""


def review_hunks(state: State, context: Context) -> Next:
    changes = context.files.loaded(state.work.proposal)
    judged, message = _judged(state, context, changes)
    state = with_first_review(state, context, changes)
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
    if _writes_message(state, context):
        state = with_message(state, context, message, context.files.pending())
    if not goes_back:
        remaining = [Objection(by=context.agent, text=text) for text in reworks]
        return Next("check", state.working(objections=(*work.objections, *remaining)), title)
    rest = [Change(old.path, old.after, new.after) for old, new in zip(written, wanted, strict=True) if old != new]
    dropped = [f"{each.path} {each.header} was dropped: {each.reason}" for each in verdicts if each.verdict == "drop"]
    state = state.working(
        proposal=context.files.stored(rest), feedback=(*reworks, *dropped), hunk_rounds=work.hunk_rounds + 1
    )
    return Next("develop", state, title)


def _writes_message(state: State, context: Context) -> bool:
    """A chat turn has no Task Reviewer."""
    return state.job.rules.converses and context.git.exists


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


def _judged(state: State, context: Context, changes: Sequence[Change]) -> tuple[list[Judgement], str]:
    """With the commit message, if one was written."""
    generated = {each.path for each in changes if not is_worth_reading(each)}
    hunks = [hunk for change in changes for hunk in hunks_of(change)]
    to_read = [hunk for hunk in hunks if hunk.path not in generated]
    verdicts, message = _rulings(state, context, to_read)
    judged = [
        (hunk, verdicts.get(hunk) or verdict_on(hunk, "apply", "A generated file; no model reads it.", "Pilot"))
        for hunk in hunks
    ]
    return judged, message


@unless_small(lambda *arguments: (SMALL.hunk_verdicts(*arguments), ""))
def _rulings(state: State, context: Context, hunks: Sequence[Hunk]) -> tuple[dict[Hunk, Verdict], str]:
    agent, portions = ToolContext(context, state, Draft(context)), hunk_portions(context, hunks)
    project, paths = project_for(state, context, agent.draft), {hunk.path for hunk in hunks}
    rework = as_rework(state, context, context.files.tree, beside=hunks)
    convention = context.git.convention() if _writes_message(state, context) else None
    conversations = []
    for portion in portions:
        elsewhere = sorted(paths - {hunk.path for hunk, _ in portion})[:50]
        shown = rework or {"project": project, "hunks": shown_hunks(portion)}
        asking = team_prompt("hunk_reviewer/hunks", state, elsewhere=elsewhere, convention=convention, **shown)
        convention = None  # One message is enough.
        conversations.append(context.converse(asking))
    vets = [partial(_vet, count=len(portion)) for portion in portions]
    decided = decide_together(conversations, agent, Rulings, vets, LOOKING)
    # A hunk that is simply fine is there for the reason that its author gave.
    reasons = {note.path: note.why for note in state.work.account.files}
    verdicts = {
        hunk: verdict_on(hunk, "apply", reasons.get(hunk.path) or state.task.title, context.agent) for hunk in hunks
    }
    for portion, rulings in zip(portions, decided, strict=True):
        for ruling in rulings.verdicts:
            hunk = portion[ruling.hunk - 1][0]
            # Of a hunk that was read in parts, the gravest verdict counts.
            if _GRAVITY.index(ruling.verdict) >= _GRAVITY.index(verdicts[hunk].verdict):
                verdicts[hunk] = verdict_on(hunk, ruling.verdict, ruling.reason, context.agent)
    return verdicts, decided[0].commit_message if decided else ""


def _vet(rulings: Rulings, count: int) -> None:
    if not all(1 <= each.hunk <= count for each in rulings.verdicts):
        raise Refused(f"The hunks are numbered from 1 to {count}.")
