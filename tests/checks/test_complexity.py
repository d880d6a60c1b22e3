import random

from pilot.checks.complexity import debt, worsened
from pilot.files.file import Change, File

BLOCK = """
def {}(order, stock):
    total = sum(line.price * line.count for line in order.lines)
    if order.coupon and total > 100:
        total -= order.coupon.value
    for line in order.lines:
        stock[line.name] = stock.get(line.name, 0) - line.count
    with open(order.path, "w") as file:
        file.write(str(round(total, 2)))
    assert all(count >= 0 for count in stock.values()), stock
    return dict(total=total, lines=len(order.lines), paid=False)
"""


def tangled(branches, name="route"):
    return f"def {name}(x):\n" + "".join(f"    if x == {n}: return {n}\n" for n in range(branches))


def change(before, after, path="app.py"):
    return Change(path, before and File(before.encode()), after and File(after.encode()))


def test_only_what_got_worse_over_a_limit_is_told():
    assert worsened([change(tangled(5), tangled(15))]) == ["app.py:1 route has a complexity of 16 (was 6, limit 15)."]
    assert len(worsened([change(tangled(20), tangled(21))])) == 1
    for before, after in ((5, 14), (20, 20), (21, 20)):
        assert worsened([change(tangled(before), "\n" + tangled(after))]) == []
    long = "function go() {\n" + "  step();\n" * 90 + "}\n"
    assert worsened([change(None, long, "a.js")]) == ["a.js:1 go has 92 lines (limit 80)."]


def test_moving_or_renaming_is_not_worse():
    assert worsened([change(tangled(20), None), change(None, tangled(19), "b.py")]) == []
    assert worsened([change(tangled(20), tangled(20, "renamed"))]) == []


def test_a_block_is_told_when_it_is_repeated_and_not_again():
    once = BLOCK.format("sell")
    twice = once + BLOCK.format("lend")
    (line,) = worsened([change(once, twice)])
    assert line.startswith("app.py:2-11 is repeated at app.py:13-")
    assert worsened([change(twice, "import os\n" + twice.replace("100", "200"))]) == []
    assert len(worsened([change(twice, twice + BLOCK.format("hire"))])) == 1
    assert len(debt({"a.py": once, "b.py": once})) == 1


def test_debt_is_worst_first_and_leaves_out_tests_and_generated_files():
    texts = {
        "a.py": "def f(x):\n    return x" + " or x" * 16,
        "b.py": tangled(40),
        "tests/test_a.py": tangled(50),
        "node_modules/x.py": tangled(50),
    }
    assert [line.split(":")[0] for line in debt(texts | {"notes.md": tangled(50)})] == ["b.py", "a.py"]


def test_odd_files_do_not_hide_the_others(capsys):
    rng = random.Random(3)
    pieces = ["def ", "function ", "f", "(", ")", "{", "}", "\n", "  ", '"', "`", "/*", "<a>", "=>", ":", "é", "class "]
    for ending in ("py", "js", "tsx", "go", "rs", "rb", "c", "php") * 5:
        odd = "".join(rng.choices(pieces, k=60)).encode() + b"\xff"
        changes = [Change(f"odd.{ending}", File(b"\0"), File(odd)), change(None, tangled(20))]
        assert len(worsened(changes)) == 1
    assert capsys.readouterr() == ("", "")
