import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilot.base.errors import Refused
from pilot.files.edits.edits import MAX_EDITS, Delete, Missed, Rename, Replace, Write, apply_edits
from pilot.files.file import Change, File
from pilot.files.text import MAX_EDIT_BYTES, readable

LONG = "".join(f"def f{n}():\n    return {n}\n" for n in range(100))
FUNCTION = "def total(items):\n    result = 0\n    for item in items:\n        result += item\n    return result\n"


def after(data, *edits):
    files = {edits[0].path: File(data.encode() if isinstance(data, str) else data)}
    (change,) = apply_edits(edits, files.get)
    return change.after.data.decode() if isinstance(data, str) else change.after.data


def replaced(data, search, replacement):
    return after(data, Replace("a.py", search, replacement))


def test_a_miss_refuses_everything_and_shows_the_nearest_candidate():
    edits = [Replace("a.py", "def f1():\n", "def g():\n"), Replace("a.py", "def f77():\n    return -77\n", "")]
    with pytest.raises(Missed, match=r"lines 155-157:\ndef f77\(\):\n    return 77\n") as missed:
        after(LONG, *edits)
    assert missed.value.path == "a.py"


@pytest.mark.parametrize("search", ["return None", "return None\n", "  return  None\n"])
def test_ambiguity_gives_the_lines(search):
    with pytest.raises(Missed, match="lines 3 and 4"):
        replaced("def f(x):\n    if x:\n        return None\n    return None\n", search, "return 1\n")


@pytest.mark.parametrize(
    "search",
    [
        FUNCTION.replace("+= item", "+= item.price"),
        "def total(items):\n    ...\n    return result\n",
        "        result += item\n        return result\n",
        "sult = 0\n",
        "RESULT = 0\n",
    ],
)
def test_near_matches_are_never_guessed(search):
    with pytest.raises(Missed, match="not in"):
        replaced(FUNCTION, search, "pass\n")


@pytest.mark.parametrize(
    ("old", "search", "replacement", "new"),
    [
        ("a\n\n\nb\n", "a\n\nb\n", "a\n\nc\n", "a\n\n\nc\n"),
        ("a\n\nb\n", "a\nb\n", "a\nc\n", "a\n\nc\n"),
        ("a\nb\n", "\na\n\nb\n\n", "\na\n\nc\n\n", "a\nc\n"),
        ("a  \nb\n", "a\nb\n", "a\nc\n", "a  \nc\n"),
        ("if a:\n    b\n    c\n", "b\nc\n", "if b:\n    d\nc\n", "if a:\n    if b:\n        d\n    c\n"),
        ("if a:\n    b\n", "    if a:\n        b\n", "    if a:\n        c\n    d\n", "if a:\n    c\nd\n"),
        ("if a:\n\tb\n", "if a:\n  b\n", "if a:\n  if b:\n    c\n", "if a:\n\tif b:\n\t\tc\n"),
        ("if a:\n  b\n", "if a:\n    b\n", "if a:\n    if b:\n        c\n", "if a:\n  if b:\n    c\n"),
        ("if a:\n    b\n", "b\n", "b\nc\n", "if a:\n    b\n    c\n"),
        ("if a:\n    b\n    c\n", "b\n    c\n", "b\n    d\n", "if a:\n    b\n    d\n"),
        ("x = f(1) + 2\n", "f(1)", "g(1)", "x = g(1) + 2\n"),
        ("x = f(1) + 2\n", "f(1)\n", "g(1)\n", "x = g(1) + 2\n"),
        ("max = 1\nif a:\n    x = 1\n", "x = 1\n", "x = 2\n", "max = 1\nif a:\n    x = 2\n"),
        ("a\nb\nc\n", "b\n", "", "a\nc\n"),
        ("a\n", "a\n", "", ""),
        ("a\nb\n", "a", "\\1 $&", "\\1 $&\nb\n"),
    ],
)
def test_only_whitespace_may_differ(old, search, replacement, new):
    assert replaced(old, search, replacement) == new


def test_blocks_apply_in_any_order():
    edits = [Replace("a.py", f"    return {n}\n", f"    return -{n}\n") for n in (24, 2)]
    assert after(LONG, *edits) == LONG.replace("return 24\n", "return -24\n").replace("return 2\n", "return -2\n")


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    ("template", "encoding"),
    [
        ("a\r\n{}\r\nb\r\n", "utf-8"),
        ("a\r{}\rb\r", "utf-8"),
        ("a\n{}\r\nb\n\x0c\r\r\n", "utf-8"),
        ("a\r\n{}", "utf-8"),
        ("\ufeff{}\nb\u2028c\n", "utf-8"),
        ("\ufeffé\r\n{}\r\n", "utf-16-be"),
        ("# café\n{}\n", "latin-1"),
        ("# 这是一个注释\n{}\n", "gbk"),
    ],
)
def test_the_format_survives(template, encoding, whole):
    file = File(template.format("old").encode(encoding), 0o750)
    rewritten = readable(file).replace("old", "new é").removesuffix("\n") + "\n"
    edit = Write("a", rewritten) if whole else Replace("a", "old\n", "new é\n")
    assert apply_edits([edit], {"a": file}.get)[0].after == File(template.format("new é").encode(encoding), 0o750)


def test_added_lines_follow_the_file():
    assert replaced(b"a\r\nb", "b\n", "b\nc\n") == b"a\r\nb\r\nc"
    assert after(b"a\n", Write("a", "a\r\nb")) == b"a\nb\n"
    assert after(b"# coding: latin-1\n", Write("a", "# coding: latin-1\n'é'\n")) == b"# coding: latin-1\n'\xe9'\n"


@given(st.text("ab \t\r\n\x0cé", max_size=30))
def test_writing_back_what_was_read_changes_nothing(content):
    file = File(content.encode())
    assert apply_edits([Write("a", readable(file))], {"a": file}.get) == []


@pytest.mark.parametrize(
    ("file", "edit", "reason"),
    [
        (File(b"caf\xe9\n"), Write("a", "日本\n"), "a: .*cp1252.*'日'"),
        (File(b"x\n\xb3\xf3\xbf\n"), Replace("a", "x", "y"), "a: .*not UTF-8"),
        (File(b"\0\1\2"), Write("a", "x\n"), "binary.*delete it first"),
        (File(LONG.encode()), Write("a", "print(1)\n"), "throw away most"),
        (File(LONG.encode()), Write("a", "other words\n" * 300), "throw away most"),
        (File(b"x" * 69_000), Write("a", ""), "throw away most"),
        (File(b"b", "link"), Write("a", "x\n"), "symbolic link to b"),
        (File(b"b", "link"), Replace("a", "b", "c"), "symbolic link to b"),
        (File(b"x\n"), Replace("a", "", "y\n"), "already exists"),
        (File(b"x" * (MAX_EDIT_BYTES + 1)), Replace("a", "x", "y"), "too large"),
        (None, Write("a", "x" * (MAX_EDIT_BYTES + 1)), "too large"),
        (None, Write("a", "\ud800"), "not text"),
        (None, Replace("a", "x", "y"), "does not exist"),
        (None, Delete("a"), "does not exist"),
        (None, Rename("a", "b"), "does not exist"),
        (File(b""), Rename("a", "../b"), "outside"),
        (None, Write(".git/config", ""), "off limits"),
    ],
)
def test_refusals(file, edit, reason):
    with pytest.raises(Refused, match=reason):
        apply_edits([edit], {"a": file}.get)


def test_a_file_cannot_be_a_folder_too():
    with pytest.raises(Refused, match="both a file and the folder"):
        apply_edits([Write("a", "x\n"), Write("a/b", "")], {}.get)


def test_too_many_edits_are_refused():
    with pytest.raises(Refused, match="fewer"):
        apply_edits([Write("a", "")] * (MAX_EDITS + 1), {}.get)


def test_reformatting_a_large_file_is_no_loss():
    assert after(LONG, Write("a", LONG.replace(":\n    ", ": "))).startswith("def f0(): return 0\n")


@pytest.mark.parametrize(
    ("file", "result"),
    [
        (File(LONG.replace("\n", "\r\n").encode(), 0o755), File(b"x\r\n", 0o755)),
        (File(b"\0\1\2"), File(b"x\n")),
        (File(b"b", "link"), File(b"x\n")),
    ],
)
def test_deleting_first_allows_a_replacement(file, result):
    assert apply_edits([Delete("a"), Write("a", "x\n")], {"a": file}.get) == [Change("a", file, result)]


def test_changes_are_net_and_sorted():
    files = {"z": File(b"one\n", 0o755), "same": File(b"x\n")}
    edits = [Rename("z", "`b`"), Replace("b", "one", "two"), Write("t", "x"), Delete("t"), Write("same", "x\n")]
    assert apply_edits(edits, files.get) == [Change("b", None, File(b"two\n", 0o755)), Change("z", files["z"], None)]
    with pytest.raises(Refused, match="already exists"):
        apply_edits([Rename("z", "same")], files.get)


@pytest.mark.parametrize(("text", "mode"), [("#!/bin/sh\n", 0o755), ("#![no_std]\n", 0o644), ("x\n", 0o644)])
def test_new_scripts_are_executable(text, mode):
    assert apply_edits([Replace("a", "", text)], {}.get)[0].after == File(text.encode(), mode)


@pytest.mark.parametrize(
    "marker",
    [
        "# ... other functions as before",
        "// ... existing code ...",
        "/* rest of the file unchanged */",
        "<!-- ... -->",
        "{/* existing components */}",
        "# (remaining methods stay the same)",
        "# Everything else remains the same",
        "# f2 to f99 as before",
        "[rest of file unchanged]",
        "# 其余代码保持不变",
        "...",
        "…",
    ],
)
@pytest.mark.parametrize("old", [LONG, LONG[:130]], ids=["long", "short"])
def test_elisions_are_refused(marker, old):
    with pytest.raises(Refused, match="elision"):
        after(old, Write("a.py", f"def f0():\n    return -1\ndef f1():\n    return 1\n{marker}\n"))


@pytest.mark.parametrize(
    "edits",
    [
        [Replace("a.py", "    result = 0\n", "    result = 1\n    # ... existing code ...\n")],
        [Write("a.py", "def total(items):\n    ...\n")],
        [Delete("a.py"), Write("a.py", "def total(items):\n    pass  # unchanged\n")],
        [Write("new.py", "import os\n# ... rest of the implementation\n")],
    ],
)
def test_elisions_by_other_routes(edits):
    with pytest.raises(Refused, match="elision"):
        after(FUNCTION, *edits)


@pytest.mark.parametrize(
    "addition",
    [
        "def stub():\n    ...\n",
        "# The rest of the line is ignored.\n",
        "# Keep existing values unchanged.\n",
        "# Other methods\n",
        "# ... and then we retry\n",
        "print('# ... existing code ...')\n",
        "copy = {\n  ...rest,\n}\n",
        "# Same as above\n",
    ],
)
def test_honest_code_is_no_elision(addition):
    assert after(FUNCTION, Write("a.py", FUNCTION + addition)) == FUNCTION + addition
    assert apply_edits([Write("new.py", addition)], {}.get)[0].after.data == addition.encode()


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "# ... existing code ...\n" + FUNCTION, "# ... existing code ...\nx = 1\n"),
        ("a.py", FUNCTION, "class A(Protocol):\n  def total(items):\n    ...\n"),
        ("README.md", "# App\n", "# App\n```js\n// ... existing code ...\n```\n"),
    ],
)
def test_markers_that_belong_are_no_elision(path, old, new):
    assert after(old, Write(path, new)) == new
