import pytest

from pilot.checks.suite.weakenings import weakenings
from pilot.files.file import Change, File

PY = """
@pytest.mark.parametrize("n", [1, 2])
def test_total(n):
    expected = 3
    assert total([1, 2]) == expected
    with pytest.raises(ValueError):
        total(None)

class TestCart(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(size("cart"), 0)
"""
JS = """
test('total', () => {
  expect(total([1, 2])).toBe(3);
  assert.equal(name('a'), 'a');
});
"""
PYPROJECT = '[project]\nname = "a"\n[tool.pytest.ini_options]\naddopts = "-q"\n'
PACKAGE = '{"scripts": {"test": "node --test", "start": "node ."}}'
FILES = {"test_a.py": PY, "a.test.js": JS, "pyproject.toml": PYPROJECT, "package.json": PACKAGE, "conftest.py": "\n"}


def change(path, before, after):
    return Change(path, *(None if text is None else File(text.encode()) for text in (before, after)))


def after_replacing(path, old, new):
    assert old in FILES[path]
    return weakenings([change(path, FILES[path], FILES[path].replace(old, new, 1))])


@pytest.mark.parametrize(
    ("path", "old", "new", "told"),
    [
        ("test_a.py", "def test_total", "@pytest.mark.xfail\ndef test_total", "`mark.xfail` is added in test_total"),
        ("test_a.py", "class Test", "@unittest.skip('no')\nclass Test", "skip` is added"),
        ("test_a.py", "\n", "pytestmark = pytest.mark.skip\n", "`mark.skip` is added"),
        ("test_a.py", "== expected", ">= expected", "`assert total([1, 2]) == expected` is dropped or altered"),
        ("test_a.py", "expected = 3", "expected = 4", "`expected = 3` is dropped or altered"),
        ("test_a.py", "    assert total", "    # assert total", "dropped or altered"),
        ("test_a.py", "    assert total", "    return\n    assert total", "`return` is added"),
        ("test_a.py", "    assert total", "    if False: assert total", "`if` is added"),
        ("test_a.py", "ValueError", "Exception", "pytest.raises(ValueError)"),
        ("test_a.py", "[1, 2])\n", "[1])\n", "`2` is dropped"),
        ("test_a.py", "def test_empty", "def check_empty", "the test TestCart.test_empty is removed"),
        ("test_a.py", "class Test", "def test_total(): pass\nclass Test", "dropped or altered in test_total"),
        ("a.test.js", "test(", "test.skip(", "`test.skip` is added"),
        ("a.test.js", "'total',", "'total', { skip: true },", "is added in total"),
        ("a.test.js", "\n", "test.only('new', () => {});\n", "other tests do not run"),
        ("a.test.js", "toBe(3)", "toBe(4)", "`expect(total([1,2])).toBe(3)` is dropped or altered"),
        ("a.test.js", "  assert", "  // assert", "dropped or altered"),
        ("pyproject.toml", "-q", "-q -k 'not total'", "pytest's addopts is added"),
        ("package.json", "node --test", "node --test a.test.js", "the test script is changed"),
        ("conftest.py", "\n", "def pytest_collection_modifyitems(items):\n    items.clear()\n", "modifyitems"),
        ("conftest.py", "\n", "collect_ignore = ['test_a.py']\n", "collect_ignore"),
    ],
)
def test_weakenings_are_told(path, old, new, told):
    assert any(note.startswith(f"{path}: ") and told in note for note in after_replacing(path, old, new))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_a.py", "class Test", "@pytest.mark.skipif(WINDOWS)\ndef test_new():\n    assert 1\nclass Test"),
        ("test_a.py", "    with", "    assert total([]) == 0\n    with"),
        ("test_a.py", "[1, 2])\n", "[1, 2, 3])\n"),
        ("test_a.py", 'size("cart"), 0', "\n  size('cart'),  # why\n 0,\n"),
        ("test_a.py", "test_empty", "test_starts_empty"),
        ("a.test.js", "})", "});\ntest('new', () => { expect(1).toBe(1); })"),
        ("a.test.js", ".toBe(3);", "\n    .toBe(\n3,\n)"),
        ("a.test.js", "name('a')", 'name("a")'),
        ("pyproject.toml", 'name = "a"', 'name = "b"'),
        ("pyproject.toml", "addopts", 'pythonpath = ["."]\naddopts'),
        ("package.json", "node .", "node app.js"),
        ("conftest.py", "\n", "@pytest.fixture\ndef cart():\n    return []\n"),
    ],
)
def test_harmless_changes_are_not(path, old, new):
    assert after_replacing(path, old, new) == []


def test_whole_files():
    assert weakenings([change("test_a.py", PY, None)]) == ["test_a.py: the test file is deleted"]
    assert weakenings([change("test_a.py", PY, None), change("tests/test_b.py", None, PY)]) == []
    assert weakenings([change(path, None, text) for path, text in FILES.items()]) == []
    assert weakenings([change("app.py", "assert x", "")]) == []
    assert weakenings([change("pytest.ini", None, "[pytest]\naddopts = --deselect test_a.py")])
    assert weakenings([change("tests/expected.txt", "3", "4")])


def test_mending_a_syntax_error_in_a_test_file_is_harmless():
    assert weakenings([change("test_a.py", PY.replace("(n):", "(n)"), PY)]) == []
    assert weakenings([change("test_a.py", PY.replace("(n):", "(n)"), PY.replace("== expected", ""))])
