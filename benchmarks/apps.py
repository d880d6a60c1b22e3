"""Measures how many apps `pilot new` builds correctly, beside one prompt to the same model.

    python benchmarks/apps.py --model PROVIDER:NAME [--only NAME_OR_GROUP ...]
    python benchmarks/apps.py --only NAME --grade DIR

Each file in descriptions/ holds a model-written description and hidden checks. An app counts as built when it passes
them all. The groups are tiny, tool, api and page; pages need Playwright and Chromium.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Literal

from baseline import one_shot
from harness import Case, checker_for, compare, exit_with, load_cases, parser_for, run_pilot
from scores import Score

from pilot.base.errors import UsageError
from pilot.base.text import one_line
from pilot.checks.browser.chromium import find_browser
from pilot.checks.environment import Unrunnable
from pilot.project.config import load_settings
from pilot.schema.checks import Check, Result, Stack
from pilot.schema.events import PlanProposed
from pilot.schema.examples import Example

EXAMPLE_SECONDS = 30
INSTALL_SECONDS = 600


class App(Case):
    group: Literal["tiny", "tool", "api", "page"]
    description: str
    checks: dict[str, Example]

    @property
    def entry(self) -> str:
        return "index.html" if self.group == "page" else "main.py"

    @property
    def stack(self) -> Stack:
        """How the baseline's app is run. Pilot chooses its own."""
        if self.group == "page":
            return Stack(run="python3 -m http.server $PORT --bind 127.0.0.1", serves=True)
        return Stack(run="python3 main.py", serves=self.group == "api")


def run_checks(app: App, root: Path, stack: Stack) -> list[Result]:
    # A build that stopped early may not have got as far as its install.
    with checker_for(root, stack, INSTALL_SECONDS) as checker:
        checker.install()
    with checker_for(root, stack, EXAMPLE_SECONDS) as checker:
        results = [checker.run(Check(id=name, title=name, how=how, owner="user")) for name, how in app.checks.items()]
    if remedy := next((result.remedy for result in results if result.status == "not_run"), ""):
        raise UsageError(f"The checks of {app.name} cannot run. {remedy}")
    return results


def grade(app: App, root: Path, stack: Stack) -> Score:
    results = run_checks(app, root, stack)
    failures = [f"{result.title}: {result.summary}" for result in results if result.status != "passed"]
    passed = f"{len(results) - len(failures)} of {len(results)} checks"
    return Score(solved=not failures, note=one_line("; ".join([passed, *failures[:1]]), 200))


def with_pilot(options: argparse.Namespace, app: App, root: Path) -> Score:
    run = run_pilot(["new", app.description.strip(), "--dir", str(root)], root, options)
    plans = [event for event in run.events if isinstance(event, PlanProposed)]
    score = grade(app, root, plans[-1].stack) if plans else Score(solved=False, note="there is no plan")
    return score.but(spent=run.spent, status=run.status)


def with_one_prompt(options: argparse.Namespace, app: App, root: Path) -> Score:
    root.mkdir()
    shot = one_shot("app.jinja", root, options, {app.entry: ""}, app=app)
    score = Score(solved=False, note=shot.trouble) if shot.trouble else grade(app, root, app.stack)
    return score.but(spent=shot.spent)


def show_checks(apps: list[App], root: Path, run: str | None) -> int:
    if len(apps) != 1 or not root.is_dir():
        raise UsageError("--grade takes a folder that exists, and one app named with --only.")
    stack = apps[0].stack
    results = run_checks(apps[0], root.resolve(), stack.but(run=run or stack.run))
    for result in results:
        print(f"{result.status:<7} {result.title}: {result.summary}")
    return 0 if all(result.status == "passed" for result in results) else 1


def require_browser() -> None:
    """Better known before anything is paid for."""
    try:
        find_browser(load_settings(None, {}).browser)
    except Unrunnable as remedy:
        raise UsageError(f"{remedy} To leave the pages out, add: --only tiny tool api") from remedy


def main() -> int:
    parser = parser_for("apps", __doc__)
    parser.add_argument("--grade", type=Path, metavar="DIR", help="run one app's hidden checks on a folder; no model")
    parser.add_argument("--run", metavar="COMMAND", help="how --grade starts it, if not from main.py or index.html")
    options = parser.parse_args()
    apps = load_cases("descriptions", App, options.only)
    if options.list:
        print("\n".join(f"{app.name:<20} {app.group:<5} {one_line(app.description, 90)}" for app in apps))
        return 0
    if any(app.group == "page" for app in apps):
        require_browser()
    if options.grade:
        return show_checks(apps, options.grade, options.run)
    return compare(
        apps, {"pilot": partial(with_pilot, options), "baseline": partial(with_one_prompt, options)}, options
    )


if __name__ == "__main__":
    exit_with(main)
