"""Gives an HTTP or browser example a fresh server on fresh data."""

from collections.abc import Sequence
from dataclasses import replace

from pilot.checks.chromium import Chromium
from pilot.checks.evidence import error_lines
from pilot.checks.exchanges import run_exchanges
from pilot.checks.mirror import MIRROR_VARIABLES, mirror
from pilot.checks.remedies import remedy_for
from pilot.checks.rig import Finding, Rig
from pilot.checks.server import STARTUP_SECONDS, NotServing, serving
from pilot.examples import BrowserExample, HttpExample, Step


def run_served(rig: Rig, example: HttpExample | BrowserExample, chromium: Chromium, sign_in: Sequence[Step]) -> Finding:
    if isinstance(example, BrowserExample):
        chromium.start()
    work = mirror(rig, example.files if isinstance(example, BrowserExample) else ())
    variables = {**MIRROR_VARIABLES, **rig.variables}
    patience = min(rig.timeout, STARTUP_SECONDS)
    try:
        with serving(rig.shell, rig.stack, cwd=work, variables=variables, timeout=patience) as server:
            if isinstance(example, HttpExample):
                finding = run_exchanges(server, example, rig.timeout)
            else:
                from pilot.checks.visit import run_steps

                finding = chromium.visit(lambda context: run_steps(context, server, example, sign_in), rig.timeout)
            return finding if finding.passed else replace(finding, remedy=remedy_for(server.log(), rig.stack))
    except NotServing as failure:
        summary = " ".join([str(failure), *error_lines(failure.log)[-1:]])
        sections = {"Ran": f"$ {rig.stack.run}", "Got": str(failure), "Server log": failure.log}
        return Finding(False, summary, sections, remedy=remedy_for(failure.log, rig.stack))
