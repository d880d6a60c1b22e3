"""What Pilot finds out about a failure by itself, before a model is asked."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from pilot.base.errors import Refused
from pilot.base.text import clipped, one_line
from pilot.checks.stack_detection import is_test_file
from pilot.codemap.symbols import find_symbol
from pilot.context.context import Context
from pilot.schema.checks import Suspect
from pilot.schema.state import State
from pilot.tools.draft import Draft
from pilot.tools.read import lines_of
from pilot.tools.verification import checks_due, failures

_LOG_CALL = re.compile(r"\b(?:log\w*|console|print\w*|eprintln|stderr)\b.*\(", re.IGNORECASE)
_LITERAL = re.compile(r"""(["'`])(.+?)\1""")
_PLACEHOLDER = re.compile(r"\$?\{[^}]*\}|%\S|\\.")
_PASSED_RUNS = re.compile(r"(?ms)^Earlier runs, which passed:.*?^Got:")
_LEAST_TELLING = 8
_FILES_SEARCHED = 40
_MOST_LOG_SOURCES = 8
_TEST_CHARACTERS = 1500


def suspects(state: State, context: Context) -> tuple[Suspect, ...]:
    checks = {check.id: check for check in checks_due(state)}
    failed = next((result for result in failures(state.work.results) if result.check in checks), None)
    with suppress(Refused):
        return tuple(context.checks.suspects(state, checks[failed.check], failed)) if failed else ()
    return ()


def failing_tests(state: State, draft: Draft, most: int) -> list[str]:
    names = [name for each in failures(state.work.results) for name, status in each.tests.items() if status == "failed"]
    files = [path for path in sorted(draft.hashes()) if is_test_file(path)]

    def sources() -> Iterator[str]:
        for name in names[: 3 * most]:
            named = [path for path in files if path in name or path.removesuffix(".py").replace("/", ".") in name]
            for path in named or files[:_FILES_SEARCHED]:
                if found := find_symbol(path, text := draft.text(path) or "", name):
                    yield clipped(lines_of(path, text, found[0].first_line, found[0].last_line), _TEST_CHARACTERS)
                    break

    return list(islice(dict.fromkeys(sources()), most))


def failure_text(state: State) -> str:
    work = state.work
    return "\n".join([work.report, work.log, *(each.evidence for each in failures(work.results))]).strip()


def in_brief(state: State, draft: Draft) -> str:
    parts = [clipped(failure_text(state), _TEST_CHARACTERS), *failing_tests(state, draft, most=1)]
    return "\n\n".join(parts)


def log_sources(state: State, context: Context, draft: Draft) -> list[str]:
    """The source lines that wrote what stands in the failure's output."""
    output = _PASSED_RUNS.sub("", failure_text(state))
    ranked = context.code_map.rank(draft.hashes(), draft.text, clipped(output, 4000))

    def sources() -> Iterator[str]:
        for path in ranked[:_FILES_SEARCHED]:
            for number, line in enumerate((draft.text(path) or "").split("\n"), 1):
                if not is_test_file(path) and _LOG_CALL.search(line) and _wrote(line, output):
                    yield f"{path}:{number}: {one_line(line, 160)}"

    return list(islice(sources(), _MOST_LOG_SOURCES))


def _wrote(line: str, output: str) -> bool:
    parts = [part.strip() for _, literal in _LITERAL.findall(line) for part in _PLACEHOLDER.split(literal)]
    longest = max(parts, key=len, default="")
    return len(longest) >= _LEAST_TELLING and longest in output
