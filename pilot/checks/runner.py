"""Runs checks, and believes only exit codes and what it sees."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Self

from pilot.checks.browser.chromium import Chromium
from pilot.checks.command import run_commands
from pilot.checks.environment import CheckEnv, FaultyExample, Finding, Unrunnable
from pilot.checks.in_sandbox import run_in_sandbox
from pilot.checks.results.evidence import compose, ending, shorten, tidy
from pilot.checks.results.remedies import install_remedy
from pilot.checks.server import is_cut_off
from pilot.checks.suite.runner import run_suite
from pilot.checks.web_example import run_served
from pilot.schema.checks import Check, Result, ShellCheck, Stack, SuiteCheck
from pilot.schema.examples import BrowserAction, CommandExample
from pilot.shell.runner import Shell


class Checker:
    def __init__(
        self,
        shell: Shell,
        stack: Stack,
        *,
        timeout: float,
        variables: Mapping[str, str] = {},
        keep_image: Callable[[bytes], str],
        browser: str | None = None,
        network: bool = True,
        sign_in: Sequence[BrowserAction] = (),
    ) -> None:
        self._shell = shell
        self._stack = stack
        self._timeout = timeout
        self._variables = variables
        self._keep_image = keep_image
        self._browser = browser
        self._sign_in = tuple(sign_in)
        self._chromium = Chromium(browser, network=network)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._chromium.close()

    def run(self, check: Check, only: Sequence[str] = ()) -> Result:
        """`only` narrows a suite to these test ids or test files, where its runner allows."""
        return self._result(check.id, check.title, lambda env: self._examine(env, check, only))

    def install(self) -> Result:
        return self._result("install", "Install the dependencies", _install)

    def _examine(self, env: CheckEnv, check: Check, only: Sequence[str]) -> Finding:
        how = check.how
        if isinstance(how, ShellCheck | SuiteCheck):
            if not how.command.strip():
                return Finding(False, "the check has no command")
            return run_suite(env, how, only)
        if not self._stack.run.strip():
            return Finding(False, "the app has no run command")
        if isinstance(how, CommandExample):
            return run_commands(env, how)
        if is_cut_off(self._shell):
            return run_in_sandbox(env, check, self._browser, self._sign_in)
        return run_served(env, how, self._chromium, self._sign_in)

    def _result(self, check: str, title: str, examine: Callable[[CheckEnv], Finding]) -> Result:
        started = time.monotonic()
        with self._shell.scratch() as scratch:
            env = CheckEnv(self._shell, self._stack, self._timeout, scratch, self._variables)
            places = env.places
            try:
                finding = examine(env)
            except Unrunnable as remedy:
                return Result(check=check, title=title, status="not_run", summary="not run", remedy=str(remedy))
            except FaultyExample as fault:
                finding = Finding(False, f"The example is at fault: {fault}")
        summary = tidy(finding.summary, places)
        evidence = compose({name: tidy(text, places) for name, text in finding.sections.items()})
        return Result(
            check=check,
            title=title,
            status="passed" if finding.passed else "failed",
            summary=shorten(summary.replace("\n", " "), 200),
            evidence="" if finding.passed else evidence or summary,
            tests=finding.tests,
            unproven=finding.unproven,
            remedy=tidy(finding.remedy, places),
            screenshots=(self._keep_image(finding.screenshot),) if finding.screenshot else (),
            seconds=round(time.monotonic() - started, 2),
        )


def _install(env: CheckEnv) -> Finding:
    if not env.stack.install.strip():
        return Finding(True, "nothing to install")
    outcome = env.shell.run(env.stack.install, timeout=env.timeout, variables=env.variables)
    if outcome.ok:
        return Finding(True, "installed")
    sections = {"Ran": f"$ {env.stack.install}", "Got": f"It {ending(outcome)}.", "Output": outcome.output}
    return Finding(False, f"the install {ending(outcome)}", sections, remedy=install_remedy(outcome.output))
