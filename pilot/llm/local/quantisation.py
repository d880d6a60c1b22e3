"""Quantises a model once, and keeps the result so that later starts take seconds."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from pilot.base.paths import cache_folder
from pilot.llm.errors import ModelError
from pilot.llm.observer import Observer

_Q4K_BLOCK = 256
_FIRST_SHARD = "model-0.uqff"
_DRAFT_PREFIX = "draft-"


def first_shard(name: str, source: Path, observer: Observer) -> Path:
    """The file by which the engine opens the quantised copy of the model in `source`."""
    target = cache_folder() / "models" / f"{re.sub('[^A-Za-z0-9.]+', '-', Path(name).name)}-{_fingerprint(source)}"
    if (target / _FIRST_SHARD).exists():
        return target / _FIRST_SHARD
    observer.notice(f"Preparing {name} for this machine. That takes a few minutes, and happens once.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.parent / "lock"):
            if not (target / _FIRST_SHARD).exists():
                _build(name, source, target)
    except OSError as error:
        remedy = "Free some space there, or set XDG_CACHE_HOME."
        raise ModelError(f"Cannot write to {target.parent}: {error.strerror}. {remedy}") from error
    return target / _FIRST_SHARD


def _level(source: Path) -> str:
    """Where Q4K's blocks do not divide a model's width, the engine uses a format that reads five times slower."""
    try:
        width = json.loads((source / "config.json").read_bytes()).get("hidden_size", 0)
    except ValueError as error:
        raise ModelError(f"{source / 'config.json'} is not JSON. Download the model again.") from error
    return "Q8_0" if width % _Q4K_BLOCK else "Q4K"


def _fingerprint(source: Path) -> str:
    files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(source.glob("*.safetensors"))]
    return hashlib.sha256(repr((str(source), files, _level(source), version("mistralrs"))).encode()).hexdigest()[:12]


def _build(name: str, source: Path, target: Path) -> None:
    """A child process does the work: it needs three times the memory of running, and an exit returns all of it."""
    for leftover in (target, *target.parent.glob(f"{_DRAFT_PREFIX}*")):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=target.parent) as draft:
        result = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(source), str(Path(draft, "model", "model.uqff"))],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"RUST_LOG": "off"},
        )
        if result.returncode == -signal.SIGKILL:
            raise ModelError(f"Memory ran out while preparing {name}. Close other programs, or choose a smaller model.")
        if result.returncode or not Path(draft, "model", _FIRST_SHARD).exists():
            cause = result.stderr.strip().rpartition("\n")[2][:300] or f"exit status {result.returncode}"
            raise ModelError(f"The embedded engine cannot prepare {name} ({cause}). Choose another model.")
        Path(draft, "model").rename(target)


def _quantise(source: str, output: str) -> None:
    from mistralrs import Runner, Which

    Path(output).parent.mkdir()
    which: Any = Which.Plain(model_id=source, write_uqff=output)
    Runner(which=which, in_situ_quant=_level(Path(source)), token_source="none")


if __name__ == "__main__":
    _quantise(*sys.argv[1:])
