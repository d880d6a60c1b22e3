"""Which tasks will no longer fit once others are dropped. What an adapted task will look like is not known yet."""

from collections.abc import Sequence
from typing import NamedTuple

from pilot.base.text import one_line, well_formed
from pilot.context.context import Context
from pilot.files.file import File
from pilot.files.fitting import fitted
from pilot.schema.plan import Plan

from ..own_files import KEPT_BY_PILOT


class Clash(NamedTuple):
    paths: list[str]
    is_total: bool
    """Nothing of the task fits."""


def clashes(plan: Plan, context: Context) -> dict[int, Clash]:
    carried = [(task.id, task.carried) for task in plan.tasks if task.carried]
    if not any(work.is_dropped for _, work in carried):
        return {}
    files, first, found = dict[str, File | None](), context.files.reader(carried[0][1].before), {}

    def read(path: str) -> File | None:
        return files[path] if path in files else first(path)

    for task, work in carried:
        changes = [each for each in context.files.between(work.before, work.after) if each.path not in KEPT_BY_PILOT]
        fit = fitted([] if work.is_dropped else changes, read)
        files |= {each.path: each.after for each in fit.applied}
        if fit.left_out:
            found[task] = Clash([each.path for each in fit.left_out], is_total=not fit.applied)
    return found


def no_longer_fitting(paths: Sequence[str]) -> str:
    return one_line(f"Its changes to {well_formed(', '.join(paths))} no longer fit.", 300)
