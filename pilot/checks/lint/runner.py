"""Runs one linter on one version of the files, and judges a change by two such runs."""

import re
import time
from collections.abc import Mapping

from pilot.base.data import Data
from pilot.base.paths import SPEC
from pilot.base.text import counted, one_line
from pilot.checks.lint.findings import Complaint, complaints_in, new_complaints, without_numbers
from pilot.checks.results.evidence import compose, ending, plain, shorten, tidy
from pilot.checks.results.remedies import missing_program
from pilot.checks.suite.chains import Link, links_of
from pilot.checks.suite.frameworks import script_behind
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.file import File
from pilot.schema.checks import Linter, Result

_WARNINGS_COUNT = re.compile(r"too many warnings|max-warnings")
_GAVE_UP = "errors prevented further checking"


class Part(Data):
    """One failed command of those that `&&` joins."""

    complaints: tuple[Complaint, ...] = ()
    ending: str
    output: str = ""
    missing: str = ""
    """The program that was not found."""
    timed_out: bool = False


class Linted(Data):
    failed: dict[str, Part] = {}
    may_stop_early: bool = False
    """Whether it is a chain that cannot be taken apart."""
    seconds: float = 0


def run_linter(copies: Copies, source: Source, linter: Linter, timeout: float, variables: Mapping[str, str]) -> Linted:
    """Every part of a chain runs, or the old findings of the first would hide the new ones of the second."""

    def read(path: str) -> File | None:
        return source.read(source.tree[path]) if path in source.tree else None

    started, failed = time.monotonic(), {}
    with copies.lease(source) as copy:
        shell = copy.shell
        links = links_of(linter.command, shell.folder)
        may_stop_early = links is None and "&&" in linter.command + script_behind(linter.command, shell.folder)
        for link in links if links and len(links) > 1 else [Link(linter.command, linter.command)]:
            outcome = shell.run(link.command, timeout=timeout, variables=variables)
            if not outcome.ok:
                output = plain(shell.relative(outcome.output))
                failed[link.text] = Part(
                    complaints=tuple(complaints_in(output, source.tree, read)),
                    ending=ending(outcome),
                    output=compose({"": tidy(output, {str(shell.root): ""})}),
                    missing=missing_program(output),
                    timed_out=outcome.timed_out,
                )
    return Linted(failed=failed, may_stop_early=may_stop_early, seconds=round(time.monotonic() - started, 2))


def not_run(linter: Linter, why: str) -> Result:
    return Result(check=linter.check, title=linter.title, status="not_run", summary=shorten(why, 200))


def judged(linter: Linter, before: Linted, now: Linted) -> Result:
    result = Result(check=linter.check, title=linter.title, status="passed", seconds=now.seconds)
    old = [each for part in before.failed.values() for each in part.complaints]
    present = [each for part in now.failed.values() for each in part.complaints if each.path != SPEC]
    for text, part in now.failed.items():
        earlier = before.failed.get(text)
        if part.timed_out or (earlier and earlier.timed_out):
            return not_run(linter, "not run to its end: it did not finish within the time limit")
        if not part.complaints and (unseen := _unseen_lines(earlier, part)) is not None:
            evidence = compose({"Ran": f"$ {text}", "Got": f"It {part.ending}.", "Output that is new": unseen})
            return result.but(status="failed", summary=part.ending, evidence=evidence)
    if new := _that_count(new_complaints(old, present), before, now):
        listed = "\n".join(f"{each}\n    {each.source}".rstrip() for each in new)
        evidence = compose({"Ran": f"$ {linter.command}", "New findings (leave any others)": listed})
        summary = shorten(f"{counted(len(new), 'new finding')}: {new[0]}", 200)
        return result.but(status="failed", summary=summary, evidence=evidence)
    if broken := next((part for part in now.failed.values() if not part.complaints or _GAVE_UP in part.output), None):
        cause = f"it fails as it did before this change: {one_line(broken.output)}"
        return not_run(linter, f"not run: `{broken.missing}` is not installed" if broken.missing else cause)
    if now.failed and now.may_stop_early:
        return not_run(linter, "nothing new so far, but old findings may have kept the rest of it from running")
    return result.but(summary=f"nothing new; {counted(len(old), 'finding')} before" if now.failed else "no findings")


def _that_count(new: list[Complaint], before: Linted, now: Linted) -> list[Complaint]:
    """A warning fails nothing in a clean project, so it must not where old errors set the exit status."""
    is_strict = any(
        text not in before.failed or _WARNINGS_COUNT.search(part.output) for text, part in now.failed.items()
    )
    return [each for each in new if is_strict or not each.is_warning]


def _unseen_lines(before: Part | None, now: Part) -> str | None:
    """For a failure in which no finding can be read. None if it is the one that was there before."""
    if before is None or before.complaints:
        return now.output
    known = set(without_numbers(before.output).splitlines())
    return "\n".join(line for line in now.output.splitlines() if without_numbers(line) not in known) or None
