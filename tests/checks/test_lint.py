import pytest

from pilot.checks.lint.findings import Complaint, complaints_in, new_complaints
from pilot.checks.lint.runner import Linted, Part, judged
from pilot.files.file import File
from pilot.schema.checks import Linter

FILES = dict.fromkeys(["a.py", "web/app/(shop)/a b.ts"], File(b"one\n  two\n"))
PAGE = "web/app/(shop)/a b.ts"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("F401 `os` unused\n --> a.py:2:8\n  |\n2 | x = 'b.py:1: no'\n  |\nhelp: Remove", "a.py:2: F401 `os` unused"),
        ("./a.py:2:1: F401 'os' unused", "a.py:2: F401 'os' unused"),
        ("a.py:2: error: Bad  [misc]\na.py:2: note: See here\nFound 1 error", "a.py:2: error: Bad [misc]"),
        ("a.py\n  a.py:2:10 - error: Bad\n    More (reportType)\n1 error, 0 warnings", "a.py:2: error: Bad"),
        (f"{PAGE}(2,7): error TS2322: Bad.", f"{PAGE}:2: error TS2322: Bad."),
        (f"\n{PAGE}\n  2:12  error    Bad    no-undef\n\n✖ 1 problem", f"{PAGE}:2: error Bad no-undef"),
        (f"web lint: {PAGE}\napi lint: b.js\nweb lint:   2:1  error  Bad", f"{PAGE}:2: error Bad"),
        ("app/(shop)/a b.ts(2,7): error TS1: Bad", f"{PAGE}:2: error TS1: Bad"),
    ],
    ids=["ruff", "flake8", "mypy", "pyright", "tsc", "eslint", "pnpm and eslint", "tsc in a member"],
)
def test_layouts(output, expected):
    [found] = complaints_in(output, FILES, FILES.get)
    assert (str(found), found.source) == (expected, "two")


def at(line, source, message="E501 Too long (130 > 120)", path="a.py"):
    return Complaint(path=path, line=line, message=message, source=source)


def test_what_is_new():
    old = [at(5, "old")]
    assert new_complaints(old, [at(1, "new"), at(6, "old")]) == [at(1, "new")]
    assert new_complaints(old, [at(5, "old"), at(6, "old")]) == [at(6, "old")]
    assert new_complaints(old, [at(9, "old", path="moved.py")]) == []
    assert new_complaints(old, [at(5, "edited", "E501 Too long (135 > 120)")]) == []
    assert new_complaints(old, [other := at(5, "old", "E502 Too long (130 > 120)")]) == [other]


def failed(*complaints, output="", **more):
    return Linted(failed={"lint": Part(complaints=complaints, ending="exited with status 1", output=output, **more)})


OLD, WARNING = at(1, "old"), at(2, "new", "warning Unused")


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [
        (failed(OLD), failed(OLD, WARNING), "passed"),
        (Linted(), failed(WARNING), "failed"),
        (failed(OLD), failed(output="The settings do not parse"), "failed"),
        (failed(output="No plugin, after 3 ms"), failed(output="No plugin, after 41 ms"), "not_run"),
        (failed(output="a is bad"), failed(output="a is bad\nb is bad"), "failed"),
        (Linted(), failed(timed_out=True), "not_run"),
        (failed(OLD), failed(OLD).but(may_stop_early=True), "not_run"),
        (failed(OLD), failed(OLD, output="Found 1 error (errors prevented further checking)"), "not_run"),
    ],
)
def test_verdicts(before, now, status):
    assert judged(Linter(name="lint", command="lint"), before, now).status == status
