"""What a person reviews, and which hunks the marks of a whole review stand for."""

from collections.abc import Sequence
from contextlib import suppress

from pilot.base.data import digest, to_json
from pilot.base.errors import UsageError
from pilot.base.paths import SPEC
from pilot.files.file import Change, File, Reader
from pilot.files.hunks import Hunk, hunks_of, split
from pilot.files.merge import Conflict, merge
from pilot.schema.questions import Mark, Review
from pilot.schema.state import State, Verdict

STALE = "The change is no longer the one that you reviewed, so nothing was kept, dropped or sent. Look at it again."


def to_read(state: State, pending: Sequence[Change]) -> list[Change]:
    """The spec was read when it was approved."""
    return [change for change in pending if change.path != SPEC or not state.description]


def beyond(approved: Sequence[Change], pending: Sequence[Change], read: Reader) -> list[Change]:
    """How pending work differs from an earlier version of it."""
    changes = {change.path: change for change in pending}
    for old in approved:
        now = changes.get(old.path) or Change(old.path, read(old.path), read(old.path))
        # The user's own edits since are on both sides of what is pending.
        with suppress(Conflict):
            changes[old.path] = Change(old.path, merge(old.before, now.before, old.after), now.after)
    return [change for _, change in sorted(changes.items()) if change.before != change.after]


def fingerprint_of(changes: Sequence[Change]) -> str:
    def named(file: File | None) -> object:
        return file and [file.mode, digest(file.data)]

    return digest(to_json([[each.path, named(each.before), named(each.after)] for each in changes]))


def marked(changes: Sequence[Change], review: Review) -> list[tuple[Hunk, Mark]]:
    """Each mark with its hunk. The review must be of these very changes, and be a report or cover them all."""
    if review.fingerprint != fingerprint_of(changes):
        raise UsageError(STALE)
    if not review.marks:
        return []
    were_split = {mark.hunk for mark in review.marks if mark.part is not None}
    pieces: dict[tuple[int, int | None], Hunk] = {}
    for number, hunk in enumerate(hunk for change in changes for hunk in hunks_of(change)):
        if number in were_split:
            pieces |= {(number, index): part for index, part in enumerate(split(hunk))}
        else:
            pieces[number, None] = hunk
    if [(mark.hunk, mark.part) for mark in review.marks] != list(pieces):
        raise UsageError("A review must keep or drop each hunk once, in order. Nothing was changed.")
    pairs = list(zip(pieces.values(), review.marks, strict=True))
    if any(each.row is not None and each.row >= len(hunk.rows) for hunk, mark in pairs for each in mark.comments):
        raise UsageError("A comment is on a line that its hunk does not have. Nothing was changed.")
    return pairs


def line_numbers(hunk: Hunk) -> list[tuple[int | None, int | None]]:
    """Of each row, before and after the change."""
    numbers, old, new = [], hunk.old_start, hunk.new_start
    for sign, _ in hunk.rows:
        old, new = old + (sign != "+"), new + (sign != "-")
        numbers.append((old if sign != "+" else None, new if sign != "-" else None))
    return numbers


def verdict_for(hunk: Hunk, verdicts: Sequence[Verdict]) -> Verdict | None:
    """Rework and fixes reshape hunks, so this is the latest verdict that shares the most changed lines with it."""
    changed = {line for line in hunk.text.splitlines() if line.startswith(("+", "-"))}
    candidates = [each for each in reversed(verdicts) if each.path == hunk.path and each.by != "You"]
    return max(candidates, key=lambda each: len(changed.intersection(each.text.splitlines())), default=None)
