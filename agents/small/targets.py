"""Chooses what a small model rewrites to mend a failure: a source file or one function in it, never a test."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pilot.checks.stack_detection import is_test_file, script_command
from pilot.codemap.imports import Modules, references_in
from pilot.codemap.symbols import Symbol, symbols_of
from pilot.context.context import Context
from pilot.schema.state import State
from pilot.tools.draft import Draft
from pilot.tools.verification import failures

from ..evidence import failing_tests, failure_text
from .replies import language_of

SMALL_FILE_CHARACTERS = 900
LARGEST_FILE_CHARACTERS = 2000
_MOST_FILES = 8
_MOST_FUNCTIONS = 6
_DOES_NOT_LOAD = re.compile(r"\b(?:Syntax|Indentation|Tab|Import|ModuleNotFound)Error\b|Cannot find module")


@dataclass(frozen=True)
class Target:
    path: str
    function: Symbol | None = None
    """None stands for the whole file."""
    unseen: bool = False
    """Whether the old body is kept from the model, which tends to copy a fault that it is shown."""


def repair_targets(state: State, context: Context, draft: Draft) -> list[Target]:
    """The likeliest first."""
    texts = {path: draft.text(path) or "" for path in _files(state, context, draft)}
    whole = [Target(path) for path, text in texts.items() if len(text) <= LARGEST_FILE_CHARACTERS]
    if whole and _DOES_NOT_LOAD.search(failure_text(state)):
        return whole[:2]
    targets = []
    for path, function in _functions(state, draft, texts)[:_MOST_FUNCTIONS]:
        is_small = len(texts[path]) <= SMALL_FILE_CHARACTERS
        targets += [Target(path, None if is_small else function), Target(path, function, unseen=True)]
    return list(dict.fromkeys([*targets, *whole[:1]]))


def functions_in(path: str, text: str) -> list[Symbol]:
    symbols = symbols_of(path, text)
    return [each for each in symbols if each.kind == "method" or (each.kind == "function" and not each.depth)]


def source_of(function: Symbol, text: str) -> str:
    return "\n".join(text.splitlines()[function.first_line - 1 : function.last_line])


def _files(state: State, context: Context, draft: Draft) -> list[str]:
    """Those that the user names, those that the failure names, and then what the failing tests import."""
    paths = sorted(draft.hashes())
    failure, hints = failure_text(state), " ".join(state.work.hints)
    suspects = state.work.debugging.suspects if state.work.debugging else ()
    names = " ".join(
        name for each in failures(state.work.results) for name, how in each.tests.items() if how == "failed"
    )
    named = [path for path in paths if path in failure or path.removesuffix(".py").replace("/", ".") in names]
    first = [*(path for path in paths if path in hints), *(each.path for each in suspects), *named]
    found = _sources(_with_imports(first, paths, draft), draft)
    return (found or _sources(context.code_map.rank(draft.hashes(), draft.text, failure), draft))[:_MOST_FILES]


def _sources(paths: Sequence[str], draft: Draft) -> list[str]:
    code = [path for path in paths if (language_of(path) or script_command(path)) and not is_test_file(path)]
    return [path for path in code if (draft.text(path) or "").strip()]


def _with_imports(first: Sequence[str], paths: Sequence[str], draft: Draft) -> list[str]:
    modules, found = Modules(paths), list(dict.fromkeys(first))
    for path in found:
        if len(found) > 10 * _MOST_FILES:
            break
        imported = (modules.resolve(path, each) for each in references_in(path, draft.text(path) or ""))
        found.extend(each for each in dict.fromkeys(imported) if each and each not in found)
    return found


def _functions(state: State, draft: Draft, texts: dict[str, str]) -> list[tuple[str, Symbol]]:
    """The suspects, then what the failing tests call, then what those call."""
    every = [(path, function) for path, text in texts.items() for function in functions_in(path, text)]

    def named_in(text: str) -> Iterator[tuple[str, Symbol]]:
        # What a test asserts comes after what it sets up.
        for name in reversed(re.findall(r"\w+", text)):
            yield from (each for each in every if each[1].name == name)

    suspects = state.work.debugging.suspects if state.work.debugging else ()
    ranked = [*named_in(" ".join(state.work.hints))]
    ranked += [each for s in suspects for each in every if (each[0], each[1].qualified_name) == (s.path, s.name)]
    ranked += [each for test in failing_tests(state, draft, 3) for each in named_in(test)]
    ranked = list(dict.fromkeys(ranked))
    for path, function in ranked:
        called = dict.fromkeys(named_in(source_of(function, texts[path])))
        ranked.extend(each for each in called if each not in ranked)
    return ranked or every
