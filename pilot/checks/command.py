"""One run of the app's command in an example."""

from pilot.checks.descriptions import program
from pilot.checks.environment import FaultyExample, TimedOut, Unmet
from pilot.checks.outputs import Output
from pilot.checks.results.evidence import ending, error_lines
from pilot.checks.results.remedies import remedy_for
from pilot.checks.script.values import write_arguments
from pilot.checks.stage import Stage
from pilot.schema.examples import CommandRun, Expectation
from pilot.shell.runner import Outcome


def run_command(stage: Stage, run: CommandRun) -> None:
    if any("\0" in argument for argument in run.args):
        raise FaultyExample("an argument holds a NUL character")
    env, command = stage.env, program(stage.env.stack.run)
    outcome = env.shell.run(
        ["sh", "-c", stage.with_variables(f'{command} "$@"'), "sh", *run.args],
        timeout=env.timeout,
        # npm would print its banner into the app's output.
        variables={"npm_config_loglevel": "silent", **env.variables},
        stdin=run.stdin.encode(errors="replace"),
    )
    stage.memory.latest = Output(getattr(outcome, run.stream))
    streams = [outcome.stdout.rstrip(), outcome.stderr.strip() and f"stderr: {outcome.stderr.strip()}"]
    stage.answer = "\n".join(filter(None, [*streams, "" if outcome.ok else f"It {ending(outcome)}."])) or "(no output)"
    if fault := _fault(stage, run, outcome):
        sections = {
            "Got": f"`{command}{write_arguments(run.args)}` {ending(outcome)}.",
            "stdout": outcome.stdout if outcome.stdout.strip() else "(empty)",
            "stderr": outcome.stderr,
        }
        failure = TimedOut if outcome.timed_out else Unmet
        raise failure(fault, sections, "" if outcome.ok else remedy_for(outcome.stderr, env.stack))


def _fault(stage: Stage, run: CommandRun, outcome: Outcome) -> str:
    if outcome.timed_out:
        return ending(outcome)
    if outcome.status != run.exit_status:
        return ": ".join([f"{ending(outcome)}, not {run.exit_status}", *error_lines(outcome.stderr)[-1:]])
    for expected in (Expectation(match=run.match, output=run.output), *run.also):
        stream = expected.part if expected.part in ("stdout", "stderr") else run.stream
        if fault := stage.mismatch(expected, Output(getattr(outcome, stream)), f" on {stream}"):
            return fault
    return ""
