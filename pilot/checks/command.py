"""Runs a command example."""

from pilot.checks.descriptions import program
from pilot.checks.environment import CheckEnv, FaultyExample, Finding
from pilot.checks.results.evidence import ending, error_lines, shorten
from pilot.checks.results.matching import matches
from pilot.checks.results.remedies import remedy_for
from pilot.checks.script.printing import text_of
from pilot.checks.script.values import quoted
from pilot.schema.examples import CommandExample, CommandRun
from pilot.shell.runner import Outcome


def run_commands(env: CheckEnv, example: CommandExample) -> Finding:
    if not example.runs:
        raise FaultyExample("it has no runs")
    if any("\0" in argument for run in example.runs for argument in run.args):
        raise FaultyExample("an argument holds a NUL character")
    # npm would print its banner into the app's output.
    variables = {"npm_config_loglevel": "silent", **env.variables}
    for index, run in enumerate(example.runs):
        outcome = env.shell.run(
            ["sh", "-c", f'{program(env.stack.run)} "$@"', "sh", *run.args],
            timeout=env.timeout,
            variables=variables,
            stdin=run.stdin.encode(errors="replace"),
        )
        if fault := _fault(run, outcome):
            sections = {
                **{f"Given the file {fixture.path}": fixture.text for fixture in example.files[:5]},
                "Earlier runs, which passed": "\n".join(text_of([ran]) for ran in example.runs[:index]),
                "Expected": text_of([run]),
                "Got": f"It {ending(outcome)}.",
                "stdout": outcome.stdout if outcome.stdout.strip() else "(empty)",
                "stderr": outcome.stderr,
            }
            remedy = "" if outcome.ok else remedy_for(outcome.stderr, env.stack)
            return Finding(False, f"Run {index + 1} of {len(example.runs)}: {fault}", sections, remedy=remedy)
    return Finding(True, "as expected")


def _fault(run: CommandRun, outcome: Outcome) -> str:
    if outcome.timed_out:
        return ending(outcome)
    if outcome.status != run.exit_status:
        return ": ".join([f"{ending(outcome)}, not {run.exit_status}", *error_lines(outcome.stderr)[-1:]])
    output = outcome.stdout if run.stream == "stdout" else outcome.stderr
    if matches(run.match, run.output, output):
        return ""
    expected, got = quoted(shorten(run.output.rstrip(), 60)), quoted(shorten(output.rstrip(), 120))
    return f"expected {expected} on {run.stream}, got {got}"
