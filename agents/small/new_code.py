"""Samples of a new program, in turn a bare function and a whole script."""

import re
from collections.abc import Sequence
from functools import partial

from pilot.context.context import Context
from pilot.schema.examples import CommandRun
from pilot.schema.state import State

from ..prompt_parts import prompt
from .replies import code_from, language_of
from .scaffold import fits_a_function, program_around, with_imports
from .signatures import call_for, parameters_for

_FUNCTION_TOKENS = 300
_SCRIPT_TOKENS = 500
_TRIAL_CALLS = ("\n\n# Test", "\n\n# Example", "\n\n# Usage", "\nprint(", "\nassert ", "\nif __name__")
# Where a docstring stands already, the model spends no time on a long one.
_DOCSTRING = '    """Return the result."""\n'
_WAYS = ("given name", "own name", "given name", "script")


def new_program(state: State, context: Context, path: str, words: str, runs: Sequence[CommandRun], attempt: int) -> str:
    is_python = language_of(path) == "python"
    takes_files = any(getattr(check.how, "files", ()) for check in state.live_checks)
    way = _WAYS[attempt % len(_WAYS)] if is_python and fits_a_function(runs) and not takes_files else "script"
    if way == "script":
        asking = prompt("small/script", state, path=path, words=words, runs=runs, attempt=attempt)
        opening = "import sys\n" if is_python else ""
        code = code_from(context, asking, path, is_first=not attempt, tokens=_SCRIPT_TOKENS, opening=opening)
        return with_imports(code) if is_python else code
    parameters = ", ".join(parameters_for(runs, words))
    asking = prompt(
        "small/function",
        state,
        words=words,
        parameters=parameters if way == "given name" else "",
        calls=[(call_for(run, runs, words), _literal(run.output)) for run in runs],
        attempt=attempt,
    )
    write = partial(code_from, context, asking, path, is_first=attempt < 2, tokens=_FUNCTION_TOKENS)
    code = f"def solve({parameters}):" if way == "given name" else write(opening="def", stop=("\n",)).rstrip()
    # An engine that cannot be stopped after the signature has written the whole function by now.
    if "\n" not in code and code.endswith(":"):
        signature = code if code.count(",") == parameters.count(",") else f"def solve({parameters}):"
        code = write(opening=f"{signature}\n{_DOCSTRING}", stop=_TRIAL_CALLS).replace(_DOCSTRING, "")
    return program_around(code, runs, words)


def _literal(output: str) -> str:
    return output if re.fullmatch(r"-?(?:0|[1-9]\d*)|True|False", output) else repr(output)
