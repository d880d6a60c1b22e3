"""What the speed and scale benchmarks share: generated projects, one scripted task, and a stopwatch for CPU time."""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support import replies as say
from tests.support.scripted import WITHOUT_OPTIONAL_STEPS, ScriptedModel

PILOT = str(Path(sys.executable).with_name("pilot"))
FILE_BYTES = 2048
_NOUNS = "account basket carrier coupon customer invoice ledger order parcel payment refund stock supplier tariff"
_VERBS = "approve archive cancel compare export import merge notify reserve settle split validate"
_MAIN = '"""Greets the user."""\n\n\ndef main():\n    print("hello")\n\n\nif __name__ == "__main__":\n    main()\n'


@dataclass(frozen=True)
class Cost:
    seconds: float
    """Of CPU time, with that of its children."""
    peak_bytes: int


def measured(command: Sequence[object], folder: Path | None = None, status: int = 0) -> Cost:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, ending, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ending)
        if process.returncode != status:
            output.seek(0)
            sys.exit(f"{command} exited with {process.returncode}:\n{output.read().decode()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


@contextmanager
def private_folder() -> Iterator[Path]:
    """It also holds the settings and caches of everything that runs, so the user's play no part."""
    with tempfile.TemporaryDirectory(prefix="pilot-benchmark-") as name:
        folder = Path(name).resolve()
        for variable in [each for each in os.environ if each.startswith("PILOT_")]:
            del os.environ[variable]
        os.environ.update(XDG_CONFIG_HOME=f"{folder}/config", XDG_CACHE_HOME=f"{folder}/cache")
        os.environ.update(WITHOUT_OPTIONAL_STEPS)
        (folder / "gitconfig").write_text("[user]\nname = User\nemail = user@example.com\n[gc]\nauto = 0\n")
        os.environ["GIT_CONFIG_GLOBAL"] = str(folder / "gitconfig")
        yield folder


def module_path(number: int) -> str:
    return f"src/part_{number // 2500}/area_{number // 50}/module_{number}.py"


def make_project(root: Path, files: int) -> int:
    """A git repository of Python files, each different and of 2 KB, and a small main.py. Returns its size."""
    chance = random.Random(1)
    root.mkdir()
    (root / "main.py").write_text(_MAIN)
    for number in range(files - 1):
        path = root / module_path(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_module(chance))
    for words in ("init -q -b main", "add -A", "commit -qm Start"):
        measured(["git", *words.split()], root)
    return len(_MAIN) + (files - 1) * FILE_BYTES


def _module(chance: random.Random) -> str:
    text = ""
    while len(text) < FILE_BYTES - 300:
        verb, (noun, other) = chance.choice(_VERBS.split()), chance.sample(_NOUNS.split(), 2)
        text += (
            f"def {verb}_{noun}_{chance.randrange(10**4)}({noun}, {other}):\n"
            f'    """{verb.capitalize()} the {noun} against its {other}."""\n'
            f"    total = {noun}.amount * {chance.randrange(10**6)} - {other}.limit\n"
            f'    return total if total > {chance.randrange(999)} else "{chance.randbytes(6).hex()}"\n\n\n'
        )
    return f"{text}# {chance.randbytes(150).hex()}"[: FILE_BYTES - 1] + "\n"


def small_task(root: Path, name: str = "greeting") -> tuple[Cost, list[dict[str, Any]]]:
    """`pilot change` creates a file, edits one and runs a command. Returns its cost and each request to the model."""
    wish = f"Move the text that main.py prints into {name}.py."
    creating = say.write(f"{name}.py", f'TEXT = "{name}"\n')
    editing = say.edit("main.py", "def main():\n", f"def main():\n    import {name}\n")
    trying = say.call("run_command", command="python3 main.py")
    with closing(ScriptedModel()) as model:
        model.say(say.requests(f"change: {wish}"), say.developer(creating, editing, trying), say.develops())
        model.say(say.hunks(2), say.review())
        choice = ["--model", "compatible:scripted", "--base-url", model.url]
        cost = measured([PILOT, "change", wish, "--check", "python3 main.py", "--yes", *choice], root)
        if model.replies:
            sys.exit(f"The task left {len(model.replies)} scripted replies unused.")
        return cost, model.requests


def record_bytes(root: Path) -> int:
    return sum(file.stat().st_size for file in (root / ".pilot").glob("pilot.db*"))
