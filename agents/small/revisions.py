"""Samples of code that exists already: a whole file, or one function of it."""

import re
import textwrap
from collections.abc import Sequence

from pilot.base.errors import Refused
from pilot.base.text import clipped
from pilot.checks.results.evidence import error_lines
from pilot.codemap.symbols import Symbol, symbols_of
from pilot.context.context import Context
from pilot.context.conversation import Prompt
from pilot.schema.examples import CommandRun
from pilot.schema.state import State
from pilot.tools.draft import Draft

from ..evidence import failing_tests, failure_text
from ..prompt_parts import prompt
from .replies import code_from, language_of
from .targets import LARGEST_FILE_CHARACTERS, Target, functions_in, source_of

_ERROR_CHARACTERS = 400
_SURROUNDINGS_CHARACTERS = 900
_SPARE_TOKENS = 150
_VALUES = re.compile(r"^ *(?:actual|expected|Expected|Received): .+", re.MULTILINE)
_PYTHON_HEAD = re.compile(r'''(?s).*?\bdef .*?:[ \t]*\n(?:\s*("""|\'\'\').*?\1[ \t]*\n)?''')
_EXPORTS = re.compile(r"\bexports?\b")
_TRIALS_BEGIN = ("\n\n# Test", "\n\n# Example", "\n\n// Test", "\n\n// Example", "\n\nclass Test")
_TRIAL_CALLS = re.compile(r"^(?:print\(|console\.log\(|assert\b|import unittest|test\(|if __name__)", re.MULTILINE)


def mended(state: State, context: Context, draft: Draft, target: Target, attempt: int, is_first: bool) -> str:
    """The target's file, with a new try at making the checks pass."""
    path, function = target.path, target.function
    text = draft.text(path) or ""
    shown = textwrap.dedent(source_of(function, text)) + "\n" if function else text
    head = _head(path, shown) if function else ""
    failure = failure_text(state)
    errors = dict.fromkeys([*error_lines(failure)[:2], *(each.strip() for each in _VALUES.findall(failure)[:2])])
    asking = prompt(
        "small/afresh" if target.unseen else "small/mend",
        state,
        path=path,
        language=language_of(path),
        function=function,
        code=head if target.unseen else shown,
        surroundings=_surroundings(text, function) if function else "",
        tests=[textwrap.dedent(each.partition("\n")[2]) for each in failing_tests(state, draft, 2)],
        error=clipped("\n".join(errors) or failure, _ERROR_CHARACTERS),
        attempt=attempt,
    )
    return _rewritten(context, asking, target, text, is_first=is_first, opening=head if target.unseen else "")


def revised(
    state: State, context: Context, path: str, text: str, words: str, runs: Sequence[CommandRun], attempt: int
) -> str:
    """The file, with a try at the change that the words ask for."""
    function = None
    if len(text) > LARGEST_FILE_CHARACTERS:
        asked = set(re.findall(r"[^\W_]{3,}", words.casefold()))
        ranked = sorted(functions_in(path, text), key=lambda each: -_overlap(asked, each, text))[:3]
        if not ranked:
            raise Refused(f"{path} is too long for a small model to rewrite.")
        function = ranked[attempt % len(ranked)]
    asking = prompt(
        "small/change",
        state,
        path=path,
        language=language_of(path),
        function=function,
        code=textwrap.dedent(source_of(function, text)) if function else text,
        words=words,
        runs=runs,
        attempt=attempt,
    )
    return _rewritten(context, asking, Target(path, function), text, is_first=not attempt, may_add=True)


def _overlap(asked: set[str], function: Symbol, text: str) -> int:
    name, body = function.name.casefold(), source_of(function, text).casefold()
    return sum(3 * (word in name) + (word in body) for word in asked)


def _rewritten(
    context: Context,
    asking: Prompt,
    target: Target,
    text: str,
    *,
    is_first: bool,
    opening: str = "",
    may_add: bool = False,
) -> str:
    path, function = target.path, target.function
    tokens = len(source_of(function, text) if function else text) // 2 + _SPARE_TOKENS
    stop = tuple(each for each in _TRIALS_BEGIN if each not in text)
    code = code_from(context, asking, path, is_first=is_first, tokens=tokens, opening=opening, stop=stop)
    if function:
        return _spliced(path, text, code, [function])
    old, new = ({each.qualified_name for each in symbols_of(path, source)} for source in (text, code))
    keeps_all = old <= new and (_EXPORTS.search(code) or not _EXPORTS.search(text))
    adds_trials = len(_TRIAL_CALLS.findall(code)) > len(_TRIAL_CALLS.findall(text))
    if not old & new or (keeps_all and (may_add or not adds_trials)):
        return code
    # The model gave part of the file, or more than the file: only its functions are taken.
    return _spliced(path, text, code, functions_in(path, text))


def _spliced(path: str, text: str, code: str, functions: Sequence[Symbol]) -> str:
    """The text, with these functions as `code` has them."""
    written = {each.name: source_of(each, code) for each in reversed(functions_in(path, code))}
    if not written and len(functions) == 1 and functions[0].kind == "method" and functions[0].name in code:
        written = {functions[0].name: code.rstrip()}  # Outside its class, a JavaScript method does not parse.
    if not any(each.name in written for each in functions):
        raise Refused("It does not define the function that was asked for.")
    lines = text.splitlines()
    for each in sorted((each for each in functions if each.name in written), key=lambda each: -each.first_line):
        old, new = lines[each.first_line - 1], textwrap.dedent(written[each.name])
        if old.startswith("export ") and not new.startswith("export "):
            new = f"export {new}"
        lines[each.first_line - 1 : each.last_line] = textwrap.indent(new, old.removesuffix(old.lstrip())).splitlines()
    return "\n".join(lines) + "\n"


def _head(path: str, source: str) -> str:
    """A function's signature, and its docstring if it has one."""
    found = _PYTHON_HEAD.match(source) if language_of(path) == "python" else None
    return found[0] if found else source.partition("\n")[0] + "\n"


def _surroundings(text: str, function: Symbol) -> str:
    """The lines above the function, which hold its comment, and what it can use."""
    lines = text.splitlines()[: function.first_line - 1]
    while sum(map(len, lines)) > _SURROUNDINGS_CHARACTERS:
        del lines[len(lines) // 3]
    return "\n".join(lines).strip("\n")
