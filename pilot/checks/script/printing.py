"""Writes an example as text."""

import re
from collections.abc import Iterable

from pilot.checks.script.browser_lines import write_action
from pilot.checks.script.steps import steps_of
from pilot.checks.script.values import (
    fits_block,
    is_plain,
    quoted,
    read_text,
    write_arguments,
    write_block,
    write_expectation,
    write_text,
)
from pilot.schema.examples import (
    ActAs,
    BrowserAction,
    Clock,
    CommandRun,
    Example,
    ExampleStep,
    Exchange,
    Expectation,
    FailedStart,
    Fixture,
    Match,
    Received,
    Remember,
    Restart,
    Seed,
    ServiceReply,
    StandingHeader,
    Use,
    Variable,
)


def script_of(example: Example) -> str:
    return text_of(steps_of(example))


def text_of(steps: Iterable[ExampleStep]) -> str:
    return "\n".join(map(_step, steps))


def _step(step: ExampleStep) -> str:
    match step:
        case CommandRun():
            return _run(step)
        case Exchange():
            outcome = f"{step.status}{write_expectation(step.match, step.output)}"
            request = f"{step.method} {_word(step.path)}{_body(step)}"
            return f"{request} -> {outcome}{_headers('>', step.headers)}{_further(step.also)}"
        case BrowserAction():
            return write_action(step)
        case Fixture():
            return f"file {_word(step.path)}{_content(step)}"
        case Use():
            return f"use {step.name}"
        case ActAs():
            return f"as {step.user}"
        case StandingHeader():
            return f"always {step.header}"
        case Variable():
            value = step.value and (quoted(step.value) if " " in step.value else write_text(step.value))
            return f"unset {step.name}" if value is None else f"env {step.name}={value}"
        case Remember():
            key = f'"{step.key}"' if step.key != step.key.strip() or step.key != read_text(step.key) else step.key
            return f"remember {step.name} = {_SOURCES[step.source]}{key}"
        case Restart():
            return step.kind
        case Seed():
            return f"seed {step.number}"
        case Clock():
            return f"clock {step.moment}"
        case FailedStart():
            status = "" if step.exit_status is None else f" exit {step.exit_status}"
            return f"start fails{status}{write_expectation(step.match, step.output, None)}"
        case ServiceReply():
            request = f"{step.variable} {step.method} {_word(step.path)}{' once' if step.once else ''}"
            body = f" {write_text(step.body)}" if step.body else ""
            return f"service {request} -> {step.status}{body}{_headers('<', step.headers)}"
        case Received():
            request = f"{step.method} {_word(step.path)}" if step.method else "nothing"
            body = write_expectation(step.match, step.output)
            return f"received {step.variable} {request}{body}{_headers('>', step.headers)}"


_SOURCES = {"field": "", "header": "header ", "pattern": "matches "}


def _run(run: CommandRun) -> str:
    status = f" exit {run.exit_status}" if run.exit_status else ""
    stream = " stderr" if run.stream == "stderr" else ""
    outcome, newline, block = f"{status}{stream}{write_expectation(run.match, run.output)}".partition("\n")
    arrow = f" ->{outcome}" if outcome else ""
    return f"${write_arguments(run.args)}{arrow}{_input(run.stdin)}{newline}{block}{_further(run.also)}"


def _input(text: str) -> str:
    if not text:
        return ""
    lines = text.removesuffix("\n")
    if text.endswith("\n") and fits_block(lines) and read_text(lines) == lines:
        return write_block(lines, "<")
    return f"\n  < {quoted(text)}"


def _body(exchange: Exchange) -> str:
    body = exchange.body
    if exchange.body_form != "text":
        return f" @{body}" if exchange.body_form == "file" else f" {body}"
    could_mislead = "->" in body or re.search(r"^@|^[^{\[].*=@", body)
    return f" {quoted(body) if could_mislead else write_text(body)}" if body else ""


def _content(fixture: Fixture) -> str:
    text = fixture.text
    if fixture.form != "text":
        return f" base64 {text}" if fixture.form == "base64" else f" {text} bytes"
    if text.endswith("\n") and fits_block(text):
        return write_block(text[:-1])
    could_mislead = re.fullmatch(r"base64 .*|[0-9]+ bytes", text)
    return f" {text if is_plain(text) and not could_mislead else quoted(text)}"


def _headers(mark: str, headers: Iterable[str]) -> str:
    return "".join(f"\n  {mark} {header}" for header in headers)


def _further(expectations: Iterable[Expectation]) -> str:
    lines = []
    for each in expectations:
        # Beneath a header that names no match, `|` lines would be read as the body.
        usual: Match | None = None if each.part == "header" and not is_plain(each.output) else "exact"
        lines.append(f"\n  {_subject(each)}{write_expectation(each.match, each.output, usual)}")
    return "".join(lines)


def _subject(expectation: Expectation) -> str:
    if expectation.part == "header":
        return f"< {expectation.name}:"
    if expectation.part == "file":
        return f"and file {_word(expectation.name)}"
    return "and" if expectation.part == "output" else f"and {expectation.part}"


def _word(text: str) -> str:
    return text if re.fullmatch(r'[^\s"]+', text) and text.isprintable() else quoted(text)
