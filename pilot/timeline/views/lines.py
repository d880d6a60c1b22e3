"""Which line of history each step lies on."""

from functools import cached_property

from pilot.store.record import Record
from pilot.store.tables import Step


class Lines:
    def __init__(self, record: Record) -> None:
        self._history = history = record.history
        unfinished = history.unfinished
        self.tip: Step = unfinished if unfinished and unfinished.status == "open" else history.head
        self.branch = history.branch.name
        # Read last, since a running build may add steps at any moment.
        self._rows = history.columns("id", "parent_id", "status", "job_id", "task")
        self.parents: dict[int, int | None] = {
            step: parent if parent and parent < step else None for step, parent, *_ in reversed(self._rows)
        }
        """Newest first. A parent is always older, which also ends every walk in a record that was tampered with."""
        self.current = self.ancestry(self.tip.id)

    def ancestry(self, step: int | None) -> set[int]:
        line = set()
        while step is not None:
            line.add(step)
            step = self.parents.get(step)
        return line

    @cached_property
    def tasks(self) -> dict[int, tuple[int, int | None]]:
        """The job and the task of each step."""
        return {step: (job, task) for step, _, _, job, task in self._rows}

    @cached_property
    def branches(self) -> dict[int, str]:
        """The branch of each step that has one. What branches share is the current one's, or else the oldest's."""
        found = dict.fromkeys(self.current, self.branch)
        for branch in self._history.branches():
            step: int | None = branch.step_id
            while step is not None and step not in found:
                found[step], step = branch.name, self.parents.get(step)
            if branch.open_id:
                found.setdefault(branch.open_id, branch.name)
        for run, parent, status, *_ in self._rows:
            if status != "done" and parent in found:
                found.setdefault(run, found[parent])
        return found

    def is_aside(self, step: int) -> bool:
        """A question that was asked during a build is answered in a job of its own, to which no branch leads."""
        parent = self.parents[step]
        return step not in self.branches and parent in self.tasks and self.tasks[parent][0] != self.tasks[step][0]

    def through(self, step: int) -> set[int]:
        """The steps before and after this one: on the current line if it lies there, or else on its own branch."""
        if step in self.current:
            return self.current
        name = self.branches.get(step)
        end = next((each.step_id for each in self._history.branches() if each.name == name), None)
        line = self.ancestry(end)
        return line if step in line else self.ancestry(step)

    def following(self, step: int) -> int | None:
        """The next step on that line."""
        return min((each for each in self.through(step) if each > step), default=None)
