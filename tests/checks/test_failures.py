import pytest

from pilot.checks.results.failures import compare, failing, signature
from pilot.schema.checks import Result

A, B, FILE = "test_a.py::test_a", "test_a.py::test_b", "test_a.py"


def suite(failed=(), passed=(), skipped=(), evidence=""):
    tests = dict.fromkeys(failed, "failed") | dict.fromkeys(passed, "passed") | dict.fromkeys(skipped, "skipped")
    return Result(check="tests", title="", status="failed" if failed else "passed", tests=tests, evidence=evidence)


def plain(status="failed", check="tests", **fields):
    return Result(check=check, title="", status=status, **fields)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (suite([A], [B]), suite([], [A, B]), "cured"),
        (suite([A, B]), suite([B], [A]), "better"),
        (suite([A], [B]), suite([A], [B]), "same"),
        (suite([A], [B]), suite([B], [A]), "worse"),
        (suite([A], [B]), suite([], [B]), "same"),
        (suite([A], [B]), suite([], [B], [A]), "same"),
        (suite([A], [B]), suite([], [A], [B]), "worse"),
        (suite([FILE]), suite([A, B]), "better"),
        (suite([FILE]), suite([], [A, B]), "cured"),
        (suite([FILE]), suite([], ["test_other.py::test_c"]), "same"),
        (suite([A], [B]), suite([FILE]), "worse"),
        (suite([A], [B]), plain(summary="did not finish"), "worse"),
        (suite(["unittest.loader._FailedTest.test_a"]), suite(["test_a.Sum.test_b"]), "better"),
        (plain(summary="did not finish"), suite([A], [B]), "better"),
        (plain(evidence="SyntaxError: invalid syntax"), plain(evidence="KeyError: 1"), "better"),
        (plain(evidence="KeyError: 1"), plain(evidence="SyntaxError: invalid syntax"), "worse"),
        (plain(summary="Step 2 of 5: no"), plain(summary="Step 4 of 5: no"), "better"),
        (plain(), plain("not_run"), "same"),
        (plain(), plain("passed"), "cured"),
    ],
)
def test_compare(before, after, verdict):
    assert compare([before], [after]) == verdict


def test_every_check_counts():
    before = [plain(check="a"), plain(check="b")]
    assert compare(before, [plain("passed", "a")]) == "better"
    assert compare([plain(check="a"), plain("passed", "b")], [plain("passed", "a"), plain(check="b")]) == "worse"


def test_failing_names_tests_where_it_can():
    assert failing([suite([A], [B]), plain(check="e1"), plain("not_run", "e2"), plain("passed", "e3")]) == {A, "e1"}


def test_the_same_error_after_another_edit_has_the_same_signature():
    def error(line, code, message):
        return signature([suite([A], evidence=f"app.py:{line}: in total\n    {code}\nE   {message}")])

    assert error(3, "return a[k]", "KeyError: 'x'") == error(9, "return b[k] + 1", "KeyError: 'x'")
    assert error(3, "return a[k]", "KeyError: 'x'") != error(3, "return a[k]", "KeyError: 'y'")
    assert signature([plain("passed")]) == ""
