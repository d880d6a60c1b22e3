"""Pilot's own cost, in CPU time with that of its children. Each figure is a median, and each ratio's two sides are
measured in turn within one run.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median

from stand_ins import grow_record, step_seconds
from synthetic import PILOT, make_project, measured, module_path, private_folder, record_bytes, small_task

Row = tuple[str, str, str, bool]
"""What was measured, the figures, the target, and whether it holds."""

_LEAST_STEP_TARGET = 0.05
_RECORD_PROJECT_FILES = 200


class Bench:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self._folder, self._options = folder, options
        self.record = cache(self._record)

    def _record(self, steps: int) -> Path:
        root = (self._options.records or self._folder).resolve() / f"{steps}-steps"
        if not root.exists():
            make_project(root, _RECORD_PROJECT_FILES)
            grow_record(root, steps)
        return root

    def _medians(self, *timers: Callable[[], float]) -> list[float]:
        """The first round only warms the caches."""
        rounds = [[timer() for timer in timers] for _ in range(self._options.repeats + 1)]
        return [median(column) for column in zip(*rounds[1:], strict=True)]

    def _ratio(self, name: str, ours: Callable[[], float], theirs: Callable[[], float], most: float) -> Row:
        cost, base = self._medians(ours, theirs)
        return name, f"{_ms(cost)} / {_ms(base)} = {cost / base:.2f}", f"at most {most:g}", cost <= most * base

    def help(self) -> Iterator[Row]:
        if self._options.mini is None:
            print("--help is left out: name mini-swe-agent's program with --mini.", file=sys.stderr)
            return
        yield self._ratio(
            "`pilot --help` / `mini --help`", _timer(PILOT, "--help"), _timer(self._options.mini, "--help"), 0.6
        )

    def looking(self) -> Iterator[Row]:
        importing = _timer(sys.executable, "-c", "import sqlalchemy.orm")
        for name in ("status", "log"):
            command = _timer(PILOT, name, "-C", self.record(1000))
            yield self._ratio(f"`pilot {name}` on 1,000 steps / importing `sqlalchemy.orm`", command, importing, 2.5)

    def step(self) -> Iterator[Row]:
        for files in (2000, 20_000):
            root = self._folder / f"{files}-files"
            make_project(root, files)

            def by_git(root: Path = root) -> float:
                with (root / module_path(0)).open("a") as file:
                    file.write("# Edited.\n")
                return measured(["git", "add", "-A"], root).seconds + measured(["git", "write-tree"], root).seconds

            for author, by_hand in (("Pilot", False), ("the user", True)):
                cost = median(step_seconds(root, self._options.repeats, by_hand=by_hand))
                [base] = self._medians(by_git)
                most = max(3 * base, _LEAST_STEP_TARGET)
                name = f"One step among {files:,} files, one changed by {author} / `git add -A && git write-tree`"
                yield name, f"{_ms(cost)} / {_ms(base)} = {cost / base:.2f}", f"at most {_ms(most)}", cost <= most

    def history(self) -> Iterator[Row]:
        steps = self._options.steps
        sizes = [record_bytes(self.record(count)) for count in (100, 1000, steps)]
        early, late = (sizes[1] - sizes[0]) / 900, (sizes[2] - sizes[1]) / (steps - 1000)
        name = f"Record's growth for each step, from 1,000 to {steps:,} / from 100 to 1,000"
        yield name, f"{late:,.0f} B / {early:,.0f} B = {late / early:.2f}", "linear", late <= 1.1 * early
        timers: dict[str, Callable[[int], float]] = {
            "`resume --answer`": self._resume,
            "`rewind` by 50 steps": lambda count: self._rewind(count, count - 50),
            "`rewind` to step 50": lambda count: self._rewind(count, 50),
        }
        for name, timer in timers.items():
            yield self._ratio(f"{name} at {steps:,} steps / at 100", partial(timer, steps), partial(timer, 100), 1.5)

    def _resume(self, steps: int) -> float:
        return measured([PILOT, "resume", "--answer", "1"], self.record(steps), status=3).seconds

    def _rewind(self, steps: int, target: int) -> float:
        cost = measured([PILOT, "rewind", target, "--yes"], self.record(steps))
        measured([PILOT, "undo", "--yes"], self.record(steps))
        return cost.seconds

    def memory(self) -> Iterator[Row]:
        root = self._folder / "memory"
        make_project(root, 20_000)
        costs = {"`init`": measured([PILOT, "init"], root), "`change`": small_task(root)[0]}
        costs["a second `change`"] = small_task(root, "farewell")[0]
        for name, cost in costs.items():
            figures = f"{cost.peak_bytes / 1e6:.0f} MB (in {cost.seconds:.1f} s)"
            yield f"Peak memory of {name} among 20,000 files", figures, "under 250 MB", cost.peak_bytes < 250e6


def _timer(*command: object) -> Callable[[], float]:
    return lambda: measured(command).seconds


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def main() -> None:
    parts = ["help", "looking", "step", "history", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--mini", metavar="PROGRAM", help="mini-swe-agent's `mini`, from an environment of its own")
    parser.add_argument("--repeats", type=int, default=9, metavar="N")
    parser.add_argument("--steps", type=int, default=10_000, metavar="N", help="of the long record")
    parser.add_argument("--records", type=Path, metavar="DIR", help="keep the records there, and use them again")
    options = parser.parse_args()
    # An installed program starts from compiled code.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| | Measured | Target | Holds |\n|---|---|---|---|")
    with private_folder() as folder:
        bench = Bench(folder, options)
        for part in options.only:
            for name, figures, target, holds in getattr(bench, part)():
                print(f"| {name} | {figures} | {target} | {'yes' if holds else 'no'} |", flush=True)
    print(f"\n{os.cpu_count()} cores, load {os.getloadavg()[1]:.1f}, Python {sys.version.split()[0]}")


if __name__ == "__main__":
    main()
