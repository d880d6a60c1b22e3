"""Real pnpm and uv workspaces, from their root and from a member."""

import json

import pytest

from tests.cli.test_environments import without_bubblewrap
from tests.support import replies as say
from tests.support import shop
from tests.support.driver import Pilot
from tests.support.projects import a_cure, outcomes, run
from tests.support.screen import Screen

PNPM = {
    ".gitignore": "node_modules\n",
    "package.json": '{"private": true}',
    "pnpm-workspace.yaml": "packages:\n  # Ours\n  - 'packages/*'\n",
    "packages/rates/package.json": '{"name": "rates", "version": "1.0.0"}',
    "packages/rates/index.js": "exports.tax = 2;\n",
    "packages/shop/package.json": json.dumps(
        {"name": "shop", "scripts": {"test": "node --test"}, "dependencies": {"rates": "workspace:*", "ms": "2.1.3"}}
    ),
    "packages/shop/prices.js": "require('ms');\nexports.withTax = (amount) => amount + require('rates').tax;\n",
    "packages/shop/prices.test.js": (
        "require('node:test')('tax', () => require('node:assert').equal(require('./prices').withTax(5), 10));\n"
    ),
}
MEMBER = """
[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
[project]
name = "{}"
version = "1"
"""
UV = {
    ".gitignore": "__pycache__\n",
    "pyproject.toml": '[tool.uv]\nworkspace.members = ["packages/*"]\nsources.rates = { workspace = true }\n',
    "packages/rates/pyproject.toml": MEMBER.format("rates"),
    "packages/rates/src/rates/__init__.py": "",
    "packages/shop/pyproject.toml": MEMBER.format("prices") + 'dependencies = ["rates"]\n',
    "packages/shop/src/prices/__init__.py": "import rates\n" + shop.BUGGY,
    "packages/shop/test_prices.py": shop.TESTS,
}
WORKSPACES = {
    "pnpm": (PNPM, "pnpm install", ("prices.js", "amount +", "amount *")),
    "uv": (UV, "uv sync --all-packages", ("src/prices/__init__.py",)),
}


def installed(pilot, tool, *, git=True):
    files, install, _ = WORKSPACES[tool]
    pilot.put(files)
    run(pilot.root, install)
    pilot.existing({}, git=git)
    return Pilot(pilot.root / "packages/shop", pilot.model)


@pytest.mark.installs
@pytest.mark.parametrize(
    ("tool", "install", "test"),
    [
        ("pnpm", "pnpm install", "pnpm -r --no-bail run test"),
        ("uv", "uv sync --all-packages", "uv run --all-packages python -m unittest discover -s packages/shop"),
    ],
)
def test_at_the_root_every_member_is_tested(pilot, model, package_managers, tool, install, test):
    installed(pilot, tool)
    stack = pilot("init").event("adopted")["stack"]
    assert (stack["install"], stack["test"]) == (install, test)
    path, *edit = WORKSPACES[tool][2]
    model.say(a_cure(f"packages/shop/{path}", *edit))
    assert "Fixed" in pilot("fix").event("done")["summary"]


@pytest.mark.installs
@pytest.mark.parametrize(
    ("tool", "test", "git", "is_mounted"),
    [("pnpm", "pnpm test", False, True), ("uv", "uv run python -m unittest discover", True, False)],
)
def test_a_member_is_checked_with_what_lies_above_it(
    pilot, model, package_managers, monkeypatch, tool, test, git, is_mounted
):
    member = installed(pilot, tool, git=git)
    if not is_mounted:
        without_bubblewrap(monkeypatch)
    assert member("init").event("adopted")["stack"]["test"] == test
    model.say(a_cure(*WORKSPACES[tool][2]))
    assert "Fixed" in member("fix").event("done")["summary"]


@pytest.mark.installs
def test_a_member_leaves_an_install_into_the_workspace_to_the_user(pilot, model, package_managers):
    member = installed(pilot, "uv")
    member.put({"src/prices/__init__.py": shop.PRICES})
    member("init")
    needs_six = say.edit("pyproject.toml", '["rates"]', '["rates", "six"]'), say.write("test_six.py", "import six\n")
    model.say(say.requests("change: Add a discount"), say.develops(*needs_six), say.hunks(2))
    assert "run `uv sync --inexact` yourself" in member("change", "Add a discount", "--yes", status=1).err
    run(member.root, "uv sync --inexact")
    model.say(say.review())
    assert outcomes(member("resume", "--yes").event("review")["results"])["tests"] == "passed"


TWO_LANGUAGES = PNPM | shop.FILES


def test_in_doubt_it_asks_which_tests_are_meant(pilot):
    pilot.existing(TWO_LANGUAGES)
    screen = Screen("init", "-C", pilot.root)
    screen.choose("python3 -m unittest discover")
    assert screen.end() == 0
    assert pilot.state().stack.test == "python3 -m unittest discover"


def test_with_nobody_to_ask_it_names_its_choice_and_the_way_to_another(pilot):
    pilot.existing(TWO_LANGUAGES)
    assert pilot("run", "--", "true").notes == ""
    assert "If it should be `python3 -m unittest discover`, say so: pilot init --test CMD" in pilot("init").notes
