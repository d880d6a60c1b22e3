"""A check in words: short enough to read, and exact enough to implement against."""

import json
import re
import shlex
from collections.abc import Sequence

from pilot.schema.checks import Check
from pilot.schema.examples import (
    Action,
    BrowserAction,
    BrowserExample,
    CommandExample,
    CommandRun,
    Exchange,
    Fixture,
    HttpExample,
    Match,
)

_MATCHES: dict[Match, str] = {
    "exact": "is exactly",
    "contains": "contains",
    "pattern": "matches the regex",
    "json": "is JSON with at least",
}
_STEPS: dict[Action, str] = {
    "open": "Open {path}",
    "reload": "Reload the page",
    "fill": "Fill {target} with {value}",
    "select": "Select {value} in {target}",
    "check": "Check {target}",
    "uncheck": "Uncheck {target}",
    "click": "Click {target}",
    "hover": "Hover over {target}",
    "press": "Press {value}{in_target}",
    "upload": "Upload the file {value}{in_target}",
    "download": "Click {target}, and get a download that contains {value}",
    "expect_text": "See the text {value}{in_target}",
    "expect_no_text": "Do not see the text {value}{in_target}",
    "expect_value": "See that {target} has the value {value}",
    "expect_checked": "See that {target} is checked",
    "expect_unchecked": "See that {target} is not checked",
    "expect_visible": "See {target}",
    "expect_count": "See exactly {number} of {target}",
    "expect_url": "See that the address ends with {path}",
}


def describe(check: Check, run_command: str = "") -> str:
    how = check.how
    if isinstance(how, CommandExample):
        return "\n".join([*_files(how.files), *(describe_run(run, run_command) for run in how.runs)])
    if isinstance(how, HttpExample):
        return "\n".join(map(describe_exchange, how.exchanges))
    if isinstance(how, BrowserExample):
        return "\n".join([*_files(how.files), *(["Signed in:"] if how.signed_in else []), describe_steps(how.steps)])
    return f"$ {how.command}\nexits with status 0{', having run at least one test' if how.kind == 'tests' else ''}"


def program(run_command: str) -> str:
    """The run command, ready for arguments: npm and cargo would take the app's options for their own."""
    run_command = run_command.strip()
    swallows = re.search(r"\b(?:npm(?: -\S+)* (?:run|start)|cargo run)\b(?!.* --(?: |$))[^;&|]*$", run_command)
    return f"{run_command} --" if swallows else run_command


def describe_run(run: CommandRun, run_command: str) -> str:
    lines = [f"$ {program(run_command) or 'app'} {shlex.join(run.args)}".rstrip()]
    if run.stdin:
        lines.append(_block("stdin", run.stdin))
    lines += _expectation(run.stream, run.match, run.output)
    if run.exit_status or not lines[1:]:
        lines.append(f"exits with status {run.exit_status}")
    return "\n".join(lines)


def describe_exchange(exchange: Exchange) -> str:
    request = [f"{exchange.method} {exchange.path}", *exchange.headers, *exchange.body.splitlines()]
    part = "Location" if 300 <= exchange.status < 400 else "body"
    response = [f"status {exchange.status}", *_expectation(part, exchange.match, exchange.output)]
    return "\n".join([*(f"> {line}" for line in request), *(f"< {line}" for line in response)])


def describe_steps(steps: Sequence[BrowserAction]) -> str:
    return "\n".join(f"{number}. {describe_step(step)}" for number, step in enumerate(steps, 1))


def describe_step(step: BrowserAction) -> str:
    target = step.target if '"' in step.target else quoted(step.target)
    value = step.value
    if not value and step.action in ("open", "expect_url", "expect_text", "expect_no_text"):
        value, target = step.target, ""
    text = _STEPS[step.action].format(
        target=target,
        in_target=f" in {target}" if target and step.target else "",
        value=quoted(value),
        number=value,
        path=value or "/",
    )
    return f"{text}, within the item that holds {quoted(step.within)}" if step.within else text


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _files(fixtures: Sequence[Fixture]) -> list[str]:
    return [_block(f"Given the file {fixture.path}", fixture.text) for fixture in fixtures]


def _expectation(part: str, match: Match, output: str) -> list[str]:
    if not output:
        return [f"{part} is empty"] if match == "exact" else []
    return [_block(f"{part} {_MATCHES[match]}", output)]


def _block(title: str, text: str) -> str:
    text = text.removesuffix("\n")
    if not text:
        return f"{title}: (empty)"
    if "\n" not in text and text == text.strip():
        return f"{title}: {text}"
    return "\n".join([f"{title}:", *(f"  | {line}" for line in text.split("\n"))])
