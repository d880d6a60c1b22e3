"""Measures how many planted faults `pilot test` finds, and what else it reports.

    python benchmarks/tester.py --model PROVIDER:NAME [--only NAME_OR_GROUP ...]
    python benchmarks/tester.py --verify

Each file in planted/ holds a sound model-written app, its examples, and edits that plant faults which the examples
miss. The groups are page, api and tool; the page needs Playwright and Chromium. No model judges: a finding is matched
to a fault by running its example with and without that fault.

Whoever writes the Tester's prompt should not read planted/. A measurement names the faults; --verify does not.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Literal

from git import Actor, Repo
from harness import Case, NoTrial, checker_for, exit_with, load_cases, run_pilot, workplace, write_files

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.checks.script import parse_script, script_of
from pilot.files.edits.edits import Replace
from pilot.schema import events
from pilot.schema.checks import Check, Result, Stack

EXAMPLE_SECONDS = 30
# Someone may be writing each reply while Pilot waits.
SECONDS_FOR_A_REPLY = 7200
SECONDS_FOR_AN_APP = 86400


class Fault(Data):
    name: str
    edit: Replace
    script: str
    """It passes on the sound app, and fails with this fault alone."""


class App(Case):
    group: Literal["page", "api", "tool"]
    description: str
    stack: Stack
    files: dict[str, str]
    examples: dict[str, str]
    faults: tuple[Fault, ...]

    def files_with(self, faults: Sequence[Fault]) -> dict[str, str]:
        files = dict(self.files)
        for fault in faults:
            edit = fault.edit
            if files[edit.path].count(edit.search) != 1:
                number = self.faults.index(fault) + 1
                raise UsageError(f"{self.name}: the search text of fault {number} must occur once in {edit.path}.")
            files[edit.path] = files[edit.path].replace(edit.search, edit.replacement)
        return files


@dataclass(frozen=True)
class ScoredFinding:
    check: Check
    faults: tuple[Fault, ...]
    """Those that it is matched to."""
    on_faulty: Result
    on_sound: Result

    @property
    def doubt(self) -> str:
        """Why a person should read it."""
        if self.on_faulty.status == "passed":
            return "it does not fail on the faulty app"
        if self.on_sound.status == "failed":
            return "false, or a fault that was not planted"
        return "" if self.faults else "it fails only with several faults together"


def check_of(title: str, script: str) -> Check:
    return Check(id=title, title=title, how=parse_script(script), owner="user")


def run_checks(app: App, faults: Sequence[Fault], checks: Sequence[Check]) -> list[Result]:
    """On a new copy of the app that has just these faults."""
    if not checks:
        return []
    with workplace() as root:
        write_files(root, app.files_with(faults))
        with checker_for(root, app.stack, EXAMPLE_SECONDS) as checker:
            results = list(checker.run_all(checks))
    if skipped := next((result for result in results if result.status == "not_run"), None):
        raise UsageError(f"The checks of {app.name} cannot run. {skipped.remedy or skipped.summary}")
    return results


def flaws(app: App) -> list[str]:
    """What keeps this app from being a fair case. Faults go by their numbers, so that nothing is given away."""
    examples = [check_of(f'the example "{title}"', script) for title, script in app.examples.items()]
    scripts = [check_of(f"the script of fault {number}", fault.script) for number, fault in enumerate(app.faults, 1)]
    found = [
        f"{result.title} fails on the {version} app: {result.summary}"
        for version, faults, checks in (("sound", (), examples + scripts), ("faulty", app.faults, examples))
        for result in run_checks(app, faults, checks)
        if result.status != "passed"
    ]
    for fault, script in zip(app.faults, scripts, strict=True):
        if run_checks(app, [fault], [script])[0].status != "failed":
            found.append(f"{script.title} passes with that fault")
    return found


def verify(apps: Sequence[App]) -> int:
    fair = 0
    for app in apps:
        found = flaws(app)
        fair += not found
        summary = f"{len(app.examples)} examples miss {len(app.faults)} faults, and each fault's script shows it"
        print(f"{app.name:<12} {'; '.join(found) or summary}", flush=True)
    print(f"{fair} of {len(apps)} apps are fair cases.")
    return 0 if fair == len(apps) else 1


def score(app: App, findings: Sequence[Check]) -> list[ScoredFinding]:
    """A finding that fails on the faulty app is matched to the fault whose mending makes it pass.

    It may run into several faults, so that no one mending is enough. If it passes on the sound app, it is then matched
    to each fault that makes it fail alone.
    """
    on_faulty, on_sound = run_checks(app, app.faults, findings), run_checks(app, (), findings)
    matches: list[list[Fault]] = [[] for _ in findings]

    def ending_as(status: str, faults: Sequence[Fault], places: Sequence[int]) -> list[int]:
        results = run_checks(app, faults, [findings[place] for place in places])
        return [place for place, result in zip(places, results, strict=True) if result.status == status]

    failing = [place for place, result in enumerate(on_faulty) if result.status == "failed"]
    for fault in app.faults:
        for place in ending_as("passed", [other for other in app.faults if other != fault], failing):
            matches[place].append(fault)
    unmatched = [place for place in failing if not matches[place] and on_sound[place].status == "passed"]
    for fault in app.faults:
        for place in ending_as("failed", [fault], unmatched):
            matches[place].append(fault)
    return [ScoredFinding(*each) for each in zip(findings, map(tuple, matches), on_faulty, on_sound, strict=True)]


def faults_found(scored: Sequence[ScoredFinding]) -> set[str]:
    return {fault.name for finding in scored for fault in finding.faults}


def report(app: App, scored: Sequence[ScoredFinding]) -> str:
    found = faults_found(scored)
    lines = [f"{app.name}: {len(found)} of {len(app.faults)} faults found"]
    lines += [f"  {'found' if fault.name in found else 'missed'}: {fault.name}" for fault in app.faults]
    for finding in scored:
        if finding.doubt:
            lines += [f"  {finding.doubt}: {finding.check.title}", indent(script_of(finding.check.how), " " * 6)]
            if finding.on_sound.status == "failed":
                lines += [
                    "    On the sound app:",
                    indent(finding.on_sound.evidence or finding.on_sound.summary, " " * 6),
                ]
    return "\n".join(lines)


def run_tester(app: App, options: argparse.Namespace) -> tuple["events.Tested", events.Spending]:
    with workplace(options.keep, app.name) as root:
        write_files(root, app.files_with(app.faults))
        with Repo.init(root) as repository:
            author = Actor("Benchmark", "benchmark@example.invalid")
            repository.index.add(list(app.files))
            repository.index.commit("Write the app", author=author, committer=author, skip_hooks=True)
        arguments = ["test", app.description.strip(), "-C", str(root), "--run", app.stack.run, "--no-fix"]
        arguments += ["--server"] if app.stack.serves else []
        patience = {f"PILOT_{name}_TIMEOUT": str(SECONDS_FOR_A_REPLY) for name in ("FIRST_TOKEN", "IDLE")}
        run = run_pilot(arguments, root, options, patience)
    for event in run.events:
        if isinstance(event, events.Tested):
            return event, run.spent
    raise NoTrial(f"Pilot ended ({run.status}) after {run.spent.calls} calls, without the Tester's report.")


def measure(apps: Sequence[App], options: argparse.Namespace) -> int:
    if not options.model:
        raise UsageError("Name a model with --model PROVIDER:NAME, or add --verify.")
    # A missing browser is better known before anything is paid for.
    for app in apps:
        run_checks(app, app.faults, [check_of(*next(iter(app.examples.items())))])
    found = doubtful = unscored = 0
    for app in apps:
        try:
            tested, spent = run_tester(app, options)
        except NoTrial as reason:
            print(f"{app.name}: not scored. {reason}", file=sys.stderr, flush=True)
            unscored += 1
            continue
        scored = score(app, tested.findings)
        found += len(faults_found(scored))
        doubtful += sum(bool(finding.doubt) for finding in scored)
        print(report(app, scored))
        for suggestion in tested.suggestions:
            print(f"  suggested: {suggestion}")
        print(f"  {spent.calls} calls, {spent.input_tokens:,} tokens in, {spent.output_tokens:,} out", flush=True)
    planted = sum(len(app.faults) for app in apps)
    print(f"Faults found: {found} of {planted}. Findings to read: {doubtful}. Apps not scored: {unscored}.")
    return 1 if unscored else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--verify", action="store_true", help="check the apps, their examples and their faults; no model")
    add("--model", help="PROVIDER:NAME")
    add("--base-url", metavar="URL")
    add("--only", nargs="+", default=[], metavar="NAME", help="names of apps or of groups")
    add("--keep", type=Path, metavar="DIR", help="keep each run's folder, with its events, under DIR")
    parser.set_defaults(attempts=None, timeout=SECONDS_FOR_AN_APP)
    options = parser.parse_args()
    try:
        apps = load_cases("planted", App, options.only)
    except UsageError as error:
        raise UsageError("--only takes page, api, tool, or the name of a file in planted/ without .toml.") from error
    return verify(apps) if options.verify else measure(apps, options)


if __name__ == "__main__":
    exit_with(main)
