"""The project's own linters count as checks, for new findings only."""

import json
import os

import pytest
from ruff import find_ruff_bin

from tests.support import replies as say
from tests.support import shop
from tests.support.projects import DISCOUNT, a_change, a_cure, commands_asked_about, outcomes

UNTIDY = shop.FILES | {"ruff.toml": 'lint.select = ["F"]\n', "prices.py": "import json\n" + shop.PRICES}
# Says of each line that holds its argument what tsc would.
FINDS = """
const word = process.argv[2];
const at = require("fs").readFileSync("prices.js", "utf8").split("\\n").findIndex((line) => line.includes(word));
if (at >= 0) console.log(`prices.js(${at + 1},1): error X1: bad ${word}`);
process.exit(+(at >= 0));
"""


@pytest.fixture
def ruff(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ruff").symlink_to(find_ruff_bin())
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)


def test_an_old_finding_that_moves_fails_nothing_and_a_new_one_goes_to_the_developer(pilot, model, ruff):
    pilot.existing(UNTIDY)
    assert pilot("init").event("adopted")["lint"] == ["ruff check --no-fix ."]
    model.say(say.requests("change: Add a discount"))
    model.say(say.develops(say.edit("prices.py", "import json\n", '"""Prices."""\nimport os\nimport json\n')))
    model.say(say.built(say.edit("prices.py", "import os\n", "")))
    ran = pilot("change", "Add a discount", "--yes")
    assert not commands_asked_about(ran)
    told = model.prompts("Developer")[-1].partition("FAILED [lint:ruff]")[2]
    assert "prices.py:2: F401 [*] `os` imported but unused" in told
    assert "`json`" not in told
    assert ran.event("review")["results"][-1]["summary"] == "nothing new; 1 finding before"


def test_a_fix_is_not_asked_to_mend_old_findings_but_must_bring_none(pilot, model, ruff):
    pilot.existing(UNTIDY | {"prices.py": "import json\n" + shop.BUGGY})
    model.say(a_cure("prices.py", "return max(prices)", "spare = 1\n    return sum(prices)")[:3])
    model.say(say.diagnosis("One is spare.", "Drop it"), a_cure("prices.py", "spare = 1\n    ", "")[1:])
    assert [each["outcome"] for each in pilot("fix").events("attempt")] == ["better", "cured"]
    assert pilot.read("prices.py") == UNTIDY["prices.py"]


def test_old_findings_early_in_a_script_hide_no_new_ones_after_them(pilot, model):
    scripts = {"test": "true", "lint": "node finds.js var && node finds.js alert", "typecheck": "no-such-checker"}
    pilot.existing({"package.json": json.dumps({"scripts": scripts}), "finds.js": FINDS, "prices.js": "var a;\n"})
    pilot("init")
    model.say(say.requests("change: Add a discount"), say.develops(say.write("prices.js", "alert('1');\nvar a;\n")))
    model.say(say.built(say.write("prices.js", "1;\nvar a;\n")))
    *_, lint, types = pilot("change", "Add a discount", "--yes").event("review")["results"]
    assert "1 new finding: prices.js:1: error X1: bad alert" in model.prompts("Developer")[-1]
    assert (lint["status"], types["summary"]) == ("passed", "not run: `no-such-checker` is not installed")


def test_a_linter_that_is_not_installed_is_named_and_blocks_nothing(pilot, model):
    pilot.existing(shop.FILES | {".golangci.yml": ""})
    pilot("init")
    model.say(a_change())
    result = pilot("change", "Add a discount", "--yes").event("review")["results"][-1]
    assert (result["status"], result["summary"]) == ("not_run", "not run: `golangci-lint` is not installed")
    assert pilot.subjects() == ["Theirs", "Add a discount"]


def test_a_lint_command_in_the_projects_file_is_asked_about_once(pilot, model, ruff):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY, "pilot.toml": 'lint_command = "ruff check --select ALL"\n'})
    model.say(a_cure("prices.py"))
    assert pilot("fix", status=3).question["detail"] == "ruff check --select ALL"
    assert outcomes(pilot.answer("decline", status=0).event("review")["results"]) == {
        "tests": "passed",
        "lint:lint": "not_run",
    }


def test_a_linter_alone_does_not_show_that_a_change_works(pilot, model, ruff):
    pilot.existing({"ruff.toml": "", "prices.py": "RATE = 2\n"})
    pilot("init")
    model.say(say.requests("change: Add a discount"), say.questions(), say.spec(["It discounts."]))
    model.say(say.plan(say.task("Add a discount", "R1"), run=""), say.built(DISCOUNT))
    ran = pilot("change", "Add a discount", "--yes", status=1)
    assert outcomes(ran.event("review")["results"]) == {"lint:ruff": "passed"}
    assert "No check shows that this works" in ran.err
