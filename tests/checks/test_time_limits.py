"""An example's time limit grows with its steps, and a timeout gets a second run."""

import shutil
import sys
from pathlib import Path

import pytest

from pilot.checks.script import parse_script
from pilot.schema.checks import Stack
from pilot.shell.runner import Outcome, Shell
from tests.checks.conftest import PYTHON, check_of


@pytest.mark.parametrize(("timeouts", "status"), [(1, "passed"), (2, "failed")])
def test_a_timeout_is_run_again_once_in_a_fresh_copy(project, monkeypatch, timeouts, status):
    real, runs = Shell.run, []

    def on_a_busy_machine(shell, command, **options):
        runs.append(real(shell, command, **options))
        return runs[-1].model_copy(update={"timed_out": len(runs) <= timeouts})

    with project.checker(Stack(run="mkdir")) as checker:
        monkeypatch.setattr(Shell, "run", on_a_busy_machine)
        (result,) = checker.run_all([check_of(parse_script("$ once"))])
    assert (result.status, len(runs)) == (status, 2)
    assert ("time limit" in result.summary) == (status == "failed")


def test_inside_the_sandbox_the_limit_grows_with_the_steps(project, monkeypatch):
    if project.shell(network=False).sandbox.kind != "bubblewrap":
        pytest.skip("bubblewrap is not available")
    limits = []

    def never_finishes(_shell, _command, *, timeout, **_):
        limits.append(timeout)
        return Outcome(command="", status=124, timed_out=True)

    monkeypatch.setattr(Shell, "run", never_finishes)
    project.run(parse_script("GET / -> 200\n" * 40), Stack(run="serve"), network=False, timeout=30)
    assert len(limits) == 2
    assert min(limits) > 40 * 30


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has further loopback addresses")
def test_a_server_on_any_loopback_address_is_found_in_time(project):
    shutil.copy(Path(__file__).with_name("clocked.py"), project.root)
    example = parse_script("env ADDRESS=127.0.1.1\nGET /now -> 200")
    assert project.run(example, Stack(run=f"{PYTHON} -S clocked.py"), timeout=20).status == "passed"
