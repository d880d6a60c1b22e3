"""What the user's examples show of a function's parameters, and the entry point that fills them."""

import ast
import re
from collections.abc import Sequence
from string import ascii_lowercase

from pilot.schema.examples import CommandRun

from .inputs import NUMBER

_MOST_PARAMETERS = 3
_PLURAL = r"(?:command.line )?(?:whole )?(?:arguments|numbers|integers|words|values)\b"
_ANY_NUMBER = re.compile(rf"(?i)\b(?:its|the|all|of|several|some|more|given) {_PLURAL}")
_FIXED_NUMBER = re.compile(rf"(?i)\b(?:two|three|2|3) {_PLURAL}")
_DECIMALS = re.compile(r"(?i)\bdecimal(?:s| places?)\b|\b(?:one|1) decimal\b")


def parameters_for(runs: Sequence[CommandRun], words: str) -> list[str]:
    args = runs[0].args
    are_numbers = bool(args) and all(_is_number(each) for run in runs for each in run.args)
    if _takes_a_list(runs, words):
        return ["numbers" if are_numbers else "words"]
    return list(ascii_lowercase[: len(args)]) if len(args) > 1 else ["number" if are_numbers else "text"]


def call_for(run: CommandRun, runs: Sequence[CommandRun], words: str) -> str:
    """The example's input, as a function's arguments."""
    if run.stdin:
        return repr(run.stdin.removesuffix("\n"))
    values = ", ".join(each if _is_number(each) else repr(each) for each in run.args)
    return f"[{values}]" if _takes_a_list(runs, words) else values


def entry_point(function: ast.FunctionDef, runs: Sequence[CommandRun], words: str) -> str:
    parameters = [each.arg for each in function.args.args]
    lines: list[str] = []
    if not parameters and not function.args.vararg:
        given = ""
    elif runs[0].stdin:
        given = 'sys.stdin.read().removesuffix("\\n")'
    elif function.args.vararg or (len(parameters) == 1 and any(len(run.args) > 1 for run in runs)):
        given = _converted("each", [argument for run in runs for argument in run.args], words)
        given = "sys.argv[1:]" if given == "each" else f"[{given} for each in sys.argv[1:]]"
        given = f"*{given}" if function.args.vararg else given
    else:
        columns = list(zip(*(run.args for run in runs), strict=False))
        usage = " ".join(name.upper() for name in parameters[: len(columns)])
        lines = [f"if len(sys.argv) != {len(columns) + 1}:", f'    sys.exit(f"usage: {{sys.argv[0]}} {usage}")']
        given = ", ".join(_converted(f"sys.argv[{n}]", column, words) for n, column in enumerate(columns, 1))
    call = f"{function.name}({given})"
    if not any(isinstance(node, ast.Return) and node.value for node in ast.walk(function)):
        lines.append(call)
    elif places := _decimal_places(runs, words):
        lines += [f"result = {call}", f'print(f"{{float(result):.{places}f}}")']
    else:
        lines.append(f"print({call})")
    return "\n    ".join(['if __name__ == "__main__":', *lines])


def _takes_a_list(runs: Sequence[CommandRun], words: str) -> bool:
    counts = {len(run.args) for run in runs}
    if len(counts) > 1 or max(counts) > _MOST_PARAMETERS:
        return True
    return max(counts) > 1 and bool(_ANY_NUMBER.search(words)) and not _FIXED_NUMBER.search(words)


def _decimal_places(runs: Sequence[CommandRun], words: str) -> int:
    """How many the user asked for; 0 if they did not."""
    places = {len(run.output.partition(".")[2]) if NUMBER.fullmatch(run.output) else 0 for run in runs}
    return places.pop() if len(places) == 1 and _DECIMALS.search(words) else 0


def _converted(source: str, values: Sequence[str], words: str) -> str:
    if not all(map(_is_number, values)):
        return source
    if any("." in value for value in values):
        return f"float({source})"
    if re.search(r"(?i)\b(?:integers?|whole)\b", words):
        return f"int({source})"
    return f'float({source}) if "." in {source} else int({source})'


def _is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text)) and not re.match(r"[-+]?0\d", text)
