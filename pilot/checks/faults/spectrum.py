"""Scores source lines by how closely running them goes with failing (Ochiai)."""

import json
import math
import re
import shlex
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files

from pilot.base.data import Data
from pilot.checks.environment import CheckEnv, collect
from pilot.checks.suite.frameworks import recognise

_PLUGIN = "pilot_line_tracer"

Line = tuple[str, int]


class _Test(Data):
    failed: bool
    lines: dict[str, list[int]]


@dataclass(frozen=True)
class Spectrum:
    """How many failing and passing tests run each line."""

    failures: int
    failing: Counter[Line]
    passing: Counter[Line]

    def ochiai(self, line: Line) -> float:
        return self.failing[line] / math.sqrt(self.failures * (self.failing[line] + self.passing[line]))


def measure(env: CheckEnv, command: str, sources: Collection[str], failing: Collection[str]) -> Spectrum:
    """Run a pytest command once more, traced. The spectrum is empty for other runners."""
    tests = _trace(env, command, sources, failing) if recognise(command, env.shell.folder).name == "pytest" else []
    counts = {True: Counter[Line](), False: Counter[Line]()}
    for test in tests:
        counts[test.failed].update((path, number) for path, numbers in test.lines.items() for number in numbers)
    return Spectrum(sum(test.failed for test in tests), counts[True], counts[False])


def _trace(env: CheckEnv, command: str, sources: Collection[str], failing: Collection[str]) -> list[_Test]:
    folder = env.folder("trace")
    (folder / f"{_PLUGIN}.py").write_bytes((files(__package__) / "tracer.py").read_bytes())
    order = {
        "sources": {str(env.shell.root / path): path for path in sources if path.endswith(".py")},
        "failing": sorted(failing),
        "seconds": env.timeout * 0.8,
        "test_seconds": min(env.timeout / 5, 10),
    }
    (folder / "order.json").write_text(json.dumps(order))
    command = re.sub(r"\bPYTHONPATH=", lambda setting: f"{setting[0]}{shlex.quote(str(folder))}:", command)
    variables = env.variables
    options = ["-p", _PLUGIN, "--tb=no", "--maxfail=0", "-o", f"cache_dir={folder / 'cache'}"]
    variables["PYTHONPATH"] = ":".join(filter(None, [str(folder), variables.get("PYTHONPATH")]))
    variables["PYTEST_ADDOPTS"] = f"{variables.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}"
    env.shell.run(command, timeout=env.timeout, variables=variables)
    tests = []
    for record in sorted(folder.glob("*.jsonl")):
        # A run that was ended leaves half a line.
        with suppress(OSError, ValueError):
            for line in collect(record).splitlines():
                tests.append(_Test.model_validate_json(line))
    return tests
