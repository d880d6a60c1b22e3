"""`pilot compare`, on branches that a scripted model has built."""

import shutil

import pytest

from pilot.base.paths import cache_folder, settings_folder
from pilot.project.project import writing
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
SUITE = "python3 -m unittest"
INSTALL = "mkdir -p node_modules && cp requirements.txt node_modules/rate"


def matrix(found):
    return [(row["title"], row["owner"], row["a"]["status"], row["b"]["status"]) for row in found["checks"]]


def test_each_branchs_checks_run_on_both_and_nothing_changes(pilot, model):
    adding = say.example("R1", "add 2 3", "5")
    for answer, file, half, operator in (("Round down", "calc.py", "3", "//"), ("Keep", "main.py", "3.5", "/")):
        source = calc.CALC.replace("}\n", f'    "div": lambda a, b: a {operator} b,\n}}\n')
        dividing = say.scripted("R2", f'$ div 7 2 -> exactly "{half}"', title=f"Half of 7 is {half}")
        plan = say.plan(say.task("Do sums", "R1 R2", "C1 C2"), decisions=[calc.LANGUAGE], run=f"python3 {file}")
        building = [say.spec(["It adds.", f"It divides. {answer}."], adding, dividing), plan]
        if file == "calc.py":
            model.say(say.questions(("Fractions?", "Round down", "Keep")), building, say.built(say.write(file, source)))
            pilot.new("--yes")
            assert "Name a step" in pilot("compare", status=2).err
            pilot("rewind", "answer-1", "--yes")
        else:
            model.say(building, say.built(say.write(file, source)))
            pilot("resume", status=3)
            pilot("resume", "--answer", answer, "--yes")
    before = pilot.files(), pilot.git("log", "--all"), pilot.git("status", "--porcelain"), pilot("log").out

    # A running build holds this lock.
    with writing(pilot.root):
        [found] = pilot("compare", "--yes").events()
    assert (found["a"]["name"], found["b"]["name"]) == ("main", "main-2")
    assert [(each["topic"], each["a"], each["b"]) for each in found["differences"]] == [
        ("Fractions?", "Round down", "Keep"),
        ("Run", "python3 calc.py", "python3 main.py"),
        ("R2", "It divides. Round down.", "It divides. Keep."),
    ]
    assert matrix(found) == [
        ("Half of 7 is 3", "a", "passed", "failed"),
        ("Half of 7 is 3.5", "b", "failed", "passed"),
        ("add 2 3", "both", "passed", "passed"),
    ]
    assert [(found[side]["spent_since"]["calls"], found[side]["spent"]["calls"]) for side in "ab"] == [(5, 6), (5, 6)]
    assert {"calc.py", "main.py"} <= {each["path"] for each in found["files"]}
    assert before == (pilot.files(), pilot.git("log", "--all"), pilot.git("status", "--porcelain"), pilot("log").out)

    shown = pilot.text("compare", "main-2", "main", "--diff").out
    assert "✓ ✗ Half of 7 is 3.5 (A's)" in shown
    assert "A passes 2 of 3. B passes 2 of 3." in shown
    assert '+    "div": lambda a, b: a // b,' in shown
    assert "nothing for --screenshots" in pilot("compare", "--screenshots", "pictures", status=2).err
    assert "Both sides are step" in pilot("compare", "main-2", status=2).err

    # A record that comes from someone else has approved nothing.
    shutil.rmtree(settings_folder())
    [found] = pilot("compare").events()
    assert {row[side]["status"] for row in found["checks"] for side in "ab"} == {"not_run"}
    assert found["checks"][0]["a"]["remedy"] == "`python3 calc.py` was not allowed to run."


def test_a_suite_brings_its_test_files_and_secrets_are_masked_only_for_show(pilot):
    checked = f"{shop.TESTS}\n    def test_token(self):\n        self.assertEqual(len({TOKEN!r}), 40)\n"
    pilot.existing(shop.FILES)
    pilot("init", "--test", SUITE)
    pilot("mark", "doubled")
    tripled = shop.PRICES.replace("amount * 2", "amount * 3 if amount else 0")
    pilot.put({"prices.py": tripled, "test_more.py": checked.replace(", 10)", ", 15)")})
    (pilot.root / "test_prices.py").unlink()
    pilot("mark", "tripled")

    ran = pilot("compare", "doubled", "tripled", "--yes", "--diff")
    [found] = ran.events()
    assert matrix(found) == [("Tests", "a", "passed", "failed"), ("Tests", "b", "failed", "passed")]
    assert [row["b"]["summary"] for row in found["checks"]] == ["1 failed, 1 passed", "3 passed"]
    assert [found[side]["size"]["most_complexity"] for side in "ab"] == [1, 2]
    assert [found[side]["size"]["test_lines"] for side in "ab"] == [7, 9]
    assert TOKEN not in ran.out
    [unrun] = pilot("compare", "doubled", "--no-run", "--diff", "--reveal").events()
    assert unrun["checks"] is None
    assert TOKEN in unrun["diff"]


@pytest.mark.parametrize(("install", "on_old"), [(INSTALL, "passed"), (f"{INSTALL} && grep 2 requirements.txt", None)])
def test_a_side_gets_its_own_dependencies_and_the_users_stay(pilot, install, on_old):
    pilot.existing({"requirements.txt": "1", "app.py": "", ".gitignore": "node_modules/\n"})
    pilot("init", "--install", install, "--test", "cmp requirements.txt node_modules/rate")
    pilot("mark", "old")
    pilot.put({"requirements.txt": "2", "node_modules/rate": "the user's"})
    pilot("mark", "new")

    [row] = pilot("compare", "old", "--yes").event("comparison")["checks"]
    assert (row["a"]["status"], row["b"]["status"]) == (on_old or "not_run", "passed")
    assert on_old or "The dependencies of old could not be installed" in row["a"]["remedy"]
    assert pilot.read("node_modules/rate") == "the user's"
    [kept] = (cache_folder() / "projects").iterdir()
    assert list((kept / "scratch").iterdir()) == []
