"""What did not run has not passed, and a status says what happened."""

import json
import shutil
import sys

import pytest

from pilot.tools.verification import failed_tests
from tests.checks.conftest import Project
from tests.support import replies as say
from tests.support import shop
from tests.support.scripted import Reply

OLD_FAILURE = """import unittest


class Old(unittest.TestCase):
    def test_a_sound(self):
        pass

    def test_b_broken(self):
        self.fail()
"""
LATER = """import unittest
import rate


class Later(unittest.TestCase):
    def test_rate(self):
        assert rate.RATE
"""
PYTHON = {"rate.py": "RATE = 1\n", "test_a.py": OLD_FAILURE, "test_z.py": LATER, ".gitignore": "__pycache__/\n"}
NODE = {
    "rate.py": "RATE = 1\n",
    "a.test.js": 'const t = require("node:test");\nt("sound", () => {});\nt("broken", () => { throw 1; });\n',
    "e2e.js": 'process.exit(require("fs").readFileSync("rate.py", "utf8").includes("= 0") ? 1 : 0);\n',
}
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
CHAIN = "node --test && node e2e.js"
needs_node = pytest.mark.skipif(not shutil.which("npm"), reason="needs Node")


def scripted(files, **scripts):
    """With enough JavaScript that the script is taken for the test command."""
    return files | {f"lib/{number}.js": "" for number in range(6)} | {"package.json": json.dumps({"scripts": scripts})}


def waiting_after(pilot, model, files, rate, next_role="Task Reviewer"):
    """A change sets the rate, and the run ends at the role that the checks lead to. Returns the tests' result."""
    pilot.existing(files)
    pilot.grant_pytest()
    assert pilot("init").event("adopted")["stack"]["test"].startswith("npm")
    model.say(say.requests("change: Set the rate"), say.develops(say.edit("rate.py", "1", rate)), say.hunks(1))
    model.say(Reply(next_role, "Bad key", status=401))
    ran = pilot("change", "Set the rate", "--yes", status=1)
    assert not model.replies
    return [each["result"] for each in ran.events("check") if each["result"]["check"] == "tests"][-1]


def suite_result(root, files):
    """Of the tests alone, once the rate is 0."""
    project = Project(root / "app")
    project.write(files | {"rate.py": "RATE = 0\n"})
    return project.run("npm test")


@needs_node
@pytest.mark.parametrize("files", [scripted(PYTHON, test=f"{PYTEST} -x"), scripted(NODE, test=CHAIN)], ids=["-x", "&&"])
def test_what_an_old_failure_would_hide_is_run(pilot, model, files):
    result = waiting_after(pilot, model, files, "0", next_role="Debugger")
    assert result["status"] == "failed"
    assert "test_rate" in result["evidence"] or "`node e2e.js` fails" in result["summary"]


@needs_node
@pytest.mark.parametrize("files", [scripted(PYTHON, test=f"{PYTEST} -x"), scripted(NODE, test=CHAIN)], ids=["-x", "&&"])
def test_a_sound_change_still_passes(pilot, model, files):
    result = waiting_after(pilot, model, files, "2")
    assert (result["status"], result["summary"]) == ("passed", "1 test failed before this change too; the rest pass")


@needs_node
@pytest.mark.parametrize(
    "files",
    [
        scripted(PYTHON | {"pytest.ini": "[pytest]\naddopts = --maxfail=1\n"}, test=PYTEST),
        scripted(PYTHON | {"test_m.py": "import gone(\n"}, test=PYTEST),
        scripted(PYTHON, test="python3 -m unittest -f"),
        scripted(PYTHON, test=f"export A='&&' && {PYTEST} test_a.py && {PYTEST} test_z.py 2>&1"),
        scripted(NODE, test="node --test", posttest="node e2e.js"),
    ],
    ids=["maxfail", "collection", "failfast", "two runners", "posttest"],
)
def test_a_suite_is_run_past_any_other_early_stop(tmp_path, files):
    result = suite_result(tmp_path, files)
    assert result.status == "failed"
    assert any("test_rate" in name or name == "node e2e.js" for name in failed_tests(result))
    assert "test_rate" in result.evidence or "`node e2e.js` fails" in result.summary


@needs_node
def test_what_cannot_be_run_has_not_passed(pilot, model):
    result = waiting_after(pilot, model, scripted(NODE, test="node --test && false && node e2e.js"), "0")
    assert (result["status"], "not known to pass" in result["summary"]) == ("not_run", True)


@needs_node
@pytest.mark.parametrize(
    "files",
    [
        scripted(NODE, test="node --test && (node e2e.js || exit 2)"),
        scripted(PYTHON | {"test_m.py": "import pytest\n\ndef test_leave():\n    pytest.exit('no', 1)\n"}, test=PYTEST),
    ],
    ids=["no chain", "an exit"],
)
def test_a_suite_that_cannot_be_run_to_its_end_says_so(tmp_path, files):
    result = suite_result(tmp_path, files)
    assert ["broken" in name for name in failed_tests(result)] == [True]
    assert result.unproven


def mending(model, search="max(prices)", replacement="sum(prices)"):
    model.say(say.diagnosis("It is wrong.", "Sum"), say.fix("prices.py", search, replacement), say.hunks(1))
    model.say(say.review())


def test_resume_after_a_failed_fix_fails_too(pilot, model):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY})
    model.say(say.diagnosis("It is wrong.", "Try"), say.fix("prices.py", "max(prices)", "min(prices)"))
    pilot("fix", "--yes", "--attempts", "1", status=1)
    for flags in (["--yes"], []):
        assert "Not fixed" in pilot("resume", *flags, status=1).err


def test_fix_commit_fails_when_the_fix_cannot_be_committed(pilot, model):
    pilot.existing(shop.FILES)
    pilot.put({"prices.py": shop.BUGGY})
    mending(model, replacement="sum(prices, 0)")
    ran = pilot("fix", "--commit", "--yes", status=1)
    assert (ran.event("done")["ok"], pilot.subjects()) == (False, ["Theirs"])
    assert "Fixed, but not committed" in ran.err
    assert "sum(prices, 0)" in pilot.read("prices.py")


def test_fix_commit_says_when_there_was_nothing_to_commit(pilot, model):
    pilot.existing(shop.FILES)
    pilot.put({"prices.py": shop.BUGGY})
    mending(model)
    done = pilot("fix", "--commit", "--yes").event("done")
    assert (done["summary"], pilot.subjects()) == ("Fixed. Nothing was committed.", ["Theirs"])
    assert "already holds" in done["remarks"][0]
