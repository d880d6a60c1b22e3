"""The results file of a benchmark, one JSON line for each run, and its totals."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Literal, get_args

from pilot.base.data import Data
from pilot.base.text import counted
from pilot.schema.events import Spending

Solver = Literal["pilot", "baseline"]


class Score(Data):
    solved: bool
    """Whether every hidden check passed."""
    note: str = ""
    spent: Spending = Spending()
    status: int | Literal["timeout"] | None = None
    """How Pilot exited."""


class Row(Data):
    name: str
    group: str
    solver: Solver
    model: str
    attempts: int | None
    seconds: float
    cpu_seconds: float = 0
    load: float = 0
    """The machine's load average over the run's last minute."""
    score: Score

    def __str__(self) -> str:
        score = self.score
        status = "" if score.status is None else f"exit {score.status}; "
        return (
            f"{self.name:<20} {self.solver:<8} {'solved' if score.solved else 'FAILED'} {score.spent.calls:>3} calls "
            f"{score.spent.tokens:>7,} tokens {self.seconds:>4.0f} s ({self.cpu_seconds:.0f} s CPU, load {self.load})  "
            f"{status}{score.note}"
        )


class Scoreboard:
    """The rows of one model and one limit on attempts. Of two rows for one run, the later counts."""

    def __init__(self, file: Path, model: str, attempts: int | None) -> None:
        self._file, self._model = file, model
        self._attempts: dict[Solver, int | None] = {"pilot": attempts, "baseline": None}
        self._rows: dict[tuple[str, Solver], Row] = {}
        file.parent.mkdir(parents=True, exist_ok=True)
        text = file.read_bytes() if file.exists() else b""
        # A run that was cut off may have left half a line.
        self._gap = "\n" if text and not text.endswith(b"\n") else ""
        for line in text.splitlines():
            with suppress(ValueError):
                row = Row.model_validate_json(line)
                if (row.model, row.attempts) == (model, self._attempts[row.solver]):
                    self._rows[row.name, row.solver] = row

    def row(self, name: str, solver: Solver) -> Row | None:
        return self._rows.get((name, solver))

    def add(self, name: str, group: str, solver: Solver, score: Score, seconds: float, cpu_seconds: float) -> None:
        row = self._rows[name, solver] = Row(
            name=name,
            group=group,
            solver=solver,
            model=self._model,
            attempts=self._attempts[solver],
            seconds=round(seconds, 1),
            cpu_seconds=round(cpu_seconds, 1),
            load=round(os.getloadavg()[0], 1),
            score=score,
        )
        with self._file.open("a", encoding="utf-8") as file:
            file.write(f"{self._gap}{row.model_dump_json()}\n")
        self._gap = ""

    def summary(self, names: Collection[str]) -> str:
        rows = [row for row in self._rows.values() if row.name in names]
        groups = sorted({row.group for row in rows})
        lines = [
            f"\n{self._model}, {counted(len(names), 'case')}; results in {self._file}\n",
            "| Group | Solver | Solved | Wrongly claimed | Calls | Tokens | Median tokens when solved |",
            "|---|---|---|---|---|---|---|",
        ]
        for group in [*groups, "all"] if len(groups) > 1 else groups:
            for solver in get_args(Solver):
                if scores := [row.score for row in rows if row.solver == solver and group in (row.group, "all")]:
                    lines.append(f"| {' | '.join([group, solver, *_totals(scores, solver)])} |")
        return "\n".join(lines)


def _totals(scores: Sequence[Score], solver: Solver) -> list[str]:
    solved = [score.spent.tokens for score in scores if score.solved]
    return [
        f"{len(solved)} of {len(scores)}",
        str(sum(score.status == 0 and not score.solved for score in scores)) if solver == "pilot" else "-",
        f"{sum(score.spent.calls for score in scores):,}",
        f"{sum(score.spent.tokens for score in scores):,}",
        f"{median(solved):,.0f}" if solved else "-",
    ]
