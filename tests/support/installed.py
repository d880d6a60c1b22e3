"""Builds an app with the `pilot` that is installed beside this interpreter. scripts/check-install runs it."""

import os
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

from tests.support import calculator
from tests.support.scripted import WITHOUT_OPTIONAL_STEPS, ScriptedModel

if __name__ == "__main__":
    tops = {path.parts[0] for path in files("pilot-builder") if path.suffix == ".py"}
    assert tops == {"pilot"}, tops
    os.environ.update(WITHOUT_OPTIONAL_STEPS)
    model = ScriptedModel()
    model.say(calculator.one_task())
    pilot = Path(sys.executable).with_name("pilot")
    choice = ["--model", "compatible:scripted", "--base-url", model.url]
    subprocess.run([pilot, "new", calculator.DESCRIPTION, "--dir", "app", "--yes", *choice], check=True)
    assert subprocess.check_output([pilot, "run", "-C", "app", "--", "python3 calc.py add 20 22"]) == b"42\n"
    assert b"Committed" in subprocess.check_output([pilot, "replay", "--demo", "--speed", "0"])
    print("The installed Pilot built a working app.")
