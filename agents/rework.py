"""Shows reworked code as the change that was first reviewed, and what has happened to it since.

The provider has that first review in its cache. With the files shown afresh, each role would pay for them again.
"""

from collections.abc import Sequence
from typing import Any

from pilot.context.context import Context
from pilot.files.file import Change
from pilot.files.hunks import Hunk, hunks_of
from pilot.schema.state import FirstReview, State
from pilot.tools.draft import Draft

from .own_files import KEPT_BY_PILOT
from .prompt_parts import hunk_portions, is_worth_reading, project_for, shown_hunks

# A smaller change costs little to send again, and plain files are easier to read.
_CHARACTERS_WORTH_IT = 6000


def with_first_review(state: State, context: Context, changes: Sequence[Change]) -> State:
    """Call it before any of `changes` is written."""
    is_first = not state.work.first_review and all(verdict.by == "Pilot" for verdict in state.work.verdicts)
    if not is_first or _size(_hunks(changes)) < _CHARACTERS_WORTH_IT:
        return state
    files = context.files
    return state.working(first_review=FirstReview(before=files.tree, after=files.with_changes(changes)))


def as_rework(state: State, context: Context, tree: str, *, beside: Sequence[Hunk] = ()) -> dict[str, Any] | None:
    """The values with which `team_prompt` shows `tree`. None if too much has changed for that to pay."""
    first, files = state.work.first_review, context.files
    if first is None or files.hand_edited:
        return None
    hunks = _hunks(files.between(first.before, first.after))
    later = [each for each in files.between(first.after, tree) if each.path not in KEPT_BY_PILOT]
    # A new file that went back is missing for now, and need not be shown being deleted.
    proposed = {hunk.path for hunk in beside}
    since = _hunks([each for each in later if each.after or each.path not in proposed])
    if _size([*since, *beside]) > _size(hunks) or len(hunk_portions(context, [*hunks, *since, *beside])) > 1:
        return None
    return {
        "project": project_for(state, context, Draft(context, files.between(files.tree, first.before))),
        "hunks": shown_hunks([(hunk, hunk.text) for hunk in hunks]),
        "since": since,
        "new_hunks": beside,
    }


def _hunks(changes: Sequence[Change]) -> list[Hunk]:
    return [hunk for change in changes if is_worth_reading(change) for hunk in hunks_of(change)]


def _size(hunks: Sequence[Hunk]) -> int:
    return sum(len(hunk.text) for hunk in hunks)
