"""Runs each side's checks on both sides' files, and pictures their pages. Nothing of it goes on record."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from typing import Literal

from pilot.base.data import Data, digest
from pilot.checks.browser.chromium import Browsers
from pilot.checks.results.remedies import lacks_package
from pilot.checks.runner import Checker
from pilot.comparison.bench import Bench, NotInstalled, bench_for, install_needed
from pilot.comparison.probes import Owner, Probe, probes_of
from pilot.comparison.sides import Both, Side
from pilot.context.redaction import Redactor, secrets_of
from pilot.context.session import Session
from pilot.copies.copies import Copies
from pilot.schema.checks import Result
from pilot.schema.pages import Seen
from pilot.timeline.scratch import unstored_scan
from pilot.tools.sweep import has_pages, tour_of


class Row(Data):
    """One check, and what it did on each side."""

    title: str
    kind: Literal["example", "tests", "shell"]
    owner: Owner
    a: Result
    b: Result

    @property
    def differs(self) -> bool:
        return self.a.status != self.b.status

    @property
    def passes_on_both(self) -> bool:
        return self.a.status == self.b.status == "passed"


class Evidence(Data):
    checks: tuple[Row, ...]
    """First those on which the sides differ, and last those that pass on both."""
    a: Seen
    b: Seen
    sandbox: str
    """What confined the commands, where that was less than the full sandbox."""

    @property
    def tallies(self) -> Both[str]:
        return Both(_tally([row.a for row in self.checks]), _tally([row.b for row in self.checks]))


class Trials:
    """A command runs only if the session allows it. The record must show files as they are, without a mask."""

    def __init__(self, session: Session, sides: Both[Side]) -> None:
        self._session, self._sides = session, sides
        self._content = session.project.record.content
        self._probes = probes_of(self._content, sides)
        self._browsers = Browsers(session.settings.browser, network=session.settings.network)
        root = session.project.root
        self._scan = unstored_scan(root, session.project.worktree.inherited_rules)
        self.redactor = Redactor(secrets_of(root, self._scan, session.settings))
        self.images: dict[str, bytes] = {}
        """By their hashes, as the evidence names them."""

    def commands_to_allow(self, *, with_servers: bool) -> list[str]:
        """`with_servers`: a web app is to be started even if no check would do that."""
        wanted = []
        for side in self._sides:
            commands = [each.command_on(side) for each in self._probes if not each.obstacle_on(side)]
            commands += [side.state.stack.run] if with_servers and side.state.stack.serves else []
            wanted += [install_needed(self._session, side), *commands] if commands else []
        return [command for command in dict.fromkeys(wanted) if command and not self._session.allows(command)]

    def has_pages(self, side: Side) -> bool:
        return has_pages(side.state, self._content.tree(side.tree))

    def run(self, *, with_pages: bool) -> Evidence:
        with closing(self._browsers):
            (on_a, seen_a), (on_b, seen_b) = (
                self._on(side, with_pages=with_pages and self.has_pages(side)) for side in self._sides
            )
        rows = sorted(map(_row, self._probes, on_a, on_b), key=lambda row: (not row.differs, row.passes_on_both))
        shell = self._session.shell
        is_weak = shell.sandbox.kind != "bubblewrap" and any(each.status != "not_run" for each in (*on_a, *on_b))
        found = Evidence(checks=tuple(rows), a=seen_a, b=seen_b, sandbox=Copies(shell).describe() if is_weak else "")
        return Evidence.model_validate(self.redactor.data(found.model_dump(mode="json")))

    def _on(self, side: Side, *, with_pages: bool) -> tuple[list[Result], Seen]:
        obstacles = [each.obstacle_on(side) or self._refusal(each.command_on(side)) for each in self._probes]
        due = [probe for probe, obstacle in zip(self._probes, obstacles, strict=True) if not obstacle]
        results: list[Result] = []
        seen = Seen()
        try:
            if due or with_pages:
                with bench_for(self._session, side, self._scan) as bench:
                    results = list(self._results(bench, side, due))
                    seen = self._pages(bench, side) if with_pages else seen
        except NotInstalled as reason:
            results = [_not_run(probe, str(reason)) for probe in due]
            seen = Seen(gaps=(str(reason),)) if with_pages else seen
        ran = iter(results)
        return [_not_run(*pair) if pair[1] else next(ran) for pair in zip(self._probes, obstacles, strict=True)], seen

    def _refusal(self, command: str) -> str:
        return "" if not command or self._session.allows(command) else f"`{command}` was not allowed to run."

    def _results(self, bench: Bench, side: Side, probes: Sequence[Probe]) -> Iterator[Result]:
        def setting(probe: Probe) -> tuple[object, ...]:
            return probe.home.step, probe.tests, probe.check.previous, probe.check.is_example

        for _, group in groupby(probes, setting):
            alike = list(group)
            checker = self._checker(bench, side, alike[0])
            with closing(checker.run_all([each.check for each in alike])) as results:
                for probe in alike:
                    self._session.frontend.busy(f"on {side.name}: {probe.check.title}")
                    yield _blamed(next(results), probe, side)

    def _pages(self, bench: Bench, side: Side) -> Seen:
        if refusal := self._refusal(side.state.stack.run):
            return Seen(gaps=(refusal,))
        self._session.frontend.busy(f"on {side.name}: looking at every page")
        return self._checker(bench, side).look(tour_of(side.state, side.state.live_checks))

    def _checker(self, bench: Bench, side: Side, probe: Probe | None = None) -> Checker:
        """The app is the side's, started its own way. What a check brings along is its owner's."""
        settings, stack, spec = self._session.settings, side.state.stack, (probe.home if probe else side).state.spec
        previous = probe.check.previous if probe else ""
        return Checker(
            bench.copies,
            bench.source if probe is None or probe.tests is None else bench.with_tests(probe.tests),
            stack,
            timeout=settings.example_timeout if probe is None or probe.check.is_example else settings.command_timeout,
            variables=self._session.app_variables(stack.secrets),
            keep_image=self._keep,
            browsers=self._browsers,
            sign_in=spec.sign_in,
            setups=spec.setups,
            previous=replace(bench.source, tree=self._content.tree(previous)) if previous else None,
        )

    def _keep(self, image: bytes) -> str:
        self.images[digest(image)] = image
        return digest(image)


def _row(probe: Probe, a: Result, b: Result) -> Row:
    kind = "example" if probe.check.is_example else "shell" if probe.tests is None else "tests"
    return Row(title=probe.check.title, kind=kind, owner=probe.owner, a=a, b=b)


def _tally(results: Sequence[Result]) -> str:
    statuses = [each.status for each in results]
    not_run = f", with {statuses.count('not_run')} not run" if "not_run" in statuses else ""
    return f"passes {statuses.count('passed')} of {len(statuses)}{not_run}"


def _not_run(probe: Probe, why: str) -> Result:
    return Result(check=probe.check.id, title=probe.check.title, status="not_run", summary="not run", remedy=why)


def _blamed(result: Result, probe: Probe, side: Side) -> Result:
    """A failure that lies in the machine says nothing about the code."""
    if result.status == "failed" and result.remedy:
        return result.but(status="not_run", summary="not run")
    is_visiting = probe.tests is not None and probe.owner != "both" and side is not probe.home
    if is_visiting and result.status == "failed" and lacks_package(result.evidence):
        return result.but(summary=f"{result.summary}; they import something that {side.name} lacks")
    return result
