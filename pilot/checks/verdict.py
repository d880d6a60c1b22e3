"""Turns what a check found into its result."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pilot.checks.environment import CheckEnv, FaultyExample, Finding, Unrunnable
from pilot.checks.results.evidence import compose, shorten, tidy
from pilot.schema.checks import Result
from pilot.schema.pages import Seen


class Verdict(NamedTuple):
    result: Result
    screenshot: bytes = b""
    seen: Seen | None = None
    images: Sequence[bytes] = ()
    timed_out: bool = False

    def kept(self, keep_image: Callable[[bytes], str]) -> Result:
        for image in self.images:
            keep_image(image)
        return self.result.but(screenshots=(keep_image(self.screenshot),)) if self.screenshot else self.result


def judge(env: CheckEnv, check: str, title: str, examine: Callable[[], Finding]) -> Verdict:
    started, places = time.monotonic(), env.places
    try:
        finding = examine()
    except Unrunnable as remedy:
        return Verdict(Result(check=check, title=title, status="not_run", summary="not run", remedy=str(remedy)))
    except FaultyExample as fault:
        finding = Finding(False, f"The example is at fault: {fault}")
    summary = tidy(finding.summary, places)
    evidence = compose({name: tidy(text, places) for name, text in finding.sections.items()})
    result = Result(
        check=check,
        title=title,
        status="passed" if finding.passed else "failed",
        summary=shorten(summary.replace("\n", " "), 200),
        evidence="" if finding.passed else evidence or summary,
        tests=finding.tests,
        unproven=finding.unproven,
        remedy=tidy(finding.remedy, places),
        seconds=round(time.monotonic() - started, 2),
    )
    seen = finding.seen and finding.seen.but(
        **{name: tidy(text, places) for name, text in finding.seen if isinstance(text, str)}
    )
    return Verdict(result, finding.screenshot, seen, finding.images, finding.timed_out)
