import re

from hypothesis import given, settings
from hypothesis import strategies as st

from pilot.codemap.excerpts import excerpt

REFUND = "    # Money goes back.\n    def refund(self, order):\n        order.credit()\n        return order.paid\n"
STEPS = [f"    def step_{n}(self):\n        value = {n}\n        return value * 2\n\n" for n in range(60)]
SHOP = "import decimal\n\n\nclass Shop:\n" + "".join(STEPS[:30]) + REFUND + "\n" + "".join(STEPS[30:])


def test_a_file_that_fits_is_untouched():
    assert excerpt("shop.py", SHOP, "refunds", len(SHOP)) == SHOP


def test_the_relevant_function_comes_whole_with_the_imports_and_other_signatures():
    shown = excerpt("shop.py", SHOP, "Refunding should be logged", 900)
    assert REFUND in shown
    assert "import decimal\n" in shown
    assert re.search(r"left out\]\n  def step_\d+\(self\)  \[lines \d+-\d+\]", shown)


def test_a_traceback_selects_its_line():
    line = SHOP.split("\n").index("        value = 47") + 1
    assert "value = 47" in excerpt("src/shop.py", SHOP, f'File "/app/src/shop.py", line {line}', 500)


def test_text_without_structure_is_searched_too():
    text = "".join(f"row {n}\n" for n in range(500)) + "the walrus sleeps\n" + "row\n" * 500
    assert "the walrus sleeps" in excerpt("notes.txt", text, "walrus", 400)


def test_one_enormous_line_is_cut():
    assert excerpt("a.json", "x" * 1000, "x", 30) == "[the start only]\n" + "x" * 13


@settings(max_examples=40)
@given(st.integers(0, len(SHOP) - 2), st.sampled_from(["refund", "", "step_59 value"]), st.sampled_from(["\n", "\r\n"]))
def test_parts_are_verbatim_and_within_the_budget(characters, query, newline):
    text = SHOP.rstrip().replace("\n", newline)[: len(SHOP) - 1]
    shown = excerpt("shop.py", text, query, characters)
    assert len(shown) <= characters
    lines = text.splitlines(keepends=True)
    for label in re.finditer(r"^\[lines? (\d+)(?:-(\d+))?\]\n", shown, re.MULTILINE):
        assert shown[label.end() :].startswith("".join(lines[int(label[1]) - 1 : int(label[2] or label[1])]))
