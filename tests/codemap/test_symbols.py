import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilot.codemap.symbols import calls_of, find_symbol, outline, symbols_of

PYTHON = '''\
"""Prices in €."""
RATE = 2

class Cart(Base):
    @property
    def total(
        self,
        tax: int = 0,
    ) -> int:
        # total(1)
        return total("total()")

async def total(text):
    def inner(): pass
    return cart.total(
        1)
'''
SCRIPT = """\
const fs = require("fs");
export const LIMIT = 3;
export const add = async (a, b) => a + b;
export default class Cart {
  total() { const local = 1; return add?.(local, 2); }
  clear = () => {};
}
exports.load = function (path) { return new Cart(); };
describe("Cart", () => {
  it("adds 1.5 [kg]", async () => {
    // add(1)
    add(1, 2);
  });
  test.each([1])('is empty', () => {});
});
app.get("/", () => {});
"""


def places(symbols):
    return [(symbol.qualified_name, symbol.kind, symbol.first_line, symbol.last_line) for symbol in symbols]


def test_python_definitions():
    assert places(symbols_of("a.py", PYTHON)) == [
        ("RATE", "variable", 2, 2),
        ("Cart", "class", 4, 11),
        ("Cart.total", "method", 5, 11),
        ("total", "function", 13, 16),
        ("total.inner", "function", 14, 14),
    ]


def test_an_outline_has_one_line_for_each_signature():
    assert outline("a.py", PYTHON).split("\n")[1:3] == [
        "class Cart(Base)  [lines 4-11]",
        "  def total(self, tax: int = 0) -> int  [lines 5-11]",
    ]


@pytest.mark.parametrize("path", ["a.js", "a.jsx", "a.ts", "a.tsx"])
def test_script_definitions(path):
    assert places(symbols_of(path, SCRIPT)) == [
        ("LIMIT", "variable", 2, 2),
        ("add", "function", 3, 3),
        ("Cart", "class", 4, 7),
        ("Cart.total", "method", 5, 5),
        ("Cart.clear", "method", 6, 6),
        ("load", "function", 8, 8),
        ("Cart", "suite", 9, 15),
        ("Cart > adds 1.5 [kg]", "test", 10, 13),
        ("Cart > is empty", "test", 14, 14),
    ]


def test_typescript_types():
    text = "export interface Shape {\n  area(): number;\n}\ntype Id = string;\nenum Side { Left }\n"
    assert [symbol.qualified_name for symbol in symbols_of("a.ts", text)] == ["Shape", "Shape.area", "Id", "Side"]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.go", "func (c *Cart) Total() int {\n\tif x(1) {\n\t}\n}\n", [("Total", "function", 1, 4)]),
        ("a.rs", "impl Cart {\n  pub fn sum() {\n  }\n}\n", [("Cart", "class", 1, 4), ("Cart.sum", "method", 2, 3)]),
        ("a.rb", "class A\n  def ok?\n    1\n  end\nend\n", [("A", "class", 1, 5), ("A.ok?", "method", 2, 4)]),
        ("a.c", "static int *sum(int a)\n{\n  while (a) {\n  }\n}\n", [("sum", "function", 1, 5)]),
        ("a.java", "class A {\n  public int f(int a) {\n  }\n}", [("A", "class", 1, 4), ("A.f", "method", 2, 3)]),
        ("a.sh", "deploy() {\n  echo\n}\n", [("deploy", "function", 1, 3)]),
        ("a.md", "# A\n```\n# no\n```\n## B\nx\n", [("A", "heading", 1, 6), ("A > B", "heading", 5, 6)]),
        ("a.txt", "class starts at nine\n", []),
    ],
)
def test_other_languages_are_read_as_plain_text(path, text, expected):
    assert places(symbols_of(path, text)) == expected


def test_an_open_bracket_hides_nothing_after_it():
    text = (
        "class A:\n    def bad(self):\n        x = f(1,\n\n    def good(self):\n        pass\n\ndef last():\n    pass\n"
    )
    assert places(symbols_of("a.py", text)) == [
        ("A", "class", 1, 6),
        ("A.bad", "method", 2, 3),
        ("A.good", "method", 5, 6),
        ("last", "function", 8, 9),
    ]


def test_a_broken_script_keeps_its_functions():
    text = "function bad() {\n  if (x {\n}\n\nfunction good() {\n  return 1;\n}\n"
    assert places(symbols_of("a.js", text)) == [("bad", "function", 1, 3), ("good", "function", 5, 7)]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("total", [13, 5]),
        ("Cart.total", [5]),
        ("shop.cart.Cart.total", [5]),
        ("Cart::total[a::b-1.5]", [5]),
        ("tests/test_a.py::Cart::total", [5]),
        ("inner()", [14]),
        ("Order.total", []),
        ("", []),
    ],
)
def test_python_names(name, lines):
    assert [symbol.first_line for symbol in find_symbol("a.py", PYTHON, name)] == lines


@pytest.mark.parametrize(
    "name", ["adds 1.5 [kg]", "Cart adds 1.5 [kg]", "a.test.js > Cart › adds 1.5 [kg]", 'it("adds 1.5 [kg]")']
)
def test_script_tests_are_found_by_title(name):
    assert [symbol.first_line for symbol in find_symbol("a.test.js", SCRIPT, name)] == [10]


def test_the_end_of_a_title_is_not_a_name():
    assert find_symbol("a.js", SCRIPT, "empty") == []


@pytest.mark.parametrize(
    ("path", "text", "name", "lines"),
    [
        ("a.py", PYTHON, "total", [11, 15]),
        ("a.py", PYTHON, "cart.total", [15]),
        ("a.py", PYTHON, "otal", []),
        ("a.py", PYTHON, "property", [5]),
        ("a.js", SCRIPT, "add", [5, 12]),
        ("a.js", SCRIPT, "Cart", [8]),
        ("a.tsx", "const a = <div>\n<Row />\nRow()</div>;", "Row", [2]),
        ("a.go", 'func sum() {\n\t// sum()\n\tp("sum()")\n\tx.sum(1)\n}\n', "sum", [4]),
    ],
    ids=range(8),
)
def test_only_real_calls_count(path, text, name, lines):
    assert calls_of(path, text, name) == lines


@settings(max_examples=60)
@given(st.sampled_from([("a.py", PYTHON), ("a.ts", SCRIPT), ("a.c", SCRIPT)]), st.integers(0, 400), st.text(max_size=9))
def test_any_damage_leaves_ranges_inside_the_file(file, position, noise):
    path, text = file
    text = text[:position] + noise + "\udc80" + text[position + 5 :]
    assert all(1 <= each.first_line <= each.last_line <= text.count("\n") + 1 for each in symbols_of(path, text))
