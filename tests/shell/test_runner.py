import os
import py_compile
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pilot.base.errors import Refused
from pilot.shell.output import KEPT_AT_EACH_END, BoundedOutput
from pilot.shell.runner import Outcome
from pilot.shell.toolchains import installed
from tests.shell.support import PYTHON, make_shell, pilot_script, py, sh, write


def test_reports_status_and_both_streams(shell, root):
    outcome = sh(shell, "pwd; printf wrong >&2; exit 3")
    assert (outcome.status, outcome.ok, outcome.timed_out, outcome.warnings) == (3, False, False, ())
    assert (outcome.stdout, outcome.stderr, outcome.output) == (f"{root}\n", "wrong", f"{root}\nwrong")


def test_a_signal_gives_128_plus_its_number(shell):
    assert sh(shell, "kill -TERM $$").status == 143


def test_arguments_stay_text(best_shell, root):
    words = ["$(touch made)", "`touch made`", "*", "a b\nc"]
    assert sh(best_shell, ["printf", "%s|", *words]).stdout == "|".join(words) + "|"
    assert not (root / "made").exists()


def test_a_missing_program_is_an_outcome(shell):
    outcome = sh(shell, ["no-such-program", "x"])
    assert (outcome.status, outcome.command) == (127, "no-such-program x")
    assert "no-such-program" in outcome.stderr


@pytest.mark.parametrize(
    ("command", "cwd"), [("true", Path("gone")), ("echo \0", None), (": " + "x" * 3_000_000, None)], ids=range(3)
)
def test_a_command_that_cannot_start_is_an_outcome(best_shell, command, cwd):
    outcome = sh(best_shell, command, cwd=cwd)
    assert outcome.status == 126
    assert "could not be started" in outcome.stderr


def test_a_variable_cannot_smuggle_in_sandbox_options(best_shell):
    with pytest.raises(Refused):
        sh(best_shell, "true", variables={"A": "x\0--share-net"})


def test_an_outcome_survives_json(best_shell):
    outcome = sh(best_shell, "printf 'a\\377\\000é' # \udcff")
    assert outcome.stdout == "a\ufffd\0é"
    assert Outcome.model_validate_json(outcome.model_dump_json()) == outcome


def test_asking_for_input_fails_and_shows_the_prompt(shell):
    outcome = py(shell, "input('Your name? ')")
    assert (outcome.status, outcome.stdout) == (1, "Your name? ")
    assert "EOFError" in outcome.stderr


@pytest.mark.parametrize(("command", "expected"), [("cat", "x" * 900_000), ("head -c 2", "xx")], ids=["all", "some"])
def test_large_input_never_blocks(best_shell, command, expected):
    assert sh(best_shell, command, stdin=b"x" * 900_000).stdout == expected


def test_empty_input_is_closed(best_shell):
    assert sh(best_shell, "wc -c", stdin=b"").stdout.strip() == "0"


def test_a_closed_pipe_ends_its_writer_quietly(shell):
    assert sh(shell, "yes | head -1").output == "y\n"


def test_long_output_keeps_whole_lines_at_both_ends(best_shell):
    lines = sh(best_shell, "seq -w 1 999999").stdout.splitlines()
    [gap] = [line for line in lines if len(line) != 6]
    assert (lines[0], lines[-1]) == ("000001", "999999")
    assert gap == f"[... {(999999 - len(lines) + 1) * 7:,} bytes left out ...]"


def test_output_at_the_limit_is_whole():
    output, text = BoundedOutput(), "x" + "é" * (KEPT_AT_EACH_END - 1) + "x"
    output.add(text.encode())
    assert output.finish() == text


def test_the_listener_never_hears_half_a_line():
    heard = []
    output = BoundedOutput(heard.append)
    for piece in (b"key=sk-", b"123\nn\xc3", b"\xa9xt"):
        output.add(piece)
    output.finish()
    assert heard == ["key=sk-123\n", "néxt"]


def test_a_flood_of_output_costs_little_memory(root):
    body = """
import tracemalloc
tracemalloc.start()
shell.listener = len
outcome = shell.run("head -c 200000000 /dev/zero", timeout=120)
print(outcome.status, len(outcome.stdout), tracemalloc.get_traced_memory()[1])
"""
    status, length, peak = map(int, subprocess.check_output(pilot_script(root, "none", body)).split())
    assert status == 0
    assert length < 2 * KEPT_AT_EACH_END + 100
    assert peak < 20_000_000


def test_threads_share_a_shell(shell):
    with ThreadPoolExecutor(6) as pool:
        outputs = list(pool.map(lambda number: sh(shell, "cat", stdin=b"%d" % number).output, range(6)))
    assert outputs == list("012345")


def test_scratch_is_shared_with_commands_then_removed(shell):
    with shell.scratch() as scratch:
        write(scratch / "in", "hello")
        assert sh(shell, "mkdir locked && cp in locked/out && chmod 500 locked && pwd", cwd=scratch).stdout == (
            f"{scratch}\n"
        )
        assert (scratch / "locked/out").read_text() == "hello"
    assert not scratch.exists()


def test_each_command_has_a_temporary_folder_that_goes_with_it(shell):
    outcome = sh(shell, 'touch "$TMPDIR/made" && printf %s "$TMPDIR"')
    assert outcome.ok
    assert not Path(outcome.stdout).exists()


def test_a_same_second_same_size_edit_is_seen(best_shell, root):
    source = write(root / "package/answer.py", "VALUE = 1")
    first = source.stat()
    py_compile.compile(str(source), invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    source.write_text("VALUE = 2")
    os.utime(source, ns=(first.st_atime_ns, first.st_mtime_ns))
    assert py(best_shell, "from package.answer import VALUE; print(VALUE)").output == "2\n"
    assert not list(root.rglob("*.pyc"))


def test_toolchains_are_listed_in_a_fixed_order(root, tmp_path, monkeypatch):
    programs = {
        "java": "echo 'openjdk version \"21\" 2023-09-19' >&2",
        "node": "echo v22.1.0",
        "yarn": "echo 'yarn 4.1 is not downloaded'; exit 1",
        "go": '[ "$1" = version ] && echo go version go1.23.4 linux/amd64',
    }
    for name, body in programs.items():
        write(tmp_path / "tools" / name, f"#!/bin/sh\n{body}\n", 0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "tools"))
    python = subprocess.check_output([PYTHON, "--version"], text=True).split()[1]
    found = installed(make_shell(root))
    assert list(found.items()) == [("python3", python), ("node", "22.1.0"), ("go", "1.23.4"), ("java", "21")]
