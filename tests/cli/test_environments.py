"""Projects whose Python, or whose package manager, lies outside their folder."""

import os
import re
import shutil
import venv

import pytest

from pilot.shell.sandbox import bubblewrap
from tests.support import replies as say
from tests.support import shop
from tests.support.projects import a_cure, run

# The tests find `prices` only through an editable install, and `rates` only in the environment.
FILES = {
    "lib/prices.py": "import rates\n" + shop.BUGGY,
    "test_prices.py": shop.TESTS,
    ".gitignore": "__pycache__/\n",
}
POETRY = """
[tool.poetry]
package-mode = false
[tool.poetry.dependencies]
python = "^3.11"
six = "*"
"""


@pytest.fixture
def environment(pilot, tmp_path):
    pilot.existing(FILES)
    folder = tmp_path / "virtualenvs/shop"
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "rates.py").touch()
    (packages / "shop.pth").write_text(f"{pilot.root}/lib\n")
    return folder


def activate(monkeypatch, environment, variable="VIRTUAL_ENV"):
    monkeypatch.setenv(variable, str(environment))
    monkeypatch.setenv("PATH", str(environment / "bin"), prepend=os.pathsep)


def without_bubblewrap(monkeypatch):
    def find(*_, **__):
        raise bubblewrap.Unavailable("bubblewrap is not installed")

    monkeypatch.setattr(bubblewrap, "find", find)


@pytest.mark.parametrize(("variable", "is_mounted"), [("VIRTUAL_ENV", True), ("CONDA_PREFIX", False)])
def test_a_fix_runs_in_the_activated_environment(pilot, model, environment, monkeypatch, variable, is_mounted):
    activate(monkeypatch, environment, variable)
    if not is_mounted:
        without_bubblewrap(monkeypatch)
    model.say(a_cure("lib/prices.py"))
    pilot("fix")
    assert "2 != 3" in model.prompts("Debugger")[0]
    assert "sum(prices)" in pilot.read("lib/prices.py")


def test_the_activated_environment_is_read_only(pilot, environment, monkeypatch):
    activate(monkeypatch, environment)
    write = "python -c \"import rates; print('found'); open(rates.__file__, 'w').write('x')\""
    ran = pilot.text("run", "--", write, status=1)
    assert (ran.out, next(environment.rglob("rates.py")).read_text()) == ("found\n", "")


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_check_may_name_its_python_by_path(pilot, model, environment, monkeypatch, sandbox):
    activate(monkeypatch, environment)
    monkeypatch.setenv("PILOT_SANDBOX", sandbox)
    model.say(a_cure("lib/prices.py"))
    pilot("fix", "--check", f"{environment}/bin/python -m unittest")
    assert "sum(prices)" in pilot.read("lib/prices.py")


def test_a_python_that_the_sandbox_hides_is_named_with_a_remedy_that_works(pilot, environment):
    check = f"{environment}/bin/python -c 'import rates'"
    pilot("init")
    for job in (["fix"], ["change", "Add a discount"]):
        error = pilot.text(*job, "--check", check, status=1).err
        assert f"The sandbox hides `{environment}/bin/python`" in error
    pilot("grant", *error.partition("pilot grant ")[2].split())
    assert "Nothing fails" in pilot("fix", "--check", check).event("done")["summary"]
    assert "does not exist" in pilot("fix", "--check", f"{environment}/bin/pyton -V", status=1).err


def test_so_is_an_editable_package_that_it_hides(pilot, environment, monkeypatch, tmp_path):
    activate(monkeypatch, environment)
    (tmp_path / "checkout").mkdir()
    rates = next(environment.rglob("rates.py"))
    rates.rename(tmp_path / "checkout/rates.py")
    rates.with_suffix(".pth").write_text(f"{tmp_path}/checkout\n")
    assert re.search(r"`rates` .* pilot grant --path \S+/checkout$", pilot("fix", status=1).err)


def test_a_job_that_goes_on_without_its_environment_says_so(pilot, environment, monkeypatch):
    with monkeypatch.context() as patch:
        activate(patch, environment)
        patch.setenv("PILOT_TEST_COMMAND", "true")
        pilot("fix", status=3)
    assert f"began with {environment} activated" in pilot("resume", status=3).notes


@pytest.mark.installs
def test_uv_on_path_may_be_a_link(pilot, model, package_managers):
    assert os.path.islink(shutil.which("uv"))  # noqa: PTH114
    pilot.put(shop.FILES | {"prices.py": shop.BUGGY, "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n'})
    run(pilot.root, "uv sync")
    model.say(a_cure("prices.py"))
    pilot("fix")
    assert "$ uv run python -m unittest" in model.prompts("Debugger")[0]


def test_a_link_on_path_opens_its_program_and_nothing_beside_it(pilot, tmp_path, monkeypatch):
    pilot.put({"a.txt": ""})
    for folder in ("links", "other"):
        (tmp_path / folder).mkdir()
    (tmp_path / "other/notes").write_text("private")
    (tmp_path / "other/tool").write_text("#!/bin/sh\necho ran\n")
    (tmp_path / "other/tool").chmod(0o755)
    for name in ("tool", "notes"):
        (tmp_path / "links" / name).symlink_to(f"../other/{name}")
    monkeypatch.setenv("PATH", str(tmp_path / "links"), prepend=os.pathsep)
    assert pilot.text("run", "--", f"tool; cat {tmp_path}/other/notes", status=1).out == "ran\n"


@pytest.mark.installs
def test_examples_run_in_the_environment_that_poetry_keeps_for_the_user(pilot, model, package_managers):
    main = "import sys, six\nprint(six.text_type(int(sys.argv[1]) * 2))\n"
    pilot.put({"pyproject.toml": POETRY, "main.py": main})
    run(pilot.root, "poetry install")
    pilot.existing({})
    assert pilot("init").event("adopted")["stack"]["run"] == "poetry run python main.py"
    model.say(say.requests("feature!: Triple it"), say.questions())
    model.say(say.spec(["It triples."], say.example("R1", "4", "12")))
    model.say(say.decision("Architect", tasks=[say.task("Triple it", "R1", "C1")]))
    model.say(say.built(say.edit("main.py", "* 2", "* 3")))
    results = pilot("change", "Triple it", "--yes").event("review")["results"]
    assert {each["check"]: each["status"] for each in results} == {"install": "passed", "C1": "passed"}
    assert not (pilot.root / ".venv").exists()
