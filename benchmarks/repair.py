"""Measures how many bugs `pilot fix` mends, beside one prompt to the same model.

    python benchmarks/repair.py --model PROVIDER:NAME [--only NAME_OR_GROUP ...]
    python benchmarks/repair.py --verify
    python benchmarks/repair.py --unpack NAME DIR

Each file in bugs/ is a small model-written project with failing tests. A bug counts as fixed when those tests, as they
first were, and its hidden tests pass on the code that is left. The groups are easy, medium and hard; in a hard bug
the cause is far from the symptom.
"""

import argparse
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from baseline import one_shot
from harness import Case, checker_for, compare, exit_with, load_cases, parser_for, run_pilot, workplace, write_files
from scores import Score

from pilot.base.errors import UsageError
from pilot.checks.stack_detection import detect_stack, is_test_file
from pilot.files.edits.edits import Replace
from pilot.files.file import File
from pilot.schema.checks import Check, Result, Stack, SuiteCheck

TEST_SECONDS = 15
"""Every suite takes about a second, unless it loops for ever."""


class Bug(Case):
    group: Literal["easy", "medium", "hard"]
    kind: str
    files: dict[str, str]
    hidden: dict[str, str]
    fix: tuple[Replace, ...]

    @property
    def sources(self) -> dict[str, str]:
        return {path: text for path, text in self.files.items() if not is_test_file(path)}

    @property
    def tests(self) -> dict[str, str]:
        return {path: text for path, text in self.files.items() if is_test_file(path)}

    @property
    def stack(self) -> Stack:
        return detect_stack(lambda path: File(self.files[path].encode()) if path in self.files else None, self.files)

    def fixed(self, edits: tuple[Replace, ...]) -> dict[str, str]:
        sources = self.sources
        for edit in edits:
            if sources[edit.path].count(edit.search) != 1:
                raise UsageError(f"{self.name}: {edit.search!r} must occur once in {edit.path}.")
            sources[edit.path] = sources[edit.path].replace(edit.search, edit.replacement)
        return sources


def run_tests(bug: Bug, sources: Mapping[str, str], *, hidden: bool) -> Result:
    """In a folder of its own, so that no solver sees the hidden tests or gains by changing the others."""
    check = Check(id="tests", title="The tests", how=SuiteCheck(command=bug.stack.test), owner="user")
    with workplace() as root:
        write_files(root, {**sources, **bug.tests, **(bug.hidden if hidden else {})})
        with checker_for(root, bug.stack, TEST_SECONDS) as checker:
            result = checker.run(check)
    if result.remedy:
        raise UsageError(f"The tests of {bug.name} cannot run. {result.remedy}")
    return result


def grade(bug: Bug, root: Path) -> Score:
    paths = [path.relative_to(root) for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    sources = {
        path.as_posix(): (root / path).read_text("utf-8", "replace")
        for path in paths
        if not is_test_file(path.as_posix()) and not any(part.startswith((".", "__pycache__")) for part in path.parts)
    }
    if sources == bug.sources:
        return Score(solved=False, note="the code is unchanged")
    if (visible := run_tests(bug, sources, hidden=False)).status != "passed":
        return Score(solved=False, note=f"visible tests: {visible.summary}")
    result = run_tests(bug, sources, hidden=True)
    return Score(solved=result.status == "passed", note=f"with the hidden tests: {result.summary}")


def with_pilot(options: argparse.Namespace, bug: Bug, root: Path) -> Score:
    write_files(root, bug.files)
    attempts = ["--attempts", str(options.attempts)] if options.attempts else []
    run = run_pilot(["fix", "-C", str(root), *attempts], root, options, {"PILOT_COMMAND_TIMEOUT": str(TEST_SECONDS)})
    return grade(bug, root).but(spent=run.spent, status=run.status)


def with_one_prompt(options: argparse.Namespace, bug: Bug, root: Path) -> Score:
    write_files(root, bug.files)
    failure = run_tests(bug, bug.sources, hidden=False).evidence
    code = {path: text for path, text in bug.sources.items() if path.endswith((".py", ".js")) and text.strip()}
    shot = one_shot("repair.jinja", root, options, code, files=bug.files, sources=code, failure=failure)
    score = grade(bug, root)
    return score.but(spent=shot.spent, note=shot.trouble or score.note)


def flaws(bug: Bug) -> list[str]:
    """What keeps this bug from being a fair case."""
    found = []
    if run_tests(bug, bug.sources, hidden=False).status != "failed":
        found.append("its visible tests do not fail")
    visible, everything = (run_tests(bug, bug.fixed(bug.fix), hidden=hidden) for hidden in (False, True))
    if visible.status != "passed" or everything.status != "passed":
        found.append(f"the reference fix fails\n{everything.evidence or visible.evidence}")
    elif len(everything.tests) <= len(visible.tests):
        found.append("its hidden tests do not run")
    for index in range(len(bug.fix)) if len(bug.fix) > 1 else ():
        if run_tests(bug, bug.fixed(bug.fix[:index] + bug.fix[index + 1 :]), hidden=True).status != "failed":
            found.append(f"no test needs part {index + 1} of the fix")
    return found


def verify(bugs: list[Bug]) -> int:
    sound = 0
    for bug in bugs:
        found = flaws(bug)
        sound += not found
        print(f"{bug.name:<20} {'; '.join(found) or 'fails as given; its fix passes all tests'}", flush=True)
    print(f"{sound} of {len(bugs)} bugs are sound.")
    return 0 if sound == len(bugs) else 1


def unpack(name: str, folder: Path) -> int:
    bug = next((bug for bug in load_cases("bugs", Bug, []) if bug.name == name), None)
    if bug is None:
        raise UsageError(f"There is no bug named {name}. See --list.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use. Name a new or empty folder.")
    write_files(folder, bug.files)
    print(f"{name} is in {folder}. Its tests run with: {bug.stack.test}")
    return 0


def main() -> int:
    parser = parser_for("repair", __doc__)
    parser.add_argument("--verify", action="store_true", help="check the bugs and their reference fixes; no model")
    parser.add_argument("--unpack", nargs=2, metavar=("NAME", "DIR"), help="write one buggy project into a folder")
    options = parser.parse_args()
    if options.unpack:
        return unpack(options.unpack[0], Path(options.unpack[1]))
    bugs = load_cases("bugs", Bug, options.only)
    if options.list:
        print("\n".join(f"{bug.name:<20} {bug.group:<7} {bug.stack.language:<11} {bug.kind}" for bug in bugs))
        return 0
    if options.verify:
        return verify(bugs)
    return compare(
        bugs, {"pilot": partial(with_pilot, options), "baseline": partial(with_one_prompt, options)}, options
    )


if __name__ == "__main__":
    exit_with(main)
