"""Gives an HTTP or browser example a fresh server on fresh data."""

from collections.abc import Sequence
from dataclasses import replace

from pilot.checks.browser.chromium import Chromium
from pilot.checks.environment import CheckEnv, Finding
from pilot.checks.http import run_exchanges
from pilot.checks.results.evidence import error_lines
from pilot.checks.results.remedies import remedy_for
from pilot.checks.server import STARTUP_SECONDS, NotServing, serving
from pilot.schema.examples import BrowserAction, BrowserExample, HttpExample


def run_served(
    env: CheckEnv, example: HttpExample | BrowserExample, chromium: Chromium, sign_in: Sequence[BrowserAction]
) -> Finding:
    if isinstance(example, BrowserExample):
        chromium.start()
    patience = min(env.timeout, STARTUP_SECONDS)
    try:
        with serving(env.shell, env.stack, variables=env.variables, timeout=patience) as server:
            if isinstance(example, HttpExample):
                finding = run_exchanges(server, example, env.timeout)
            else:
                from pilot.checks.browser.visit import run_steps

                finding = chromium.visit(lambda context: run_steps(context, server, example, sign_in), env.timeout)
            return finding if finding.passed else replace(finding, remedy=remedy_for(server.log(), env.stack))
    except NotServing as failure:
        summary = " ".join([str(failure), *error_lines(failure.log)[-1:]])
        sections = {"Ran": f"$ {env.stack.run}", "Got": str(failure), "Server log": failure.log}
        return Finding(False, summary, sections, remedy=remedy_for(failure.log, env.stack))
