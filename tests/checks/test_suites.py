import json

import pytest

from pilot.checks.results.remedies import install_remedy, remedy_for
from pilot.checks.suite.frameworks import narrowed, recognise
from pilot.checks.suite.reports import says_no_tests
from pilot.schema.checks import ShellCheck, Stack
from tests.checks.conftest import PYTEST, PYTHON, needs_node

PYTEST_FILE = """
    import pytest
    class TestSum:
        def test_good(self): print("Error: FAILED")
    @pytest.mark.parametrize("n", ["a.b c"])
    def test_bad(n, tmp_path): assert object() == 2
    @pytest.mark.skip
    def test_later(): pass
"""
UNITTEST_FILE = """
    import sys, unittest
    class Sum(unittest.TestCase):
        def test_good(self):
            "Has a description."
            print("noise", file=sys.stderr)
        def test_bad(self):
            with self.subTest(n=1): self.assertEqual(1, 2)
        @unittest.skip("later")
        def test_later(self): pass
"""
NODE_FILE = """
    const { describe, it } = require("node:test");
    describe("sum", () => {
      it("good", () => {});
      it("bad", () => require("node:assert").equal(1, 2));
      it.skip("later", () => {});
    });
"""


def test_pytest_reports_each_test_and_leaves_nothing_behind(project):
    project.write({"tests/test_sum.py": PYTEST_FILE})
    first, second = project.run(f"{PYTEST} tests"), project.run(ShellCheck(command=f"{PYTEST} tests"))
    assert first.tests == {
        "tests/test_sum.py::TestSum::test_good": "passed",
        "tests/test_sum.py::test_bad[a.b c]": "failed",
        "tests/test_sum.py::test_later": "skipped",
    }
    assert first.summary == "1 failed, 1 passed, 1 skipped"
    assert first.but(seconds=0) == second.but(seconds=0)
    assert project.paths() == ["tests/test_sum.py"]


def test_pytest_is_narrowed(project):
    project.write({"tests/test_sum.py": PYTEST_FILE})
    result = project.run(f"{PYTEST} -q tests", only=["tests/test_sum.py::test_bad[a.b c]"])
    assert list(result.tests) == ["tests/test_sum.py::test_bad[a.b c]"]


def test_a_file_that_does_not_load_is_named(project):
    project.write({"tests/test_sum.py": "import missing_module"})
    result = project.run(PYTEST)
    assert (result.tests, result.remedy) == ({"tests/test_sum.py": "failed"}, "")


def test_pytest_still_runs_where_it_cannot_report(project):
    project.write({"test_one.py": "def test_one(): pass"})
    assert project.run(f"{PYTEST} -p no:junitxml").status == "passed"


def test_unittest_reports_each_test_and_is_narrowed(project):
    project.write({"tests/test_sum.py": UNITTEST_FILE})
    command = f"{PYTHON} -m unittest discover -s tests"
    assert project.run(command).tests == {
        "test_sum.Sum.test_bad": "failed",
        "test_sum.Sum.test_good": "passed",
        "test_sum.Sum.test_later": "skipped",
    }
    assert project.run(command, only=["test_sum.Sum.test_good"]).summary == "1 passed"
    assert project.run(command, only=["test_sum.Sum.test_later"]).summary == "every test was skipped"
    assert len(project.run(command, only=["test_sum.Sum.test_gone"]).tests) == 3


@needs_node
def test_node_reports_each_test_behind_npm(project):
    project.write({"package.json": json.dumps({"scripts": {"test": "node --test"}})})
    project.write({"sum.test.js": NODE_FILE, "broken.test.js": "("})
    result = project.run("npm test")
    assert result.tests == {
        "broken.test.js": "failed",
        "sum.test.js::sum > good": "passed",
        "sum.test.js::sum > bad": "failed",
        "sum.test.js::sum > later": "skipped",
    }
    assert "1 == 2" in result.evidence
    assert "ms)" not in result.evidence


@pytest.mark.parametrize(
    "command", [f"{PYTEST} || true", f"{PYTHON} -m unittest", pytest.param("node --test", marks=needs_node)]
)
def test_a_suite_without_tests_has_failed(project, command):
    project.write({"empty.test.js": ""})
    result = project.run(command)
    assert (result.status, result.summary) == ("failed", "no tests were collected")


@pytest.mark.parametrize(
    ("output", "empty"),
    [
        ("?   \tapp\t[no test files]\n", True),
        ("ok  \tapp\t0.002s [no tests to run]\n", True),
        ("?   \tapp\t[no test files]\nok  \tapp/sum\t0.002s\n", False),
        ("running 0 tests\n\ntest result: ok. 0 passed; 0 failed\n", True),
        ("running 1 test\ntest result: ok. 1 passed\nrunning 0 tests\n", False),
        ("No tests found, exiting with code 0\n", True),
        ("all good\n", False),
    ],
)
def test_empty_suites_of_other_runners(output, empty):
    assert says_no_tests(output) is empty


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest tests -q", "pytest -q tests/test_a.py::test_x"),
        ("ruff check . && pytest -c setup.cfg", "ruff check . && pytest -c setup.cfg tests/test_a.py::test_x"),
        ("pytest tests | tail", "pytest tests | tail"),
        ("pytest && echo done", "pytest && echo done"),
        ("npm test", "npm test -- tests/test_a.py"),
        ("make test", "make test"),
    ],
)
def test_a_command_is_narrowed_only_where_that_is_safe(project, command, expected):
    project.write({"tests/test_a.py": "", "setup.cfg": "", "package.json": '{"scripts": {"test": "vitest run"}}'})
    assert narrowed(recognise(command, project.root), ["tests/test_a.py::test_x"], project.root).command == expected


def test_a_shell_check_is_judged_by_its_status(project):
    assert project.run(ShellCheck(command="echo 'Error: 3 failed; no tests ran'")).status == "passed"
    assert project.run(ShellCheck(command="echo 'all tests pass'; exit 1")).status == "failed"


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("no-such-program --version", "`no-such-program` was not found"),
        (".venv/bin/python -m pytest", "`.venv/bin/python` was not found"),
        (f"{PYTHON} -S -m pytest", "pytest is not installed"),
        (f"{PYTHON} -S app.py", "SERVICE_URL is not set"),
        ("./not-written-yet", ""),
    ],
)
def test_a_broken_environment_gets_a_remedy(project, command, remedy):
    project.write({"app.py": "import os\nos.environ['SERVICE_URL']"})
    result = project.run(ShellCheck(command=command))
    assert result.status == "failed"
    assert remedy in result.remedy
    assert bool(remedy) == bool(result.remedy)


@pytest.mark.parametrize(
    ("output", "broken"),
    [
        ("E   psycopg.OperationalError: connection failed: port 5432 failed: Connection refused", True),
        ("Error: connect ECONNREFUSED 127.0.0.1:6379", True),
        ("RuntimeError: the environment variable MAIL_HOST is required", True),
        ("ConnectionRefusedError: [Errno 111] Connection refused", False),
        ("E   AssertionError: assert 'redis: connection refused' in ''", False),
        ("KeyError: 'SOME_KEY'", False),
    ],
)
def test_only_plain_cases_are_blamed_on_the_environment(output, broken):
    assert bool(remedy_for(output, Stack())) is broken


def test_install(project):
    with project.checker(Stack(install="echo 'ERROR: No matching distribution found for x' >&2; exit 1")) as checker:
        result = checker.install()
    assert (result.check, result.status, result.remedy) == ("install", "failed", "")
    assert "No matching distribution" in result.evidence
    assert "network" in install_remedy("Temporary failure in name resolution\nERROR: No matching distribution found")
    assert project.checker().install().status == "passed"
