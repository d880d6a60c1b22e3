import pytest

from pilot.checks.environment import FaultyExample
from pilot.checks.results import matching
from pilot.checks.results.matching import matches
from pilot.schema.checks import Stack
from pilot.schema.examples import CommandExample, CommandRun, Fixture
from tests.checks.conftest import PYTHON, check_of

STACK = Stack(run=f"{PYTHON} -S app.py", data_variable="APP_DATA", data_paths=("data/", "*.db"))


def runs(*args, output="", match="exact", **more):
    return CommandRun(args=args, match=match, output=output, **more)


def example(*invocations, **files):
    return CommandExample(runs=invocations, files=tuple(Fixture(path=path, text=text) for path, text in files.items()))


def test_arguments_and_input_reach_the_app_as_plain_text(project):
    project.write({"app.py": "import sys; print(*sys.argv[1:], input(), sep='|')"})
    args = ("$(echo no)", "a b", "; exit 3", "*", "", "привет")
    result = project.run(example(runs(*args, stdin="typed\n", output="|".join([*args, "typed"]))), STACK)
    assert (result.status, result.evidence) == ("passed", "")


def test_runs_share_data_and_checks_do_not(project):
    project.write({"app.py": "import os; f = open(os.environ['APP_DATA'] + '/n', 'a'); f.write('x'); print(f.tell())"})
    check = check_of(example(runs(output="1"), runs(output="2")))
    with project.checker(STACK) as checker:
        assert [checker.run(check).status for _ in range(2)] == ["passed", "passed"]


def test_the_project_and_its_data_are_left_alone(project):
    app = """
        import os
        print(*sorted(os.listdir()), open("notes.txt").read())
        for name in ("notes.txt", "docs/guide.md", "docs/new.md", "app.py", "mine.db"):
            open(name, "w").write("overwritten")
    """
    project.write({"app.py": app, "notes.txt": "mine", "docs/guide.md": "a", "data/x": "b", "mine.db": "c"})
    project.write({".pilot/record": "d"})
    (project.root / "manual").symlink_to(project.root / "docs")
    before = project.contents()
    files = {"notes.txt": "fixture", "manual/guide.md": "fixture"}
    result = project.run(example(runs(output="app.py docs manual notes.txt fixture"), **files), STACK)
    assert result.status == "passed", result.evidence
    assert project.contents() == before


@pytest.mark.parametrize("path", ["../outside", "{root}/absolute", "a/../../b", ".venv/lib", "", "docs", "a\0b"])
def test_a_fixture_cannot_leave_the_working_folder(project, path):
    project.write({"app.py": "", ".venv/pyvenv.cfg": "", "docs/a": ""})
    before = project.contents()
    result = project.run(example(runs(), **{path.format(root=project.root): "x"}), STACK)
    assert result.status == "failed"
    assert "The example is at fault" in result.summary
    assert project.contents() == before


def test_equal_failures_read_the_same(project):
    crash = "import os\ndef go():\n    raise ValueError(os.environ['APP_DATA'], object())\n"
    project.write({"app.py": "import logic; logic.go()", "logic.py": crash})
    first, second = (project.run(example(runs("add", output="3")), STACK) for _ in range(2))
    assert first.but(seconds=0) == second.but(seconds=0)
    assert first.summary.startswith("Run 1 of 1: exited with status 1, not 0: ValueError: ('<data>'")
    assert 'File "logic.py", line 3, in go' in first.evidence
    assert "$ add -> 3" in first.evidence
    assert "app.py add` exited with status 1" in first.evidence
    assert not first.remedy


def test_only_the_status_and_the_expected_stream_decide(project):
    project.write({"app.py": "import sys; print('Error: FAILED'); sys.exit('no such item')"})
    refusal = runs(exit_status=1, stream="stderr", match="contains", output="no such")
    result = project.run(example(refusal, refusal.but(stream="stdout")), STACK)
    assert result.summary == 'Run 2 of 2: expected "no such" on stdout, got "Error: FAILED"'


def test_a_timeout_fails_even_when_its_status_was_expected(project):
    result = project.run(example(runs(match="contains", exit_status=124)), Stack(run="sleep 60"), timeout=0.2)
    assert result.summary == "Run 1 of 1: did not finish within the time limit"


def test_evidence_is_bounded_and_keeps_the_error(project):
    project.write({"app.py": "print('noise\\n' * 99999, 'x' * 99999); 1 / 0"})
    result = project.run(example(runs(output="3")), STACK)
    assert len(result.evidence) <= 6000
    assert "ZeroDivisionError" in result.evidence


@pytest.mark.parametrize(
    ("match", "expected", "actual", "verdict"),
    [
        ("exact", "a\nb", "a  \r\nb\n\n", True),
        ("exact", "a", " a", False),
        ("contains", "total: 3\n", "the total: 3.", True),
        ("pattern", r"^\d+$", "12\n", True),
        ("pattern", r"^\d+$", "x\n12\n", False),
        ("json", '{"a": [{"b": 1}]}', '{"id": 7, "a": [{"b": 1.0, "c": 2}]}', True),
        ("json", "[]", "[1]", False),
        ("json", '{"done": true}', '{"done": 1}', False),
        ("json", "{}", "<html>", False),
    ],
)
def test_matches(match, expected, actual, verdict):
    assert matches(match, expected, actual) is verdict


def test_a_bad_pattern_is_the_fault_of_the_example(monkeypatch):
    with pytest.raises(FaultyExample, match="not a valid regex"):
        matches("pattern", "(", "")
    monkeypatch.setattr(matching, "PATTERN_SECONDS", 0.2)
    with pytest.raises(FaultyExample, match="too long"):
        matches("pattern", "(a+)+$", "a" * 60 + "b")
