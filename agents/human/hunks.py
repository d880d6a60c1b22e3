"""Hunk by hunk, with the keys of `git add -p`."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from pilot.base.errors import PilotError, Refused, UsageError
from pilot.base.text import counted, one_line
from pilot.context.context import Context
from pilot.engine.steps import End
from pilot.files.edits.formats import refuse_unparsable
from pilot.files.edits.losses import losses
from pilot.files.edits.parser import parse_edits
from pilot.files.file import Change
from pilot.files.hunks import Hunk, edited, hunks_of, keep, split
from pilot.files.review import line_numbers, marked, verdict_for
from pilot.schema.events import Finished, Judged
from pilot.schema.questions import Answer, Comment, Mark, Question, choose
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
_KEPT, _DROPPED = ("apply", "Kept at review."), ("drop", "Dropped at review.")


@dataclass
class Picked:
    kept: list[Hunk] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    """Each with the hunk that it is about."""
    report: str = ""
    """What the user said of the change as a whole, or of the running app."""

    def decide(self, hunk: Hunk, verdict: str, reason: str) -> None:
        self.verdicts.append(verdict_on(hunk, verdict, reason, "You"))
        if verdict != "drop":
            self.kept.append(hunk)

    def comment(self, hunk: Hunk, words: str, verdict: str = "rework") -> None:
        self.decide(hunk, verdict, words)
        self.comments.append(f"{hunk.path} {hunk.header}: {words}\n{hunk.text}")


def pick_hunks(
    context: Context,
    changes: Sequence[Change],
    earlier: Sequence[Verdict],
    *,
    comments: bool,
    given: Answer | None = None,
) -> Picked:
    """An answer that holds a whole review settles every hunk, whether it was `given` before or comes halfway."""
    if given and given.review and not given.review.marks:
        return Picked(report=given.text)
    queue = deque(hunk for change in changes for hunk in hunks_of(change))
    picked = Picked()
    while queue:
        hunk = queue[0]
        place = f"{len(picked.verdicts) + 1}/{len(picked.verdicts) + len(queue)}"
        reply = given if given and given.review else context.ask(_question(hunk, place, earlier, comments))
        key, given = reply.choice, None
        if reply.review and not reply.review.marks:
            return Picked(report=reply.text)
        if reply.review:
            try:
                picked = _as_marked(context, marked(changes, reply.review))
                picked.report = reply.text
                queue.clear()
            except UsageError as error:
                context.note(str(error), warning=True)
        elif key == "s":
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
                picked.comment(queue.popleft(), comment)
        else:
            chosen = [each for each in queue if key == "q" or each is hunk or (key in "ad" and each.path == hunk.path)]
            for each in chosen:
                queue.remove(each)
                picked.decide(each, *(_KEPT if key in "ya" else _DROPPED))
    context.emit(Judged(verdicts=tuple(picked.verdicts)))
    return picked


def _question(hunk: Hunk, place: str, earlier: Sequence[Verdict], comments: bool) -> Question:
    offered = {"s": len(split(hunk)) > 1, "e": hunk.kind in ("edit", "create"), "c": comments}
    keys = {key: label for key, label in _KEYS.items() if offered.get(key, True)}
    verdict = verdict_for(hunk, earlier)
    beside = f"\n{verdict.by}: {verdict.verdict}. {verdict.reason}" if verdict else ""
    text = f"{hunk.path} ({place}){beside}"
    return choose(text, detail=f"{hunk.header}\n{hunk.text}", takes_text=comments, **keys).but(kind="hunks")


def _as_marked(context: Context, pairs: Sequence[tuple[Hunk, Mark]]) -> Picked:
    picked = Picked()
    for hunk, mark in pairs:
        if mark.comments:
            words = "\n".join(_with_line(context, hunk, comment) for comment in mark.comments)
            picked.comment(hunk, words, "rework" if mark.keep else "drop")
        else:
            picked.decide(hunk, *(_KEPT if mark.keep else _DROPPED))
    return picked


def _with_line(context: Context, hunk: Hunk, comment: Comment) -> str:
    """The line is quoted too, since dropping another hunk may move it."""
    if comment.row is None:
        return comment.text
    old, new = line_numbers(hunk)[comment.row]
    place = f"Line {new}" if new else f"Removed line {old}"
    quoted = one_line(context.secrets.redact(hunk.rows[comment.row].line), 120)
    return f"{place}, `{quoted}`: {comment.text}"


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
