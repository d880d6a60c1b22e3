"""Makes a program of a function. A small model can work out a result, but seldom reads and prints as it was told."""

import ast
import builtins
import collections
import datetime
import functools
import itertools
import math
import re
import sys
from collections.abc import Sequence

from pilot.base.errors import Refused
from pilot.schema.examples import CommandRun

from .signatures import entry_point

_USUAL_MODULES = (collections, datetime, functools, itertools, math)
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


def fits_a_function(runs: Sequence[CommandRun]) -> bool:
    """Whether the examples give plain values, all in the same way."""
    has_options = any(re.match(r"--?[a-z]", argument) for run in runs for argument in run.args)
    ways = {(bool(run.args), bool(run.stdin)) for run in runs}
    return not has_options and ways in ({(True, False)}, {(False, True)})


def _parsed(code: str) -> ast.Module:
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError) as error:
        raise Refused(f"It is not valid Python: {error}.") from error


def program_around(code: str, runs: Sequence[CommandRun], words: str) -> str:
    """The definitions in `code`, and an entry point that calls the outermost function as the examples need."""
    tree = _parsed(code)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name != "main"]
    functions = functions or [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    if not functions:
        raise Refused("It holds no function.")
    outermost = [each for each in functions if not any(each.name in _names(o) for o in functions if o is not each)]
    function = (outermost or functions)[0]
    used = {name for each in functions for name in _names(each)}
    kept = [node for node in tree.body if _is_needed(node, functions, used)]
    imports = {ast.unparse(node) for node in kept if isinstance(node, ast.Import | ast.ImportFrom)}
    rest = [ast.get_source_segment(code, node) or "" for node in kept if ast.unparse(node) not in imports]
    body = "\n\n\n".join([*rest, entry_point(function, runs, words)])
    _refuse_dependencies(code)
    imports |= set(_forgotten_imports("\n".join([*imports, body])))
    return "\n".join(sorted(imports, key=_plain_first)) + f"\n\n\n{body}\n"


def with_imports(code: str) -> str:
    """The code, with what it uses of the standard library and forgot to import."""
    _refuse_dependencies(code)
    return "".join(f"{line}\n" for line in _forgotten_imports(code)) + code.rstrip() + "\n"


def _refuse_dependencies(code: str) -> None:
    """One that happens to be installed here would pass the checks, and be missing elsewhere."""
    nodes = list(ast.walk(_parsed(code)))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    if foreign := sorted({each.partition(".")[0] for each in modules} - sys.stdlib_module_names):
        raise Refused(f"It needs {foreign[0]}, which is not in the standard library.")


def _forgotten_imports(code: str) -> list[str]:
    nodes = list(ast.walk(_parsed(code)))
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    bound |= {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    lines = []
    for name in sorted({node.id for node in nodes if isinstance(node, ast.Name)} - bound - set(dir(builtins))):
        members = re.findall(rf"(?<![\w.]){re.escape(name)}\.(\w+)", code)
        is_class = name == "datetime" and not all(hasattr(datetime, member) for member in members)
        if name in sys.stdlib_module_names and members and not is_class:
            lines.append(f"import {name}")
        elif home := next((each for each in _USUAL_MODULES if hasattr(each, name)), None):
            lines.append(f"from {home.__name__} import {name}")
    return lines


def _plain_first(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _is_needed(node: ast.stmt, functions: Sequence[ast.FunctionDef], used: set[str]) -> bool:
    """Constants stay; the model's own trial calls go."""
    if isinstance(node, ast.Assign):
        local = {each.arg for function in functions for each in function.args.args}
        assigned = {name for target in node.targets for name in _names(target)}
        return bool(assigned & (used - local)) and _names(node).isdisjoint(
            {"input", "sys", *(f.name for f in functions)}
        )
    return node in functions if isinstance(node, ast.FunctionDef) else isinstance(node, _DEFINITIONS)
