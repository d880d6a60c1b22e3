"""What examples can say beyond runs and requests."""

import shutil
from pathlib import Path

import pytest

from pilot.checks.results.failures import compare
from pilot.checks.script import parse_script
from pilot.copies.source import Source
from pilot.schema.checks import Stack
from pilot.schema.examples import Setup
from tests.checks.conftest import PYTHON, check_of

LOCKER = Stack(run=f"{PYTHON} -S locker.py", serves=True, data_variable="LOCKER_DATA")
APP = Stack(run=f"{PYTHON} -S app.py", data_paths=("notes.txt",))


@pytest.fixture
def locker(project):
    shutil.copy(Path(__file__).with_name("locker.py"), project.root)
    return project


@pytest.fixture(params=[True, False], ids=["network on", "network off"])
def network(request, project):
    if not request.param and project.shell(network=False).sandbox.kind != "bubblewrap":
        pytest.skip("bubblewrap is not available")
    return request.param


def passes(project, script, stack=LOCKER, **options):
    result = project.run(parse_script(script), stack, **options)
    assert result.status == "passed", f"{result.summary}\n{result.evidence}{result.remedy}"


def test_users_setups_and_remembered_values(locker):
    setups = [Setup(name="ann", script="as ann\nPOST /login user=ann -> 200\nalways Key: a")]
    script = """
        use ann
        as bob
        GET / -> 200 {"cookie": null, "key": null}
          < Content-Type: text/plain
          < Set-Cookie: empty
        remember tag = header ETag
        GET / -> 200 contains v1
          > Key: {{tag}}
        as ann
        GET / -> 200 {"cookie": "user=ann", "key": "a"}
    """
    passes(locker, script, setups=setups)


def test_variables_files_restarts_and_failed_starts(locker, network):
    script = """
        file a.bin 3000 bytes
        file b.png base64 AP8NCg==
        POST /kept @a.bin -> 200
        env LIMIT=5
        GET / -> 200 {"limit": "5"}
        GET /kept -> 200 same as a.bin
        POST /kept title=Old+map&scan=@b.png -> 200 Old map b.png
        env LIMIT=it's $many
        start fails exit 1 contains LIMIT
        unset LIMIT
        restart
        GET /kept -> 200 same as b.png
        file broken.ini
        start fails
    """
    passes(locker, script, network=network)
    assert locker.paths() == ["locker.py"]


def test_a_stand_in_answers_and_is_asked(locker, network):
    script = r"""
        service SMS_URL POST /send -> 200 sent
        service SMS_URL POST /s* once -> 503
        $ first -> refused with 503
        POST /notify code 42 -> 200 sent
        received SMS_URL POST /send?v=1 contains code
          > X-Key: k
        remember code = matches code (\d+)
        $ 'again {{code}}' -> sent
        received SMS_URL POST /send {"text": "again 42"}
        received SMS_URL POST /send {"text": "first"}
        received SMS_URL nothing
    """
    passes(locker, script, network=network)


def test_a_command_alone_reaches_its_stand_in(locker, network):
    passes(locker, "service SMS_URL POST /other -> 200\n$ hello -> refused with 404", network=network)


@pytest.mark.parametrize(
    ("script", "summary"),
    [
        ("as a\nGET / -> 200\n< ETag: v2", 'Request 1 of 1: GET /: expected "v2" in the header ETag, got "\\"v1\\""'),
        ("GET / -> 200\n< Age:", "expected the header Age, and there is none"),
        ("GET / -> 200\nand lacks pid", 'expected no "pid"'),
        ("GET / -> 200\nremember id\nGET / -> 200", "Request 1 of 2: the output has no field id"),
        ("file a 9 bytes\nGET / -> 200 same as a", 'expected the same as "a"'),
        ("POST /kept @a -> 200", "The example is at fault: it needs 'a'"),
        ("start fails", "the server started"),
        ("env LIMIT=x\nstart fails exit 2", "expected it to exit with 2"),
        ("env LIMIT=x\nstart fails contains PATH", 'expected "PATH"'),
        ("GET / -> 200\nfile broken.ini\nrestart\nGET / -> 200", "Request 2 of 2: GET /: The server exited"),
        (
            "service SMS_URL POST /send -> 200\n$ a\nreceived SMS_URL nothing",
            "Run 2 of 2: received SMS_URL nothing: it",
        ),
        ("service SMS_URL POST /send -> 200\n$ a\nreceived SMS_URL POST /send b", 'expected "b"'),
        ("service SMS_URL POST /send -> 200\n$ a\nreceived SMS_URL GET /send", "no such request"),
        ("use nothing\n$ a", "The example is at fault: There is no set-up named nothing"),
    ],
)
def test_what_is_not_so_fails(locker, monkeypatch, script, summary):
    monkeypatch.setattr("pilot.checks.stand_in.PATIENCE_SECONDS", 0.05)
    result = locker.run(parse_script(script), LOCKER)
    assert result.status == "failed"
    assert summary in result.summary


def test_a_setup_counts_its_own_steps_and_getting_further_is_progress(project):
    example, results = parse_script("use two\n$ 3 -> 3"), []
    for most in range(3):
        project.write({"app.py": f"import sys; print(min(int(sys.argv[1]), {most}))"})
        results.append(project.run(example, APP, setups=[Setup(name="two", script="$ 1 -> 1\n$ 2 -> 2")]))
    assert results[1].summary.startswith("Before step 1 of 1, set-up two, step 2 of 2: ")
    assert results[2].summary.startswith("Run 1 of 1: ")
    assert [compare([results[step]], [results[step + 1]]) for step in range(2)] == ["better", "better"]


def test_a_command_gets_variables_and_its_files_are_looked_at(project):
    project.write({"app.py": "import os; open('out', 'w').write(os.environ['A']); print('{\"id\": 7}')"})
    passes(project, "env A=1\n$\nremember id\nenv A=no. {{id}}\n$\nand file out no. 7\nand stderr empty", APP)
    assert "there is none" in project.run(parse_script("env A=1\n$\nand file other"), APP).summary


def test_an_upgrade_runs_the_new_code_on_what_the_old_code_wrote(project):
    old = "open('notes.txt', 'a').write('x'); open('undeclared', 'w').write('y'); print('old')"
    project.write({"app.py": old, "lib/gone.py": ""})
    previous = Source.of_folder(project.root)
    shutil.rmtree(project.root / "lib")
    new = "print(*(open(name).read() for name in ('notes.txt', 'undeclared', 'lib')))"
    project.write({"app.py": new, "lib": "z", "notes.txt": "the user's"})
    check, other = (check_of(parse_script(f"$ -> {first}\nupgrade\n$ -> x y z")) for first in ("old", "new"))
    with project.checker(APP, previous=previous) as checker:
        *same, wrong = checker.run_all([check, check, other])
    assert [result.summary for result in same] == ["as expected"] * 2
    assert "the previous version fails it" in wrong.summary
    assert project.run(check.how, APP).summary.startswith("Run 1 of 2: exited with status 1")


def test_an_upgrade_that_loses_a_servers_data_fails(locker, network):
    previous = Source.of_folder(locker.root)
    locker.write({"locker.py": (locker.root / "locker.py").read_text().replace('/ "kept"', '/ "moved"')})
    script = "POST /kept mine -> 200\nupgrade\nGET /kept -> 200 mine"
    result = locker.run(parse_script(script), LOCKER, previous=previous, network=network)
    assert result.summary.startswith("Request 2 of 2: GET /kept: no complete response")
    assert "FileNotFoundError" in result.evidence
