"""Reads an example from its text. A step is one line, and the lines beneath it that start with |, <, > or `and`."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, get_args

from pilot.base.errors import Refused
from pilot.checks.results.evidence import shorten
from pilot.checks.script.browser_lines import forms_of, read_action
from pilot.checks.script.steps import UPGRADE, can_fail, example_of
from pilot.checks.script.values import STRING, read_arguments, read_expectation, read_text, require_pattern
from pilot.schema.examples import (
    ActAs,
    Clock,
    CommandRun,
    Example,
    ExampleStep,
    Exchange,
    Expectation,
    FailedStart,
    Fixture,
    Method,
    Received,
    Remember,
    Restart,
    Seed,
    ServiceReply,
    Setup,
    StandingHeader,
    Use,
    Variable,
)

LARGEST_FILE = 50_000_000
METHOD = "|".join(get_args(Method))
_WORD = rf"{STRING}|\S+"
NAME = r"[\w.-]+"
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
_HEADER = r"([A-Za-z0-9_-]+):\s*(.*)"


class _LineFault(Refused):
    """Already says which line is meant."""


@dataclass
class _Line:
    number: int
    text: str
    block: list[str] = field(default_factory=list)
    beneath: list["_Line"] = field(default_factory=list)

    def take_block(self) -> str | None:
        lines, self.block = self.block, []
        return "\n".join(lines) if lines else None

    def take(self, *marks: str) -> list["_Line"]:
        taken = [line for line in self.beneath if line.text.startswith(marks)]
        self.beneath = [line for line in self.beneath if line not in taken]
        return taken

    def fault(self, remedy: str) -> _LineFault:
        return _LineFault(f"Line {self.number}, `{shorten(self.text.strip(), 80)}`: {remedy}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Names this line in a refusal, and refuses what was left unread beneath it."""
        try:
            yield
        except _LineFault:
            raise
        except Refused as error:
            raise self.fault(str(error)) from error
        if self.block:
            raise self.fault("It takes no `|` lines. Remove them.")
        if self.beneath:
            raise self.beneath[0].fault("The step above takes no such line. Move or remove it.")


def parse_script(text: str) -> Example:
    """Raises `Refused`, which names the line and the remedy."""
    steps = parse_steps(text)
    if not any(map(can_fail, steps)):
        raise Refused("The example tries nothing. Give it a `$` line, a request or a step in the browser.")
    if UPGRADE in steps:
        after = steps[steps.index(UPGRADE) + 1 :]
        if UPGRADE in after or not any(map(can_fail, after)):
            raise Refused("Write `upgrade` once, and after it the steps that find the data again.")
    return example_of(steps)


def parse_setup(setup: Setup) -> list[ExampleStep]:
    if not re.fullmatch(NAME, setup.name):
        raise Refused(f"{setup.name!r} cannot name a set-up. Use letters, digits and hyphens.")
    try:
        steps = parse_steps(setup.script)
    except Refused as error:
        raise Refused(f"In the set-up {setup.name}: {error}") from error
    if not steps or UPGRADE in steps:
        raise Refused(f"Give the set-up {setup.name} at least one step, and no `upgrade`.")
    return steps


def parse_steps(text: str) -> list[ExampleStep]:
    lines: list[_Line] = []
    for number, written in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
        line = _Line(number, written.lstrip())
        if not line.text or line.text.startswith(("#", "```")):
            continue
        if not re.match(r"[|<>]|and\b", line.text):
            lines.append(line)
        elif not lines:
            raise line.fault("It belongs beneath a step. Put the step first.")
        elif line.text.startswith("|"):
            _owner_of_block(lines[-1]).block.append(line.text[1:].removeprefix(" "))
        else:
            lines[-1].beneath.append(line)
    return [_step(line) for line in lines]


def _owner_of_block(step: _Line) -> _Line:
    """The latest `and` line, or a header that awaits its text; otherwise the step itself."""
    last = step.beneath[-1] if step.beneath else step
    is_header = not step.text.startswith("$") and re.fullmatch(
        r"<[^:]+: *(?:matches|json|contains|lacks|exactly)", last.text
    )
    return last if last.text.startswith("and") or is_header else step


def _step(line: _Line) -> ExampleStep:
    text = line.text.rstrip()
    verb = "$" if text.startswith("$") else text.split()[0]
    with line.reading():
        if verb not in _READERS:
            return read_action(text) or _unknown(verb)
        pattern, form, read = _READERS[verb]
        if not (found := re.fullmatch(pattern.replace(" ", r"\s+"), text)):
            raise Refused(f"Write it as `{form}`, on one line.")
        return read(line, *found.groups(""))


def _unknown(verb: str) -> ExampleStep:
    if forms := forms_of(verb):
        ways = " or ".join(f"`{form}`" for form in forms)
        raise Refused(f'Write it as {ways}. An ARIA role may come before the label, as in `button "Save"`.')
    raise Refused("No step starts like this. Start a command with `$`, and each line of an output or a file with `|`.")


def _run(line: _Line, written: str) -> CommandRun:
    args, outcome = read_arguments(written)
    found = re.fullmatch(r"(?:exit\s+(-?[0-9]{1,3})(?:\s+|$))?(?:(stdout|stderr)(?:\s+|$))?(.*)", outcome)
    assert found
    if re.match(r"exit\b|[0-9]+\s+(?:stderr|stdout|contains|matches)\b", found[3]):
        raise Refused("Write a status as `exit 2`, or put `exactly` before this output.")
    match, output = read_expectation(found[3], line.take_block())
    typed = "\n".join(lines := [each.text[1:].removeprefix(" ") for each in line.take("<")])
    # One quoted text is the whole input. Any other lines each end with a line break.
    stdin = read_text(typed) if len(lines) == 1 and read_text(typed) != typed else typed + "\n" * bool(lines)
    return CommandRun(
        args=args,
        stdin=stdin,
        exit_status=int(found[1] or 0),
        stream="stderr" if found[2] == "stderr" else "stdout",
        match=match,
        output=output,
        also=tuple(_further(each, "stdout|stderr") for each in line.take("and")),
    )


def _exchange(line: _Line, method: Method, path: str, rest: str) -> Exchange:
    outcome = r"->\s*([1-5][0-9][0-9])(?:\s+(.*))?"
    # An arrow inside a string is part of the body.
    found = re.fullmatch(rf'((?:{STRING}|[^"])*?){outcome}', rest) or re.fullmatch(rf"(.*?){outcome}", rest)
    if not found:
        raise Refused("End the request with its status on the same line, as in `-> 200`.")
    body = found[1].strip()
    is_multipart = re.match(r'[^{\["].*=@', body)
    match, output = read_expectation(found[3] or "", line.take_block())
    return Exchange(
        method=method,
        path=read_text(path),
        headers=_headers(line, ">"),
        body=body[1:] if body.startswith("@") else read_text(body),
        body_form="file" if body.startswith("@") else "multipart" if is_multipart else "text",
        status=int(found[2]),
        match=match,
        output=output,
        also=tuple(_further(each, "(?!)") for each in line.take("<", "and")),
    )


def _further(line: _Line, streams: str) -> Expectation:
    part: Any
    with line.reading():
        if line.text.startswith("<"):
            part, (name, written) = "header", _header(line)
        else:
            found = re.fullmatch(rf"and(?:\s+({streams})|\s+file\s+({_WORD}))?(?:\s+(.*))?", line.text.rstrip())
            if not found:
                raise Refused("Write it as `and contains text`.")
            part, name, written = found[1] or ("file" if found[2] else "output"), found[2] or "", found[3] or ""
        match, output = read_expectation(written, line.take_block())
        return Expectation(part=part, name=read_text(name), match=match, output=output)


def _header(line: _Line) -> tuple[str, str]:
    if not (found := re.fullmatch(_HEADER, line.text[1:].strip())):
        raise line.fault(f"Write a header as `{line.text[0]} Name: value`. A body goes on the request's own line.")
    return found[1], found[2]


def _headers(line: _Line, mark: str) -> tuple[str, ...]:
    return tuple(": ".join(_header(each)).rstrip() for each in line.take(mark))


def _file(line: _Line, path: str, written: str) -> Fixture:
    path = read_text(path)
    if not written:
        block = line.take_block()
        return Fixture(path=path, text="" if block is None else f"{block}\n")
    if size := re.fullmatch(r"([0-9]+) bytes", written):
        if len(size[1]) > 9 or int(size[1]) > LARGEST_FILE:
            raise Refused(f"Give it at most {LARGEST_FILE} bytes.")
        return Fixture(path=path, text=size[1], form="size")
    if encoded := re.fullmatch(r"base64 +(.*)", written):
        try:
            base64.b64decode(encoded[1], validate=True)
        except ValueError as error:
            raise Refused("That is not valid base64. Correct it, or write `file NAME 100 bytes`.") from error
        return Fixture(path=path, text=encoded[1], form="base64")
    return Fixture(path=path, text=read_text(written))


def _variable(name: str, value: str | None) -> Variable:
    if name in ("PORT", "HOST"):
        raise Refused(f"Pilot sets {name} itself. Remove this line.")
    if value and re.search(r"^[^\s\"]*(?:\s+[A-Z][A-Z0-9_]*=\S*)+$", value):
        raise Refused("Set one variable on each line, or put this value in double quotes.")
    return Variable(name=name, value=value and read_text(value))


def _clock(_: _Line, day: str, time: str) -> Clock:
    moment = f"{day} {time}".strip()
    try:
        year = datetime.fromisoformat(moment).year
    except ValueError as error:
        raise Refused("There is no such date or time. Correct it.") from error
    if year < 1970:
        raise Refused("A computer's clock starts in 1970. Give a later date.")
    return Clock(moment=moment)


def _remember(_: _Line, name: str, header: str, pattern: str, path: str) -> Remember:
    if pattern:
        return Remember(name=name, source="pattern", key=_regex(pattern))
    return Remember(name=name, source="header" if header else "field", key=header or path or name)


def _regex(written: str) -> str:
    pattern = written[1:-1] if re.fullmatch(STRING, written) else written
    require_pattern(pattern)
    return pattern


def _failed_start(line: _Line, status: str, written: str) -> FailedStart:
    match, output = read_expectation(written, line.take_block(), "contains")
    return FailedStart(exit_status=int(status) if status else None, match=match, output=output)


def _service(line: _Line, variable: str, method: Method, path: str, once: str, status: str, body: str) -> ServiceReply:
    return ServiceReply(
        variable=variable,
        method=method,
        path=read_text(path),
        once=bool(once),
        status=int(status),
        headers=_headers(line, "<"),
        body=read_text(body) or line.take_block() or "",
    )


def _received(line: _Line, variable: str, method: Method, path: str, written: str) -> Received:
    if not method:
        return Received(variable=variable)
    match, output = read_expectation(written, line.take_block())
    headers = _headers(line, ">")
    return Received(variable=variable, method=method, path=read_text(path), headers=headers, match=match, output=output)


# By a step's first word: its pattern, its form in words, and what reads the pattern's groups.
_READERS: dict[str, tuple[str, str, Callable[..., ExampleStep]]] = {
    "$": (r"\$(.*)", "$ arguments -> output", _run),
    **{
        method: (rf"({method}) ({_WORD}) (.*)", f"{method} /path BODY -> 200 EXPECTED", _exchange)
        for method in get_args(Method)
    },
    "file": (rf"file ({_WORD})(?: (.*))?", "file PATH TEXT", _file),
    "use": (rf"use ({NAME})", "use NAME", lambda _, name: Use(name=name)),
    "as": (rf"as ({NAME})", "as NAME", lambda _, user: ActAs(user=user)),
    "always": (
        rf"always (?:>\s*)?{_HEADER}",
        "always Name: value",
        lambda _, name, value: StandingHeader(header=f"{name}: {value}".rstrip()),
    ),
    "env": (rf"env ({_VARIABLE})=(.*)", "env NAME=value", lambda _, name, value: _variable(name, value)),
    "unset": (rf"unset ({_VARIABLE})", "unset NAME", lambda _, name: _variable(name, None)),
    "remember": (
        rf"remember ({NAME})(?:\s*=\s*(?:header ({NAME})|matches (.+)|({NAME})))?",
        "remember NAME = json.field`, `= header Name` or `= matches REGEX",
        _remember,
    ),
    "seed": ("seed ([0-9]{1,15})", "seed 7", lambda _, number: Seed(number=int(number))),
    "clock": (
        r"clock ([0-9]{4}-[0-9]{2}-[0-9]{2})(?:(?: |T)([0-9]{2}:[0-9]{2}(?::[0-9]{2})?))?",
        "clock 2026-03-02 09:00",
        _clock,
    ),
    "restart": ("restart", "restart", lambda _: Restart(kind="restart")),
    "upgrade": ("upgrade", "upgrade", lambda _: UPGRADE),
    "start": (r"start fails(?: ->|:)?(?: exit ([0-9]{1,3}))?(?: (.*))?", "start fails contains TEXT", _failed_start),
    "service": (
        rf"service ({_VARIABLE}) ({METHOD}) ({_WORD})( once)? -> ([2-5][0-9][0-9])(?: (.*))?",
        "service VARIABLE POST /path -> 200 BODY",
        _service,
    ),
    "received": (
        rf"received ({_VARIABLE}) (?:nothing|({METHOD}) ({_WORD})(?: (.*))?)",
        "received VARIABLE POST /path EXPECTED` or `received VARIABLE nothing",
        _received,
    ),
}
