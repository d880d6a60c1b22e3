"""All that the user has asked for since the decision, each under a label, so that any of it can be called moot."""

from typing import NamedTuple

from pilot.base.text import one_line
from pilot.context.context import Context
from pilot.schema.plan import Task
from pilot.schema.revision import Revision
from pilot.schema.spec import SpecChange
from pilot.schema.state import State

from ..own_files import KEPT_BY_PILOT
from .removal import without_dropped

_MOST_FILES = 15


class Entry(NamedTuple):
    label: str
    task: Task
    summary: str
    files: list[str]
    comments: dict[str, str]
    """What the user said at its review, by label."""
    examples: list[str]


def entries_of(revision: Revision, context: Context) -> list[Entry]:
    entries = []
    for place, task in enumerate(revision.plan.tasks, 1):
        examples = [name for name, owner in revision.plan.assigned.items() if owner == task.id]
        entry = Entry(f"T{place}", task, "", list(task.files), {}, examples)
        if carried := task.carried:
            changes = context.files.between(carried.before, carried.after)
            entry = entry._replace(files=[c.path for c in changes if c.path not in KEPT_BY_PILOT][:_MOST_FILES])
        if carried and carried.by == "pilot":
            work = context.past.state(carried.steps.last).work
            said = enumerate((text for text in work.asked if text != task.details), 1)
            entry = entry._replace(summary=work.account.summary, comments={f"T{place}.{n}": t for n, t in said})
        entries.append(entry)
    return entries


def wishes_in(entries: list[Entry], state: State) -> dict[str, str]:
    found = {each.id: each.text for each in state.spec.requirements}
    found |= {each.id: each.title for each in state.live_checks}
    for entry in entries:
        found |= {entry.label: entry.task.title, **entry.comments}
    return {label: one_line(text, 200) for label, text in found.items()}


def doing_without(labels: set[str], state: State, revision: Revision, context: Context) -> Revision:
    entries, specified = entries_of(revision, context), state.but(spec_change=revision.spec_change).with_spec_change()
    wishes, tasks, obsolete = wishes_in(entries, specified), [], set(labels)
    for entry in entries:
        task, is_moot = entry.task, entry.label in labels
        if task.carried:
            moot = [text for label, text in entry.comments.items() if label in labels]
            tasks.append(task.carrying(is_dropped=task.carried.is_dropped or is_moot, moot=moot))
        elif is_moot:
            obsolete |= set(task.requirements) - {n for e in entries if e is not entry for n in e.task.requirements}
        else:
            tasks.append(task)
    ids = [each.id for each in specified.spec.requirements if each.id in obsolete]
    ids += [
        c.id for c in specified.live_checks if c.id in labels or (c.requirements and set(c.requirements) <= obsolete)
    ]
    change = revision.spec_change or SpecChange(spec=state.spec.but(requirements=()))
    revision = revision.but(
        plan=revision.plan.but(tasks=tasks),
        spec_change=change.but(obsolete=(*change.obsolete, *ids)),
        unwanted=(*revision.unwanted, *(text for label, text in wishes.items() if label in labels)),
    )
    return without_dropped(state, revision, context)
