import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


@pytest.fixture
def grading(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import growth_grading

    return growth_grading


@pytest.fixture
def projects(grading):
    from harness import load_cases

    return load_cases("growth", grading.Project, [])


def growth(*words):
    command = [sys.executable, BENCHMARKS / "growth.py", *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_each_project_grows_through_six_requests_of_every_kind(projects):
    assert sorted(project.group for project in projects) == ["service", "tool"]
    for project in projects:
        kinds = [request.kind for request in project.requests]
        assert (len(kinds), kinds[0]) == (6, "first")
        assert set(kinds[1:]) == {"bundle", "small", "data", "reversal"}
        assert all(80 <= len(request.text.split()) <= 350 for request in project.requests)
        assert f"python3 {project.entry}" in project.requests[0].text


def test_every_request_has_hidden_tests_and_the_reversal_retires_some(projects):
    for project in projects:
        tests = project.tests()
        reversal = 1 + [request.kind for request in project.requests].index("reversal")
        # A name that is used twice would lose a test.
        assert 60 <= len(tests) == project.tests_file.read_text("utf-8").count("@holds(") <= 100
        assert {test.since for test in tests} == {1, 2, 3, 4, 5, 6}
        assert all(test.holds_after(test.since) for test in tests)
        assert any(test.holds_after(reversal - 1) and not test.holds_after(reversal) for test in tests)


def test_grading_runs_the_last_version_on_what_an_earlier_one_wrote(grading, tmp_path):
    sources = {1: "open(os.environ['DATA_DIR'], 'w').write('old')", 2: "print(open(os.environ['DATA_DIR']).read())"}
    for number, source in sources.items():
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "app.py").write_text(f"import os\n{source}\n")

    @grading.holds(2)
    def reads_old_data(app):
        with app.as_after(1):
            app.run()
        assert app.run().stdout == "old\n"

    @grading.holds(2)
    def shares_data_with_the_test_before(app):
        assert app.run().ok

    versions = {number: tmp_path / str(number) for number in sources}
    failed = grading.failures("app.py", versions, [reads_old_data, shares_data_with_the_test_before])
    assert list(failed) == ["shares_data_with_the_test_before"]
    assert "FileNotFoundError" in failed["shares_data_with_the_test_before"]


def test_finished_requests_are_reported_and_not_done_again(tmp_path):
    for number, finished in ((1, True), (2, False)):
        folder = tmp_path / "toolshed/pilot" / str(number)
        folder.mkdir(parents=True)
        spent = {"calls": 3, "input_tokens": 1000, "output_tokens": 20}
        result = {"model": "compatible:m", "finished": finished, "spent": spent, "tests": 5, "failures": {"a": "why"}}
        (folder / "result.json").write_text(json.dumps(result))
    ran = growth("--model", "compatible:m", "--only", "service", "--agent", "pilot", "--until", "2", "--out", tmp_path)
    assert "| In all | 1 of 2 | 6 | 2,000 | 0 | 40 | 8 of 10 |" in ran.stdout, ran.stderr


def test_agents_may_not_work_inside_a_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    ran = growth("--model", "compatible:m", "--agent", "pilot", "--out", tmp_path / "runs")
    assert ran.returncode == 2
    assert "Name an --out that is outside it" in ran.stderr
