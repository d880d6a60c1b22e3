"""Replies that are oddly written, or that would damage a file, by each route that leads to an edit."""

import json

import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.scripted import Reply

BLOCK = "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"
CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n"
PACKAGE = json.dumps({"name": "shop", "scripts": {"start": "node ."}, "dependencies": {"ms": "2"}}, indent=2) + "\n"
ONE_DEPENDENCY = '{"dependencies": {"zod": "3"}}\n'
LOSS = "Replacing all of web/package.json would remove: name, scripts, dependencies.ms."
NOTEBOOK = '{\n"cells": [],\n"nbformat": 4\n}\n'
MENDED = say.edit("a.ipynb", '"nbformat": 4', '"nbformat": 5')


@pytest.fixture
def apply(pilot, tmp_path):
    def run(files, reply, flags=("--yes",), status=0):
        pilot.put(files)
        (tmp_path / "reply.md").write_text(reply)
        return pilot("apply", "reply.md", *flags, status=status)

    return run


@pytest.fixture
def change(pilot, model):
    def run(*replies):
        pilot.existing(shop.FILES | {"a.ipynb": NOTEBOOK, "web/package.json": PACKAGE})
        pilot("init")
        model.say(say.requests("change: Tidy up"), *replies)
        return pilot("change", "Tidy up", "--yes")

    return run


def test_a_block_for_an_odd_path_lands_in_that_file(apply, pilot):
    page = "routes/[id=integer]/+page.svelte"
    apply({"a.js": "old\nold one\n", page: "old\n"}, f"a.js\n{BLOCK}\n{page}\n{BLOCK}")
    assert pilot.files() == {"a.js": b"new\nold one\n", page: b"new\n"}


def test_a_block_under_a_doubtful_path_is_refused(apply, pilot):
    files = {"a.js": "old\nold one\n", "my page.js": "old\n"}
    assert "which file is meant by 'my page.js'" in apply(files, f"a.js\n{BLOCK}\nmy page.js\n{BLOCK}", status=2).err
    assert {path: pilot.read(path) for path in files} == files


@pytest.mark.parametrize("resolution", ["", "ours\n"])
def test_a_whole_merge_conflict_is_removed(apply, pilot, resolution):
    reply = f"a.py\n<<<<<<< SEARCH\n{CONFLICT}=======\n{resolution}>>>>>>> REPLACE\n"
    apply({"a.py": f"top\n{CONFLICT}end\n"}, reply)
    assert pilot.read("a.py") == f"top\n{resolution}end\n"


@pytest.mark.parametrize(
    "quoted", [CONFLICT, "ours\n=======\ntheirs\n=======\n", "ours\n=======\ntheirs\n>>>>>>> main\n=======\n"]
)
def test_a_conflicts_divider_is_never_taken_for_the_blocks(apply, pilot, quoted):
    ran = apply({"a.py": CONFLICT}, f"a.py\n<<<<<<< SEARCH\n{quoted}>>>>>>> REPLACE\n", status=None)
    assert (bool(ran.status), pilot.read("a.py")) == (True, CONFLICT)


def test_a_second_divider_ends_a_block_and_a_commented_path_is_an_empty_file(apply, pilot):
    reply = "a.py\n```\n<<<<<<< SEARCH\nold\n=======\nnew\n=======\n```\n\n```python\n# pkg/__init__.py\n```\n"
    apply({"a.py": "old\n"}, reply)
    assert pilot.files() == {"a.py": b"new\n", "pkg/__init__.py": b""}


def test_apply_leaves_no_file_unparsable(apply, pilot):
    assert "unparsable as JSON" in apply({"a.ipynb": NOTEBOOK}, 'a.ipynb\n```\n{"cells": [\n```\n', status=1).err
    assert pilot.read("a.ipynb") == NOTEBOOK


@pytest.mark.parametrize(
    "breaking",
    [
        say.developer(say.edit("a.ipynb", "[],", "[]")),
        say.developer(say.write("a.ipynb", NOTEBOOK.replace("[],", "[]"))),
        Reply("Developer", 'a.ipynb\n<<<<<<< SEARCH\n"cells": [],\n=======\n"cells": []\n>>>>>>> REPLACE\n'),
    ],
)
def test_an_edit_that_breaks_a_notebook_goes_back_to_the_developer(change, model, pilot, breaking):
    change(breaking, say.built(MENDED))
    assert "a.ipynb unparsable as JSON: Expecting ',' delimiter: line 3" in model.prompts("Developer")[1]
    assert json.loads(pilot.git("show", "HEAD:a.ipynb")) == {"cells": [], "nbformat": 5}


def test_a_notebook_that_a_command_broke_is_not_committed(change, model, pilot):
    script = "import pathlib; p = pathlib.Path('a.ipynb'); p.write_text(p.read_text().replace('4', '5,'))"
    command = say.call("run_command", command=f'python3 -c "{script}"')
    change(say.built(command), say.built(say.edit("a.ipynb", "5,", "5")))
    assert "a.ipynb unparsable as JSON" in model.prompts("Developer")[1]
    assert json.loads(pilot.git("show", "HEAD:a.ipynb")) == {"cells": [], "nbformat": 5}


def test_a_fix_that_breaks_a_file_goes_back_to_the_debugger(pilot, model):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY, "a.toml": "rate = 2\n"})
    model.say(say.diagnosis("The rate is wrong.", "Mend the rate"), say.fix("a.toml", "= 2", "= two"))
    model.say(say.fix("prices.py", shop.BUGGY, shop.PRICES), say.hunks(1), say.review())
    pilot("fix", "--yes")
    assert "a.toml unparsable as TOML" in model.prompts("Debugger")[-1]
    assert pilot.read("a.toml") == "rate = 2\n"


def test_apply_names_what_a_replacement_removes_before_it_asks(apply, pilot):
    ran = apply({"web/package.json": PACKAGE}, f"web/package.json\n```\n{ONE_DEPENDENCY}```\n", flags=(), status=3)
    assert (LOSS in ran.notes, pilot.read("web/package.json")) == (True, PACKAGE)
    pilot.answer("a", status=0)
    assert pilot.read("web/package.json") == ONE_DEPENDENCY


def test_a_model_is_told_what_a_replacement_removes_and_may_insist(change, model, pilot):
    replacing = say.write("web/package.json", ONE_DEPENDENCY)
    change(say.develops(replacing), say.built(replacing))
    assert f"{LOSS} Nothing was written." in model.prompts("Developer")[1]
    assert pilot.read("web/package.json") == ONE_DEPENDENCY


def test_a_tools_search_that_starts_in_mid_line_is_replaced_as_written(pilot, model):
    pilot.existing({"a.py": "def f():\n    with g():\n        return h()\n"})
    model.say(say.developer(say.edit("a.py", "return h()\n", "x = h()\n    return x\n")))
    model.say(Reply("Developer", "Done."), say.hunks(1))
    pilot("chat", "Return it later.", "--yes")
    assert pilot.read("a.py") == "def f():\n    with g():\n        x = h()\n    return x\n"
