"""Hunk by hunk, with the keys of `git add -p`."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from pilot.base.errors import PilotError, Refused
from pilot.base.text import counted
from pilot.context.context import Context
from pilot.engine.steps import End
from pilot.files.edits.formats import refuse_unparsable
from pilot.files.edits.losses import losses
from pilot.files.edits.parser import parse_edits
from pilot.files.file import Change
from pilot.files.hunks import Hunk, edited, hunks_of, keep, split
from pilot.schema.events import Finished, Judged
from pilot.schema.questions import Question, choose
from pilot.schema.state import State, Verdict
from pilot.tools.draft import Draft

from ..routine.checks import ended_badly
from ..verdicts import verdict_on

_KEYS = {
    "y": "Keep this hunk",
    "n": "Drop this hunk",
    "a": "Keep this and the rest of the file",
    "d": "Drop this and the rest of the file",
    "s": "Split it into smaller hunks",
    "e": "Edit it",
    "c": "Send it back with a comment",
    "q": "Drop this and all that remain",
}


@dataclass
class Picked:
    kept: list[Hunk] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    """Each with the hunk that it is about."""

    def decide(self, hunk: Hunk, verdict: str, reason: str) -> None:
        self.verdicts.append(verdict_on(hunk, verdict, reason, "You"))
        if verdict != "drop":
            self.kept.append(hunk)


def pick_hunks(context: Context, changes: Sequence[Change], earlier: Sequence[Verdict], *, comments: bool) -> Picked:
    queue = deque(hunk for change in changes for hunk in hunks_of(change))
    picked = Picked()
    while queue:
        hunk = queue[0]
        place = f"{len(picked.verdicts) + 1}/{len(picked.verdicts) + len(queue)}"
        reply = context.ask(_question(hunk, place, earlier, comments))
        key = reply.choice
        if key == "s":
            queue.extendleft(reversed(split(queue.popleft())))
        elif key == "e":
            if rewritten := _rewritten(context, hunk):
                queue.popleft()
                picked.decide(rewritten, "apply", "Edited at review.")
        elif key in ("c", None):
            if (
                comment := reply.text
                or context.ask(Question(kind="text", text="What should change here?")).text.strip()
            ):
                picked.decide(queue.popleft(), "rework", comment)
                picked.comments.append(f"{hunk.path} {hunk.header}: {comment}\n{hunk.text}")
        else:
            chosen = [each for each in queue if key == "q" or each is hunk or (key in "ad" and each.path == hunk.path)]
            for each in chosen:
                queue.remove(each)
                picked.decide(each, *(("apply", "Kept at review.") if key in "ya" else ("drop", "Dropped at review.")))
    context.emit(Judged(verdicts=tuple(picked.verdicts)))
    return picked


def _question(hunk: Hunk, place: str, earlier: Sequence[Verdict], comments: bool) -> Question:
    offered = {"s": len(split(hunk)) > 1, "e": hunk.kind in ("edit", "create"), "c": comments}
    keys = {key: label for key, label in _KEYS.items() if offered.get(key, True)}
    verdict = _verdict_for(hunk, earlier)
    beside = f"\n{verdict.by}: {verdict.verdict}. {verdict.reason}" if verdict else ""
    text = f"{hunk.path} ({place}){beside}"
    return choose(text, detail=f"{hunk.header}\n{hunk.text}", takes_text=comments, **keys).but(kind="hunks")


def _verdict_for(hunk: Hunk, verdicts: Sequence[Verdict]) -> Verdict | None:
    """Rework and fixes reshape hunks, so this is the latest verdict that shares the most changed lines with it."""
    changed = {line for line in hunk.text.splitlines() if line.startswith(("+", "-"))}
    candidates = [each for each in reversed(verdicts) if each.path == hunk.path and each.by != "You"]
    return max(candidates, key=lambda each: len(changed.intersection(each.text.splitlines())), default=None)


def _rewritten(context: Context, hunk: Hunk) -> Hunk | None:
    draft = f"# Delete a + line to leave it out. Turn a - into a space to keep that line.\n{hunk.text}\n"
    text = context.ask(Question(kind="text", text="Edit the hunk.", draft=draft)).text
    try:
        return edited(hunk, context.secrets.restore(text, hunk.text))
    except PilotError as error:
        context.note(str(error), warning=True)
        return None


def apply_reply(state: State, context: Context) -> End:
    try:
        edits = parse_edits(state.wish)
        changes = Draft(context).edit(edits, by_agent=False)
        refuse_unparsable(changes)
    except Refused as refusal:
        return ended_badly(state, f"Nothing was written. {refusal}")
    for loss in losses(edits, changes):
        context.note(loss, warning=True)
    picked = pick_hunks(context, changes, (), comments=False)
    kept = [each for change in changes if (each := keep(change, picked.kept)).before != each.after]
    if clashes := context.files.apply(kept):
        return ended_badly(state, f"Nothing was written: you have edited the same lines of {', '.join(clashes)}.")
    context.files.close_task()
    summary = f"Applied {counted(len(picked.kept), 'hunk')} to {counted(len(kept), 'file')}."
    context.emit(Finished(summary=summary, total=context.models.spent()))
    return End(state.but(wish=""), summary)
