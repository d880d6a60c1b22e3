"""With the network off, only the sandbox's own loopback is left. So the whole check moves in with the server."""

import os
import sys
from pathlib import Path

import pilot
from pilot.base.data import Data, digest
from pilot.checks.browser.chromium import find_browser
from pilot.checks.environment import CheckEnv, Finding, Unrunnable, collect
from pilot.checks.errands import Errand, plays_of
from pilot.checks.results.evidence import ending
from pilot.checks.server import STARTUP_SECONDS
from pilot.schema.checks import Result, Stack
from pilot.schema.examples import BrowserAction
from pilot.schema.pages import Seen

_SECONDS_BESIDE_STEPS = 5 * STARTUP_SECONDS
_START = "import sys; sys.path += sys.argv[1:]; from pilot.checks.in_sandbox_main import main; main()"


class SandboxedCheck(Data):
    root: Path
    scratch: Path
    stack: Stack
    errand: Errand
    timeout: float
    browser: str | None

    def image(self, name: str) -> Path:
        return self.scratch / f"{digest(name)}.png"


class Report(Data):
    result: Result
    seen: Seen | None
    timed_out: bool


def run_in_sandbox(env: CheckEnv, errand: Errand, browser: str | None) -> Finding:
    if env.shell.sandbox.kind != "bubblewrap":
        raise Unrunnable(
            "With the network off, servers and stand-ins need bubblewrap. Install it, or switch `network` on."
        )
    job = SandboxedCheck(
        root=env.shell.root,
        scratch=env.scratch,
        stack=env.stack,
        errand=errand,
        timeout=env.timeout,
        browser=find_browser(browser) if any(play.has(BrowserAction) for play in plays_of(errand)) else None,
    )
    package = Path(pilot.__file__).parent
    libraries = [Path(entry) for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    outcome = env.shell.run(
        [sys.executable, "-I", "-B", "-c", _START, *map(os.fspath, [package.parent, *libraries])],
        # Each step has its own limit, and may have to start the server first.
        timeout=sum(len(play.steps) * 2 * env.timeout + _SECONDS_BESIDE_STEPS for play in plays_of(errand)),
        variables=env.given_variables,
        stdin=job.model_dump_json().encode(),
        readable=[package, Path(sys.prefix), *libraries],
    )
    if outcome.timed_out:
        return Finding(False, ending(outcome), timed_out=True)
    try:
        report = Report.model_validate_json(outcome.stdout)
    except ValueError as error:
        reason = outcome.stderr.strip().rpartition("\n")[2]
        raise Unrunnable(f"Pilot cannot run inside the sandbox ({reason}). Switch the `network` setting on.") from error
    result, seen = report.result, report.seen
    if result.status == "not_run":
        raise Unrunnable(result.remedy)
    return Finding(
        result.status == "passed",
        result.summary,
        {"": result.evidence},
        remedy=result.remedy,
        screenshot=collect(job.image(result.screenshots[0])) if result.screenshots else b"",
        seen=seen,
        images=[collect(job.image(page.image)) for page in seen.pages] if seen else (),
        timed_out=report.timed_out,
    )
