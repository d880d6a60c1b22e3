import pytest

from pilot.checks.faults.suspects import locate_fault
from pilot.checks.faults.tracebacks import frames
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.schema.checks import Stack
from tests.checks.conftest import PYTEST, check_of, needs_node

CART = """
    def price(item):
        return item["price"]

    class Cart:
        def rebate(self, total):
            if total > 100:
                return total + 10
            return total

        def pay(self, items):
            return self.rebate(sum(map(price, items)))
"""
TESTS = """
    from cart import Cart
    def test_small(): assert Cart().pay([{"price": 5}]) == 5
    def test_large(): assert Cart().pay([{"price": 200}]) == 190
"""


def suspects_of(project, command, timeout=60):
    result = project.run(command, timeout=timeout)
    known = {"variables": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}
    return locate_fault(
        Copies(project.shell()),
        Source.of_folder(project.root),
        Stack(),
        check_of(command),
        result,
        timeout=timeout,
        **known,
    )


def test_coverage_finds_a_fault_that_no_traceback_names(project):
    project.write({"src/cart.py": CART, "test_cart.py": TESTS})
    before = project.contents()
    first, *others = suspects_of(project, f"PYTHONPATH=src {PYTEST}")
    assert (first.path, first.name, first.first_line, first.last_line) == ("src/cart.py", "Cart.rebate", 5, 8)
    assert first.why == "line 7 runs in 1 of 1 failing tests and 0 passing"
    assert {suspect.name for suspect in others} == {"price", "Cart.pay"}
    assert project.contents() == before


def test_a_syntax_error_is_found(project):
    project.write({"cart.py": "LIMIT = = 3\n", "test_cart.py": TESTS})
    assert [(suspect.path, suspect.first_line) for suspect in suspects_of(project, PYTEST)] == [("cart.py", 1)]


@needs_node
def test_a_javascript_stack_is_enough(project):
    code = "function price(item) {\n  return item.price;\n}\nfunction pay() {\n  price();\n}\nmodule.exports = pay;"
    project.write({"cart.js": code, "cart.test.js": "require('node:test')('pays', require('./cart'))"})
    assert [suspect.name for suspect in suspects_of(project, "node --test")] == ["price", "pay"]


@pytest.mark.parametrize(
    ("output", "lines"),
    [
        ('File "app.py", line 9, in a\nFile "<python>/app.py", line 1, in b\nFile "app.py", line 2, in c', [2, 9]),
        ('(most recent call first):\n  File "app.py", line 2 in spin\n  File "app.py", line 9 in a', [2, 9]),
        ("app.py:9: in a\n    b()\napp.py:2: in b\nE   KeyError", [2, 9]),
        ("\tat Cart.pay(Cart.java:2)\n\tat Cart.main(Cart.java:9)", [2, 9]),
        ("thread 'main' panicked at src/main.rs:2:5:", [2]),
        ("at add (ui.js:2:7)\nsrc/ui.js(9,1): error TS2304", [2, 9]),
        ("app.py:12: DeprecationWarning: old", []),
    ],
)
def test_frames_are_ordered_from_the_error_outwards(output, lines):
    found = frames(output, {"app.py", "src/Cart.java", "src/main.rs", "src/ui.js"})
    assert [number for _, number in sorted(found, key=found.get)] == lines
