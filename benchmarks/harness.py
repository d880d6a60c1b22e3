"""What the repair and app benchmarks share: options, folders, running Pilot, and the loop over the cases."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from scores import Score, Scoreboard, Solver

from pilot.base.data import Data, digest
from pilot.base.errors import PilotError, UsageError
from pilot.checks.browser.chromium import Browsers
from pilot.checks.runner import Checker
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.project.config import load_settings
from pilot.schema.checks import Stack
from pilot.schema.events import EVENTS, Called, Event, Spending
from pilot.shell.cleanup import remove_tree
from pilot.shell.runner import Shell
from pilot.shell.sandbox.folders import Folders
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox

HERE = Path(__file__).parent
_PILOT = [sys.executable, "-c", "import sys; from pilot.cli.main import main; sys.exit(main())"]
_SECONDS_TO_STOP = 30


class Case(Data):
    model_config = Data.model_config | {"extra": "forbid"}

    name: str
    group: str


C = TypeVar("C", bound=Case)


class NoTrial(PilotError):
    """The model never had its turn, so there is nothing to score."""


@dataclass(frozen=True)
class PilotRun:
    events: list[Event]
    spent: Spending
    status: int | Literal["timeout"]


def parser_for(benchmark: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--model", help="PROVIDER:NAME, for Pilot and the baseline alike")
    add("--base-url", metavar="URL")
    add("--only", nargs="+", default=[], metavar="NAME", help="names of cases or of groups")
    add("--list", action="store_true", help="show the cases")
    add("--attempts", type=int, metavar="N", help="fixes that Pilot may try for one failure")
    add("--timeout", type=float, default=3600, metavar="SECONDS", help="for one run of Pilot (default: %(default)s)")
    add("--keep", type=Path, metavar="DIR", help="keep each run's folder, with its events or reply, under DIR")
    add("--skip-baseline", action="store_true")
    add("--skip-pilot", action="store_true")
    results = HERE / "results" / f"{benchmark}.jsonl"
    add("--results", type=Path, default=results, metavar="FILE", help="runs that it already holds are not repeated")
    add("--again", action="store_true", help="repeat those too")
    return parser


def load_cases(folder: str, shape: type[C], only: Sequence[str]) -> list[C]:
    paths = sorted((HERE / folder).glob("*.toml"))
    cases = [shape.model_validate({"name": path.stem, **tomllib.loads(path.read_text("utf-8"))}) for path in paths]
    if unknown := set(only) - {word for case in cases for word in (case.name, case.group)}:
        raise UsageError(f"There is no case or group named {', '.join(sorted(unknown))}. See --list.")
    return [case for case in cases if not only or {case.name, case.group} & set(only)]


def write_files(root: Path, files: Mapping[str, str]) -> None:
    root.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, "utf-8")


@contextmanager
def workplace(keep: Path | None = None, label: str = "") -> Iterator[Path]:
    """The path for a project, in a new folder that also takes its logs."""
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        yield Path(tempfile.mkdtemp(prefix=f"{label}-", dir=keep)).resolve() / "project"
        return
    root = Path(tempfile.mkdtemp(prefix="pilot-benchmark-")).resolve() / "project"
    try:
        yield root
    finally:
        remove_tree(str(Folders(root).base))
        remove_tree(str(root.parent))


def checker_for(root: Path, stack: Stack, timeout: float) -> Checker:
    settings = load_settings(None, {})
    shell = Shell(root, Sandbox.choose(root, settings, Grants()))
    return Checker(
        Copies(shell),
        Source.of_folder(root),
        stack,
        timeout=timeout,
        keep_image=digest,
        browsers=Browsers(settings.browser, network=settings.network),
    )


def run_pilot(
    arguments: Sequence[str], root: Path, options: argparse.Namespace, defaults: Mapping[str, str] = {}
) -> PilotRun:
    """`defaults` are variables that the caller's own override."""
    command = [*_PILOT, *arguments, "--yes", "--json", "--model", options.model]
    command += ["--base-url", options.base_url] if options.base_url else []
    attempts = {"PILOT_FIX_ATTEMPTS": str(options.attempts)} if options.attempts else {}
    output, errors = root.with_name("events.jsonl"), root.with_name("stderr.txt")
    with output.open("wb") as stdout, errors.open("wb") as stderr:
        environment = {**defaults, **os.environ, **attempts}
        process = subprocess.Popen(
            command, cwd=root.parent, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        )
        status = _wait(process, options.timeout)
    events: list[Event] = []
    for line in output.read_bytes().splitlines():
        # Questions and errors are printed too, and are not events.
        with suppress(ValueError):
            events.append(EVENTS.validate_json(line))
    totals = [event.total for event in events if isinstance(event, Called)]
    if not totals and status != "timeout":
        said = errors.read_text("utf-8", "replace").strip() or output.read_text("utf-8", "replace").strip()
        raise NoTrial(f"Pilot exited with {status} before any model call: {''.join(said.splitlines()[-1:])}")
    return PilotRun(events, totals[-1] if totals else Spending(), status)


def _wait(process: subprocess.Popen[bytes], timeout: float) -> int | Literal["timeout"]:
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        return "timeout"
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_STOP)
        process.kill()
        process.wait()


def _cpu_seconds() -> float:
    """Of this process, and of those that it has waited for."""
    return sum(os.times()[:4])


def compare(
    cases: Sequence[C], solvers: Mapping[Solver, Callable[[C, Path], Score]], options: argparse.Namespace
) -> int:
    """Runs whatever the results file lacks, and prints the totals."""
    if not options.model:
        raise UsageError("Name a model with --model PROVIDER:NAME.")
    board = Scoreboard(options.results, options.model, options.attempts)
    skipped = {"pilot": options.skip_pilot, "baseline": options.skip_baseline}
    unscored = 0
    # One solver after the other, so that an embedded model is never in memory twice.
    for solver, solve in solvers.items():
        for case in [] if skipped[solver] else cases:
            if options.again or not board.row(case.name, solver):
                started, cpu_before = time.monotonic(), _cpu_seconds()
                try:
                    with workplace(options.keep, f"{case.name}-{solver}") as root:
                        score = solve(case, root)
                except NoTrial as reason:
                    print(f"{case.name}, {solver}: not scored. {reason}", file=sys.stderr, flush=True)
                    unscored += 1
                    continue
                board.add(case.name, case.group, solver, score, time.monotonic() - started, _cpu_seconds() - cpu_before)
            print(board.row(case.name, solver), flush=True)
    print(board.summary([case.name for case in cases]))
    return 1 if unscored else 0


def exit_with(main: Callable[[], int]) -> None:
    try:
        sys.exit(main())
    except PilotError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
