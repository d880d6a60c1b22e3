"""The checks of both sides, each in a form that can run on either side's files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from pilot.base.data import to_json
from pilot.base.errors import Refused
from pilot.checks.script import expand, with_sign_in
from pilot.checks.stack_detection import is_test_file
from pilot.comparison.sides import Both, Side
from pilot.schema.checks import Check, ShellCheck, SuiteCheck
from pilot.store.content import Content, Tree
from pilot.tools.verification import suite_of

Owner = Literal["a", "b", "both"]


@dataclass(frozen=True)
class Probe:
    check: Check
    owner: Owner
    home: Side
    """The side whose set-ups and test files it brings along."""
    tests: Tree | None
    """For a test suite: the files that take the place of the other side's tests."""

    def command_on(self, side: Side) -> str:
        how = self.check.how
        return how.command if isinstance(how, ShellCheck | SuiteCheck) else side.state.stack.run

    def obstacle_on(self, side: Side) -> str:
        """Why it could say nothing about that side."""
        if self.owner == "both" or side is self.home:
            return ""
        ours, theirs = self.home.state.stack, side.state.stack
        if self.tests is not None and ours.language.casefold() != theirs.language.casefold():
            return f"These tests are for {ours.language or 'another language'}, which {side.name} is not written in."
        if self.check.is_example and not theirs.run:
            return f"{side.name} has no command that starts the app."
        return ""


def probes_of(content: Content, sides: Both[Side]) -> list[Probe]:
    """A check that does the same on both sides is listed once, whatever its id and title."""
    ours, theirs = dict(_own(content, sides.a, "a")), dict(_own(content, sides.b, "b"))
    return [
        replace(probe, owner="both") if key in ours and key in theirs else probe
        for key, probe in (ours | theirs).items()
    ]


def _own(content: Content, side: Side, owner: Owner) -> Iterator[tuple[str, Probe]]:
    state = side.state
    tests = {path: entry for path, entry in sorted(content.tree(side.tree).items()) if is_test_file(path)}
    for check in (*suite_of(state), *state.live_checks):
        how = check.how
        if isinstance(how, ShellCheck | SuiteCheck):
            brought = tests if how.kind == "tests" or how.command == state.stack.test else None
            yield to_json([how, brought]), Probe(check, owner, side, brought)
            continue
        try:
            steps = [each.step for each in expand(how, with_sign_in(state.spec.setups, state.spec.sign_in))]
        except Refused:
            # Its run will say what is wrong with it.
            steps = []
        yield to_json([how.kind, steps or how, check.previous]), Probe(check, owner, side, None)
