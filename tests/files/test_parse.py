from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilot.base.errors import Refused
from pilot.files.edits.edits import Delete, Rename, Replace, Write, apply_edits
from pilot.files.edits.parser import parse_edits
from pilot.files.file import File
from pilot.files.text import MAX_REPLY_CHARACTERS

CODE = "```python\nx = 1\n```\n"
BLOCK = "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"
EDIT = Replace("src/a.py", "old\n", "new\n")


@pytest.mark.parametrize(
    "label",
    [
        *("src/a.py", "`src/a.py`", "**src/a.py**", "**`src/a.py`**:", "**src/a.py:**", "./src/a.py\n"),
        *("### src/a.py", "## 2. `src/a.py`", "**1. src/a.py**", "- src/a.py", "src/a.py (new file)"),
        *("File: src/a.py", "**File:** `src/a.py`", "**File: src/a.py**", "### File 1: src/a.py"),
        *("Create `src/a.py`:", "Here's the updated `src/a.py`:", "Now create a file named `src/a.py`:"),
    ],
)
def test_a_path_above_the_fence(label):
    assert parse_edits(f"Sure.\n\n{label}\n{CODE}\nDone.") == [Write("src/a.py", "x = 1\n")]


@pytest.mark.parametrize(
    "reply",
    [
        "```python src/a.py\nx = 1\n```",
        "```python:src/a.py\nx = 1\n```",
        "```src/a.py\nx = 1\n```",
        '```python title="src/a.py"\nx = 1\n```',
        "```\nsrc/a.py\nx = 1\n```",
        "```python\n# src/a.py\nx = 1\n```",
        "```python\n# file: src/a.py\nx = 1\n```",
        "src/a.py\n```\nsrc/a.py\nx = 1\n```",
        "src/a.py\n~~~\nx = 1\n~~~",
        "src/a.py\n`````python\nx = 1\n`````",
        "\ufeffsrc/a.py\r\n```\r\nx = 1\r\n```\r\n",
        "1. `src/a.py`\n   ```python\n   x = 1\n   ```",
    ],
)
def test_other_spellings_of_a_whole_file(reply):
    assert parse_edits(reply) == [Write("src/a.py", "x = 1\n")]


@pytest.mark.parametrize(
    "path", ["app/[id]/page.tsx", "app/(shop)/page.tsx", "__init__.py", "Makefile", ".gitignore", "bin/run", "a/b c.md"]
)
def test_unusual_names(path):
    assert parse_edits(f"{path}\n```\n```") == [Write(path, "")]


@pytest.mark.parametrize(
    "reply",
    [
        f"src/a.py\n{BLOCK}",
        f"src/a.py\n```python\n{BLOCK}```",
        f"```python\nsrc/a.py\n{BLOCK}```",
        f"```python\n# src/a.py\n{BLOCK}```",
        f"````python src/a.py\n{BLOCK}````",
        f"src/a.py\n```diff\n{BLOCK.rstrip()}```",
        f"In `src/a.py`, change this:\n\n```\n{BLOCK}```",
        f"### src/a.py\nThe name was wrong.\n```\n{BLOCK}```",
        "src/a.py\n<<<<<SEARCH\nold\n=====\nnew\n>>>>>REPLACE",
        "src/a.py\n------- SEARCH\nold\n=======\nnew\n+++++++ REPLACE",
        "<<<<<<< SEARCH src/a.py\nold\n======= \nnew\n=======\n>>>>>>> REPLACE",
        "src/a.py\n```python\n<<<<<<< SEARCH\nold\n=======\nnew\n=======\n```\nDone.",
        "- src/a.py\n" + "".join(f"  {line}\n" for line in BLOCK.splitlines()),
    ],
)
def test_spellings_of_a_replacement(reply):
    assert parse_edits(reply) == [EDIT]


@pytest.mark.parametrize(
    "path",
    [
        *("routes/[id=integer]/+page.svelte", "routes/[name=word].svelte", "data/year=2024/a,b.csv", "C#/Main.cs"),
        *("Q&A.md", "what's-new.md", "app/[[...slug]]/@modal/$id.tsx", "logs/12:30!.txt"),
    ],
)
@pytest.mark.parametrize("label", ["{}\n```", "### `{}`\n```", "File: {}\n```", "```svelte {}"])
def test_any_legal_path_is_read(path, label):
    opening = f"src/a.py\n{BLOCK}\n{label.format(path)}\n"
    assert parse_edits(f"{opening}{BLOCK}```") == [EDIT, Replace(path, "old\n", "new\n")]
    assert parse_edits(f"{opening}x\n```\nDELETE {path}") == [EDIT, Write(path, "x\n"), Delete(path)]


def test_brackets_may_be_escaped():
    assert parse_edits(f"**app/\\[id\\]/a.py**\n{CODE}") == [Write("app/[id]/a.py", "x = 1\n")]


@pytest.mark.parametrize("line", ["b.py, c.py", "x=b.py", "my notes.md", "run", "Now in b.py:", "`b.py` and `c.py`"])
def test_a_block_under_a_doubtful_line_does_not_go_to_the_file_before(line):
    with pytest.raises(Refused, match="not clear which file"):
        parse_edits(f"src/a.py\n{BLOCK}\n{line}\n```\n{BLOCK}```")


@pytest.mark.parametrize("path", ["x=b.py", "my notes.md", "run", "why?"])
def test_a_label_and_backticks_settle_any_doubt(path):
    assert parse_edits(f"src/a.py\n{BLOCK}File: `{path}`\n{BLOCK}")[1].path == path


@pytest.mark.parametrize("line", ["Then:", "Further down in a.py, as util.py does:", "---", "And the same here."])
def test_prose_between_blocks_keeps_the_file(line):
    assert parse_edits(f"src/a.py\n{BLOCK}\n{line}\n{BLOCK}") == [EDIT, EDIT]


@pytest.mark.parametrize(
    ("body", "paths"),
    [
        ("// src/index.ts\n\n", ["src/index.ts"]),
        ("# pkg/__init__.py (empty)\n", ["pkg/__init__.py"]),
        ("# a/__init__.py\n\n# b/__init__.py\n", ["a/__init__.py", "b/__init__.py"]),
        ("# data/.gitkeep\n", ["data/.gitkeep"]),
    ],
)
def test_a_commented_path_alone_is_an_empty_file(body, paths):
    assert parse_edits(f"```\n{body}```") == [Write(path, "") for path in paths]


def test_several_blocks_and_files():
    reply = f"src/a.py\n```\n{BLOCK}\n{BLOCK}```\nAnd:\n```\n{BLOCK}b.py\n{BLOCK}```\nc.py\n{CODE}DELETE d.py\n"
    assert parse_edits(reply) == [
        *[EDIT] * 3,
        Replace("b.py", "old\n", "new\n"),
        Write("c.py", "x = 1\n"),
        Delete("d.py"),
    ]


@pytest.mark.parametrize(
    ("search", "replacement"),
    [("", "new\n"), ("```\nold\n```\n", "```sh\n"), ("Use\n===\n", "Set-up\n======\n"), ("<think>\n", "")],
)
def test_a_block_holds_any_text(search, replacement):
    reply = f"a.md\n```\n<<<<<<< SEARCH\n{search}=======\n{replacement}>>>>>>> REPLACE\n```"
    assert parse_edits(reply) == [Replace("a.md", search, replacement)]


def test_longer_markers_can_quote_a_conflict():
    conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"
    reply = f"a.py\n{'<' * 12} SEARCH\n{conflict}{'=' * 12}\na\n{'>' * 12} REPLACE"
    assert parse_edits(reply) == [Replace("a.py", conflict, "a\n")]


@pytest.mark.parametrize("fence", ["```", "```markdown", "````"])
@pytest.mark.parametrize("sequel", ["", "\nTry it:\n```\nmake\n```\n", "Try it:\n```sh\nmake\n```\n", f"b.py\n{CODE}"])
@pytest.mark.parametrize(
    "readme",
    [
        "# App\n\n```bash\nmake\n```\n\nMore.\n",
        "# App\n\nRun:\n```\nmake\n```\n",
        "# App\n\n```\nsrc/\nmain.py\n```\n\n## Use\n```\nmake\n```\nThe end.\n",
        f"# App\n\nexample.py\n{CODE}\nDELETE old.py\n",
        f"# App\n\nThe format:\n\n```text\n{BLOCK}```\n",
        "# App\n\n1. Run:\n   ```\n   make\n   ```\n",
        "# App\n\n```\n\nmake\n```\n\nMore.\n",
    ],
)
def test_a_readme_with_examples_is_written_whole(fence, readme, sequel):
    edits = parse_edits(f"README.md\n{fence}\n{readme}{fence.removesuffix('markdown')}\n{sequel}")
    assert edits == [Write("README.md", readme)] + [Write("b.py", "x = 1\n")] * sequel.startswith("b.py")


def test_fences_inside_a_string():
    code = 'HELP = """Run\n```\nmake\n```\n"""\n'
    assert parse_edits(f"a.py\n```python\n{code}```") == [Write("a.py", code)]


def test_deleting_and_renaming():
    reply = "DELETE `old.py`\n- **DELETE** run\nRENAME a.py -> src/b.py\n```\nRENAME `c d.md` → e.md\n```"
    assert parse_edits(reply) == [Delete("old.py"), Delete("run"), Rename("a.py", "src/b.py"), Rename("c d.md", "e.md")]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        f"For example:\n{CODE}",
        f"In `a.py`, the bug is here:\n{CODE}",
        f"### Input/Output\n{CODE}",
        f"Version 1.2\n{CODE}",
        "`a.py`\n```bash\npython a.py\n```",
        "`python a.py`\n```\n1\n```",
        "```\na.py\nb.py\n```",
        "```\nsrc/a.py\n```",
        "```python\nos.path\nx\n```",
        "```dockerfile\nFROM x\n```",
        "### Node.js\n```\nnpm start\n```",
        "### `json.loads`\n```python\njson.loads(x)\n```",
        "DELETE /api/todos/1\n- DELETE /api/todos\nDELETE FROM todos;\nDelete a.py\nDELETE requests are safe.",
        "- `DELETE` - removes a task\n- DELETE: removes\n",
        "```sql\nDELETE todos\n```",
    ],
)
def test_prose_and_illustrations_are_no_edits(reply):
    assert parse_edits(reply) == []


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (f"a.py\n{CODE}b.py\n```python\nx =", "cut off"),
        (f"a.py\n```python\nx =\nb.py\n{CODE}", "cut off"),
        ("README.md\n```\n# App\n```sh\nmake\n```\nMore", "cut off"),
        ("README.md\n```\n# App\n\n```\nmak", "cut off"),
        ("README.md\n```\n# App\n\n```\nmake\n```\n\nMore", "cut off"),
        ("a.py\n<<<<<<< SEARCH\nold\n=======\nne", "cut off"),
        (f"a.py\n<<<<<<< SEARCH\nold\n=======\nnew\n{BLOCK}", "cut off"),
        (f"a.py\n```\n{BLOCK}", "cut off"),
        (f"a.py\n{BLOCK}<<<<<<< SEA", "cut off"),
        ("a.py\n```\n<<<<<<< SEARCH\nold\n=======\n```", "cut off"),
        ("a.py\n```\n<<<<<<< SEARCH\nold\n=======\nnew\n=======", "cut off"),
        ("a.md\n```\n<<<<<<< SEARCH\nold\n=======\nRunning\n=======\n```\nmak", "cut off"),
        (f"my notes.md\n{CODE}", "not clear which file"),
        ("```\n# pkg/__init__.py\n\n# pkg/a.py\nx = 1\n```", "a block of its own"),
        (BLOCK, "names no file"),
        ("a.py\nold\n=======\nnew\n>>>>>>> REPLACE", "no '<<<<<<< SEARCH'"),
        ("a.py\n<<<<<<< SEARCH\nold\n>>>>>>> REPLACE", "no '======='"),
        ("a.py\n<<<<<<< SEARCH\na\n=======\nb\n=======\nc\n>>>>>>> REPLACE", "several"),
        ("a.py\n```diff\n-a\n+b\n```", "is a diff"),
        (f"a.py\n```\nimport os\n{BLOCK}```", "mixes"),
        (f"../x.py\n{CODE}", "outside"),
        (f"/tmp/x.py\n{BLOCK}", "outside"),
        (f".git/config\n{CODE}", "off limits"),
        ("DELETE .pilot/x", "off limits"),
        ("RENAME a.py -> ~/a.py", "outside"),
        pytest.param("x" * (MAX_REPLY_CHARACTERS + 1), "longer than", id="long"),
    ],
)
def test_refusals(reply, reason):
    with pytest.raises(Refused, match=reason):
        parse_edits(reply)


@pytest.mark.parametrize(
    "reply",
    [CODE, f"other.py\n{CODE}", f"DELETE b.py\n{CODE}Use:\n```\nunfinished", f"```bash\npip install x\n```\n{CODE}"],
)
def test_the_first_code_block_is_the_default_file(reply):
    assert parse_edits(reply, "main.py") == [Write("main.py", "x = 1\n")]


def test_blocks_can_edit_the_default_file():
    assert parse_edits(f"```\n{BLOCK}```\n{BLOCK}{CODE}", "src/a.py") == [EDIT, EDIT]


PIECES = [
    *BLOCK.splitlines(),
    "```",
    "````",
    "```py",
    "a.py",
    "a.md",
    "../a.py",
    "/a.py",
    ".git/a.py",
    "DELETE a.py",
    "",
]
LINES = (
    st.sampled_from([*PIECES, BLOCK, CODE]) | st.text(max_size=8) | st.text("./\\`*~a:", max_size=8).map("{}.py".format)
)


@settings(max_examples=400)
@given(st.lists(LINES | LINES.map("RENAME a.py -> {}".format), max_size=10), st.sampled_from([None, "a.py"]))
def test_no_reply_crashes_or_leaves_the_project(lines, default_path):
    try:
        edits = parse_edits("\n".join(lines), default_path)
        changes = apply_edits(edits, {"a.py": File(b"old\n")}.get)
    except Refused as refusal:
        assert str(refusal)
        return
    for path in (PurePosixPath(each.path) for each in [*edits, *changes]):
        assert not path.is_absolute()
        assert not {"..", ".git", ".pilot"} & set(path.parts)
