"""Edits to JSON, TOML and other settings files."""

import pytest

from pilot.base.errors import Refused
from pilot.files.edits.edits import Rename, Replace, Write, apply_edits
from pilot.files.edits.formats import refuse_unparsable
from pilot.files.edits.losses import losses
from pilot.files.file import Change, File

COMMENTED = '{\n  // Strict.\n  "url": "http://x/*,]", /* both */\n  "list": [1,],\n}\n'


def change(path, before, after):
    return Change(path, *(None if text is None else File(text.encode()) for text in (before, after)))


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.ipynb", "{}", '{"source": "two\nlines"}'),
        ("package.json", "{}", '{"a": 1,}'),
        ("package.json", "\ufeff{}", "// Why.\n{}"),
        ("package.json", "{}", ""),
        ("new.json", None, "{'a': 1}"),
        ("tsconfig.json", COMMENTED, COMMENTED[:-2]),
        ("pyproject.toml", "[a]\n", "[a]\n[a]\n"),
        ("sub/Pipfile", None, "a = b\n"),
        pytest.param("deep.json", "[]", "[" * 100_000, id="deep"),
    ],
)
def test_an_edit_that_breaks_a_file_is_refused(path, before, after):
    with pytest.raises(Refused, match=f"{path} unparsable"):
        refuse_unparsable([change(path, before, after)])


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("tsconfig.app.json", "{}", COMMENTED),
        (".vscode/settings.json", None, COMMENTED),
        ("any.json", COMMENTED, COMMENTED.replace("1", "2")),
        ("template.json", '{"a": {{ a }} }', '{"a": {{ b }} }'),
        ("a.toml", "[a", "[b"),
        ("tests/invalid_input.json", None, "{"),
        ("placeholder.json", None, ""),
        ("a.json", "{}", None),
        ("a.txt", "{}", "{"),
    ],
)
def test_comments_and_what_never_parsed_stay_editable(path, before, after):
    refuse_unparsable([change(path, before, after)])


def test_a_broken_file_can_be_moved():
    refuse_unparsable(apply_edits([Rename("a.json", "b.json")], {"a.json": File(b"{")}.get))


@pytest.mark.parametrize(
    ("path", "before", "after", "named"),
    [
        ("tsconfig.json", COMMENTED, '{"list": []}', "url"),
        ("pyproject.toml", '[project]\nname = "a"\n[tool.ruff]\n', "[project]\n", "tool, project.name"),
        ("compose.yaml", "services:\n  web:\n  db:\nvolumes:\n", "services:\n  web:\n", "db, volumes"),
        ("setup.cfg", "[metadata]\nname = a\n[flake8]\n", "[metadata]\n", "name, [flake8]"),
        ("requirements.txt", "flask==3\n# Why.\nrich\n", "flask==4\nhttpx\n", "rich"),
        ("package.json", '{"name": "a"}', '{"version": "1", "name": "b"}', ""),
    ],
)
def test_what_a_whole_file_drops_is_named(path, before, after, named):
    read = {path: File(before.encode())}.get
    whole, part = [Write(f"./{path}", after)], [Replace(path, before, after)]
    assert losses(whole, apply_edits(whole, read)) == [f"Replacing all of {path} would remove: {named}."] * bool(named)
    assert losses(part, apply_edits(part, read)) == []
