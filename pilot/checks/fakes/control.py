"""An example's seed and clock, and how they reach the app's processes and pages."""

import json
import os
import re
import shlex
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from importlib.resources import files
from io import FileIO
from pathlib import Path

QUESTION = "pilot-fakes:"
"""How the prompt starts by which a new page asks for its seed and clock. No other way to ask is synchronous."""


class Fakes:
    """Nothing is faked until a seed is given or the clock is wanted."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self.seed: int | None = None
        self.has_clock = False
        self.offset = 0.0
        """The seconds by which the app's clock is ahead of the real one."""
        self._folder: Path | None = None
        self._offset_file: FileIO | None = None
        self._loads: Counter[str] = Counter()

    @property
    def are_wanted(self) -> bool:
        return self.seed is not None or self.has_clock

    def set_clock(self, moment: str) -> None:
        self.has_clock = True
        self.offset = datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp() - time.time()
        self._publish_offset()

    def close(self) -> None:
        if self._offset_file:
            self._offset_file.close()

    def around(self, command: str) -> str:
        """The shell command, with the start-up modules put before whatever it or its environment names already."""
        if not self.are_wanted:
            return command
        folder = self._folder = self._folder or self._write_modules()
        preload = f"--require {json.dumps(str(folder / 'preload.cjs'), ensure_ascii=False)} "
        starts = {"PYTHONPATH": shlex.quote(str(folder)), "NODE_OPTIONS": shlex.quote(preload)}
        return "\n".join(
            [
                f'export PYTHONPATH={starts["PYTHONPATH"]}"${{PYTHONPATH:+:$PYTHONPATH}}"',
                f'export NODE_OPTIONS={starts["NODE_OPTIONS"]}"$NODE_OPTIONS"',
                f"export PILOT_FAKE_SEED={'' if self.seed is None else self.seed}",
                f"export PILOT_FAKE_CLOCK={'1' if self.has_clock else ''}",
                re.sub(
                    r"(?<![\w'\"])(PYTHONPATH|NODE_OPTIONS)=",
                    lambda own: own[0] + starts[own[1]] + (":" if own[1] == "PYTHONPATH" else ""),
                    command,
                ),
            ]
        )

    def answer(self, asker: str) -> str:
        """Each load has random numbers of its own, or an id made after a reload would repeat an earlier one."""
        self._loads[asker] += 1
        stream = None if self.seed is None else f"{self.seed}/{asker}/{self._loads[asker]}"
        return json.dumps({"stream": stream, "offset": self.offset if self.has_clock else None})

    def _write_modules(self) -> Path:
        # The app can write here too. So the folder is new, and the one file that changes later is kept open.
        folder = Path(tempfile.mkdtemp(prefix="tmp", dir=self._scratch))
        modules = {"sitecustomize.py": _source("python_start.py"), "preload.cjs": _source("fakes.js", "node_start.js")}
        for name, source in modules.items():
            with (folder / name).open("x") as file:
                file.write(source)
        self._offset_file = FileIO(folder / "offset", "x")
        self._publish_offset()
        return folder

    def _publish_offset(self) -> None:
        if self._offset_file:
            os.pwrite(self._offset_file.fileno(), f"{self.offset:24.6f}".encode(), 0)


def page_script() -> str:
    return f"(question => {{\n{_source('fakes.js', 'page_start.js')}\n}})({json.dumps(QUESTION)})"


def _source(*names: str) -> str:
    return "\n".join((files(__package__) / name).read_text() for name in names)
