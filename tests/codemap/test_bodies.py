import pytest

from pilot.base.errors import Refused
from pilot.codemap.symbols import with_body

TWO_CLASSES = "class A:\n    def f(self):\n        return 1\n\nclass B:\n    def f(self):\n        return 2\n"


@pytest.mark.parametrize("body", ["if x:\n    y()\n\nreturn 3", "\n  if x:\n      y()\n\n  return 3\n"])
def test_the_body_is_indented_to_fit(body):
    expected = TWO_CLASSES.replace("return 1", "if x:\n            y()\n\n        return 3")
    assert with_body("a.py", TWO_CLASSES, "A.f", body) == expected


@pytest.mark.parametrize(
    ("path", "before", "body", "after"),
    [
        ("a.py", "def f(): pass\nx = 1\n", "g()", "def f():\n    g()\nx = 1\n"),
        ("a.py", "def f():  # é\r\n\t# old\r\n\tpass\r\n", "a\nb", "def f():  # é\r\n\ta\r\n\tb\r\n"),
        ("a.py", "def f():\r\n  a  # old\r\nb\r\n", "c", "def f():\r\n  c\r\nb\r\n"),
        ("a.py", "def f():\n  pass", 'return """a\nb"""', 'def f():\n  return """a\nb"""'),
        ("a.py", "def f():\n  pass", '"""a\nb"""\nc', 'def f():\n  """a\n  b"""\n  c'),
        ("a.py", "def f():\n  g(1,\n\ndef h():\n  pass\n", "g(1)", "def f():\n  g(1)\n\ndef h():\n  pass\n"),
        ("a.py", "def f():\n  pass\n", "f()", "def f():\n  f()\n"),
        ("a.js", "class A {\n  f() { a(); }\n}\n", "b();", "class A {\n  f() {\n    b();\n  }\n}\n"),
        ("a.js", "const f = (a) => a;\n", "return 2;", "const f = (a) => {\n  return 2;\n};\n"),
        ("a.js", "const f = (a) => a;\n", "a + 1", "const f = (a) => {\n  return a + 1\n};\n"),
        ("a.js", 'it("f", () => {});', "g(`a\nb`);", 'it("f", () => {\n  g(`a\nb`);\n});'),
        ("a.ts", "function f(): void;\nfunction f() {}", "g();", "function f(): void;\nfunction f() {\n  g();\n}"),
        ("a.go", "func f() int {\n\treturn 1\n}\n", "return 2", "func f() int {\n\treturn 2\n}\n"),
    ],
)
def test_everything_around_the_body_stays(path, before, body, after):
    assert with_body(path, before, "f", body) == after


def test_a_plain_name_means_the_top_level_function():
    assert with_body("a.py", TWO_CLASSES + "def f():\n    pass\n", "f", "g()") == TWO_CLASSES + "def f():\n    g()\n"


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("f", "pass", r"ambiguous.*A\.f \(line 2\), B\.f \(line 6\)"),
        ("g", "pass", r"no function named g.*A\.f, B\.f"),
        ("A", "pass", "no function named A"),
        ("A.f", " \n", "empty"),
        ("A.f", "def f(self):\n    return 3", "repeats the definition"),
    ],
)
def test_refusals_say_what_to_do(name, body, reason):
    with pytest.raises(Refused, match=reason):
        with_body("a.py", TWO_CLASSES, name, body)


def test_a_body_without_clear_edges_is_refused():
    with pytest.raises(Refused, match="Edit the file"):
        with_body("a.rb", "def f\n  1\nend\n", "f", "2")
