import shutil
import sys
import venv

import pytest

from tests.support import calculator as calc
from tests.support import replies as say


def edited(pilot, files, name):
    pilot.put(files)
    return pilot("mark", name).event("marked")["step"]


def test_the_step_that_broke_a_check_is_found_though_the_code_came_late(pilot, model):
    breaks = say.edit("calc.py", "}\n", '    "sub": lambda a, b: abs(a - b),\n    "add": lambda a, b: abs(a + b),\n}\n')
    model.say(calc.three_tasks_planned(), say.built(say.write("calc.py", calc.CALC)), say.built(breaks))
    model.say(say.built(calc.MULTIPLY))
    pilot.new("--yes")
    pilot.put({"negative.sh": 'touch litter; test "$(python3 calc.py add -2 -3)" = -5\n'})
    before, steps = pilot.files(), pilot.query("SELECT * FROM steps")

    found = pilot("bisect", "--check", "sh negative.sh", "--keep", "negative.sh").event("bisected")
    assert (found["name"], found["task"]) == ("review_hunks", "Subtract numbers")
    assert "abs(a + b)" in found["diff"]
    assert "passes at no step" in pilot.text("bisect", "--check", "false", status=1).err
    assert "The check passes on" in pilot.text("bisect", "--check", "true", status=1).err
    assert "cannot run" in pilot.text("bisect", "--check", "no-such-program", status=2).err
    assert (pilot.files(), pilot.query("SELECT * FROM steps")) == (before, steps)


def test_dependencies_are_borrowed_but_the_code_is_each_steps_own(pilot):
    pilot.existing({"src/shop.py": "PRICE = 1\n", "packages/own/index.js": "1\n"})
    venv.create(pilot.root / ".venv", symlinks=True)
    packages = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    pilot.put({f"{packages}/helper.py": "", f"{packages}/shop.pth": f"{pilot.root}/src\n", "node_modules/left/a": ""})
    (pilot.root / "node_modules/own").symlink_to("../packages/own")
    pilot("init")
    script = edited(pilot, {"packages/own/index.js": "2\n"}, "script")
    price = edited(pilot, {"src/shop.py": "PRICE = 2\n"}, "price")
    edited(pilot, {"other.txt": ""}, "later")

    python = "python -c 'import helper, shop; assert shop.PRICE == 1'"
    assert f"Step {price} broke it" in pilot.text("bisect", "--check", python).out
    node = "test -f node_modules/left/a && grep 1 node_modules/own/index.js"
    assert pilot("bisect", "--check", node).event("bisected")["step"] == script


def test_a_short_passing_stretch_is_not_leapt_over(pilot):
    pilot.existing({"n": "0"})
    pilot("init")
    steps = [edited(pilot, {"n": str(number)}, f"n{number}") for number in range(1, 8)]
    assert pilot("bisect", "--check", "grep 2 n").event("bisected")["step"] == steps[2]
    assert "passes at no step" in pilot.text("bisect", "--check", "grep 2 n", "--since", "n6", status=1).err


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs a sandbox")
def test_the_check_cannot_write_to_the_project(pilot):
    pilot.existing({"a.txt": "a\n", ".gitignore": "node_modules/\n", "node_modules/left/index.js": "1\n"})
    pilot("init")
    pilot("grant", "--writable", pilot.root)
    before = pilot.files()
    check = f"echo x > node_modules/left/index.js || echo x > {pilot.root}/a.txt; false"
    assert len(pilot("bisect", "--check", check, status=1).events("probe")) == 1
    assert pilot.files() == before
