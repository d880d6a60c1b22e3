"""What the user asked for after the step that a rewind goes back to."""

from pilot.schema.steps import REVISION
from pilot.store.record import Record
from pilot.store.tables import Step


def requests_since(record: Record, target: Step) -> tuple[str, ...]:
    """In their order, with any that were still to be offered. Questions are left out: they were answered."""
    history, content = record.history, record.content
    then, leaving = content.state(target.state), history.apart(history.head.id, target.id)[0]
    for move in reversed(history.moves(kind=REVISION)):
        if move.to_id in leaving:
            leaving |= history.apart(move.from_id, target.id)[0]
    # A job's last step knows all its requests.
    steps = history.columns("id", "job_id", "state", first=min(leaving, default=history.head.id))
    ends = {job: state for step, job, state in steps if step in leaving}
    is_unsorted = not (then.requests or then.job.rules.founds)
    asked = [
        request.text
        for state in map(content.state, ends.values())
        for request in state.requests
        # The words that began the target's job are about to be sorted again.
        if request.kind != "question" and not (is_unsorted and state.job.id == then.job.id and not request.task)
    ]
    wanted = dict.fromkeys([*then.postponed, *asked, *content.state(history.head.state).postponed])
    return tuple(text for text in wanted if all(text != each.text for each in then.requests))
