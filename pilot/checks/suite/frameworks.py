"""Recognises the test runner behind a command, and asks it for per-test results or for fewer tests."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Name = Literal["pytest", "unittest", "node", "vitest", "jest", ""]

_SIGNS: dict[Name, str] = {
    "pytest": r"(?:^|[\s/])(?:pytest|py\.test)(?:\s|$)",
    "unittest": r"-m\s+unittest(?:\s|$)",
    "vitest": r"(?:^|[\s/])vitest(?:\.mjs)?(?:\s|$)",
    "jest": r"(?:^|[\s/])jest(?:\.js)?(?:\s|$)",
    "node": r"\b(?:node|tsx)\s(?:.*\s)?--test(?:\s|$)",
}
_SCRIPT = re.compile(r"\b(npm|pnpm|yarn)\s+(?:-\S+\s+)*(?:run\s+)?([\w:-]+)")
_PLAIN_FLAGS = re.compile(r"-[qvxsl]+|-r\w+|--\S+=.*|--(?:test|quiet|verbose|exitfirst|strict-\w+)")
_NODE_REPORTER = """
export default async function* (events) {
  for await (const { type, data } of events) {
    if (!["test:start", "test:pass", "test:fail"].includes(type)) continue;
    const { name, nesting, file, skip, todo, details } = data;
    const skipped = skip !== undefined || todo !== undefined;
    yield JSON.stringify({ type, name, nesting, file, skipped, suite: details?.type === "suite" }) + "\\n";
  }
}
"""


@dataclass(frozen=True)
class Framework:
    name: Name
    command: str
    script: str
    """What a package manager runs for the command, if anything."""

    def with_arguments(self, arguments: Sequence[str]) -> "Framework":
        """Unchanged where arguments at the end would not reach the runner."""
        reached = re.search(_SIGNS[self.name], _last_part(self.script or self.command))
        if not reached or (self.script and not _SCRIPT.search(_last_part(self.command))):
            return self
        needs_dashes = self.script and re.search(r"\bnpm\b", self.command) and " -- " not in f"{self.command} "
        return Framework(self.name, f"{self.command}{' --' * bool(needs_dashes)} {shlex.join(arguments)}", self.script)


def recognise(command: str, root: Path) -> Framework:
    command = command.strip()
    for script in ("", script_behind(command, root)):
        for name, sign in _SIGNS.items():
            if re.search(sign, re.sub(r"\b(?:install|add)\b[^;&|]*", "", script or command)):
                return Framework(name, command, script)
    return Framework("", command, "")


def narrowed(framework: Framework, only: Sequence[str], root: Path) -> Framework:
    """The same runner on these tests or files. It may run more than was asked for, but never less."""
    if not only or not framework.name:
        return framework
    if framework.name == "unittest":
        if any("_FailedTest" in test or ".setUp" in test for test in only):
            return framework
        patterns = [f"{Path(test).stem}." if test.endswith(".py") else test for test in only]
        return framework.with_arguments([word for pattern in patterns for word in ("-k", pattern)])
    files = list(dict.fromkeys(test.partition("::")[0] for test in only))
    if not all(os.path.isfile(root / file) for file in files) or re.search(r"\bcd\s", framework.command):  # noqa: PTH113
        return framework
    bare = Framework(framework.name, _without_paths(framework, root), framework.script)
    narrow = bare.with_arguments(only if framework.name == "pytest" else files)
    return framework if narrow is bare else narrow


def reporting(
    framework: Framework, report: Path, variables: Mapping[str, str], timeout: float
) -> tuple[str, dict[str, str]]:
    """The command, and the further variables, under which the runner tells each test's outcome."""

    def extended(variable: str, options: str) -> dict[str, str]:
        return {variable: f"{variables.get(variable, os.environ.get(variable, ''))} {options}".strip()}

    match framework.name:
        case "pytest":
            # The fault handler shows where a test hangs, before the time limit ends it.
            settings = [f"cache_dir={report.parent / 'cache'}", f"faulthandler_timeout={timeout * 0.6:.1f}"]
            options = [f"--junitxml={report}", "--tb=short", *(word for pair in settings for word in ("-o", pair))]
            return framework.command, extended("PYTEST_ADDOPTS", shlex.join(options))
        case "unittest":
            return framework.with_arguments(["-v"]).command, {}
        case "vitest":
            options = ["--reporter=default", "--reporter=json", f"--outputFile.json={report}"]
            return framework.with_arguments(options).command, {"CI": "1"}
        case "jest":
            return framework.with_arguments(["--json", f"--outputFile={report}"]).command, {"CI": "1"}
        case "node" if "--test-reporter" not in framework.command + framework.script:
            reporter = report.with_name("reporter.mjs")
            reporter.unlink(missing_ok=True)
            reporter.write_text(_NODE_REPORTER)
            pairs = (("spec", "stdout"), (reporter, report))
            both = " ".join(f'--test-reporter="{how}" --test-reporter-destination="{where}"' for how, where in pairs)
            return framework.command, extended("NODE_OPTIONS", both)
        case _:
            return framework.command, {}


def package_scripts(root: Path) -> dict[str, str]:
    try:
        scripts = json.loads((root / "package.json").read_bytes())["scripts"]
        return {name: str(text) for name, text in scripts.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def script_behind(command: str, root: Path) -> str:
    named = _SCRIPT.findall(command)
    return package_scripts(root).get(named[-1][1], "") if named else ""


def _last_part(command: str) -> str:
    """The last simple command, or "" where it holds a comment, a quoted command or a substitution."""
    part = re.split(r"&&|\|\||[;|\n]", command)[-1]
    try:
        shlex.split(part)
    except ValueError:
        return ""
    return "" if re.search(r"[#`()]|sh -\w*c\b", part) else part


def _without_paths(framework: Framework, root: Path) -> str:
    """Drop the paths that the command names, since the runner would add ours to them."""
    signs = list(re.finditer(_SIGNS[framework.name], framework.command))
    if framework.script or not signs or re.search(r"[;&|<>]", framework.command[signs[-1].end() :]):
        return framework.command
    head = framework.command[: signs[-1].end()].rstrip()
    kept = []
    previous = ""
    for word in re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", framework.command[len(head) :]):
        is_value = previous.startswith("-") and not _PLAIN_FLAGS.fullmatch(previous)
        if is_value or not os.path.exists(root / word.partition("::")[0]):  # noqa: PTH110
            kept.append(word)
        previous = word
    return " ".join([head, *kept])
