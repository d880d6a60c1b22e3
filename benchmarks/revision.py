"""Changes one old decision of a grown app in one of three ways, and says what that cost and what still works.

    python benchmarks/revision.py PROJECT --after N --marker NAME --to TEXT --way revise|rewind|change \\
        --out DIR --model PROVIDER:NAME [--base-url URL]

The app is the one that growth.py, with the same --out, has kept after request N. It is copied to OUT/PROJECT/WAY.
To rewind is to build the first request again, and then all the later ones in a single change.
"""

import argparse
import signal
from contextlib import suppress
from pathlib import Path

from growth_agents import PATIENCE
from growth_grading import Project, copy_app, failures
from harness import exit_with, load_cases, run_pilot

from pilot.api import Pilot
from pilot.base.errors import UsageError, Waiting
from pilot.cli.jsonl import JsonLines
from pilot.engine.user import User
from pilot.schema.events import Called, Spending


def commands_for(project: Project, root: Path, options: argparse.Namespace) -> list[list[str]]:
    if options.way == "revise":
        return [["revise", options.marker, "--to", options.to]]
    if options.way == "change":
        return [["change", f"I have changed my mind about the {options.marker}. I want this instead: {options.to}"]]
    Pilot(root, User(JsonLines(), assume_yes=True)).rewind(options.marker)
    with suppress(Waiting):
        Pilot(root, User(JsonLines()), {"model": options.model, "base_url": options.base_url}).resume()
    later = "\n\n".join(each.text.strip() for each in project.requests[1 : options.after])
    return [["resume", "--answer", options.to], ["change", later]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("project")
    add("--after", type=int, metavar="N", required=True)
    add("--marker", metavar="NAME", required=True)
    add("--to", metavar="TEXT", required=True)
    add("--way", choices=("revise", "rewind", "change"), required=True)
    add("--out", type=Path, metavar="DIR", required=True)
    add("--model", required=True, help="PROVIDER:NAME")
    add("--base-url", metavar="URL")
    parser.set_defaults(attempts=None, timeout=6 * 3600)
    options = parser.parse_args()
    [project] = load_cases("growth", Project, [options.project])
    folder = options.out.resolve() / project.name
    versions = {number: folder / "pilot" / str(number) / "app" for number in range(1, options.after + 1)}
    root = folder / options.way / "app"
    if not versions[options.after].is_dir():
        raise UsageError(f"There is no {versions[options.after]}. Run growth.py with this --out first.")
    if root.exists():
        raise UsageError(f"{root} exists already. Delete it to measure that way again.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    copy_app(versions[options.after], root)
    runs = [
        run_pilot([*words, "-C", str(root)], root, options, PATIENCE) for words in commands_for(project, root, options)
    ]
    spent = Spending.total([event.spent for run in runs for event in run.events if isinstance(event, Called)])
    tests = [test for test in project.tests() if test.holds_after(options.after)]
    failed = failures(project.entry, versions | {options.after: root}, tests)
    print(f"{options.way}: exit {[run.status for run in runs]}; {spent.in_words}")
    print(f"{len(tests) - len(failed)} of {len(tests)} hidden tests", *map(": ".join, failed.items()), sep="\n")
    return int(any(run.status for run in runs))


if __name__ == "__main__":
    exit_with(main)
