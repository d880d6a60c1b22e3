import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilot.base.errors import Refused
from pilot.files.file import Change, File
from pilot.files.hunks import edited, hunks_of, keep, line_origins, patch, split, unified

TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "a\r\n", "\n", "é", "\r", "\x1b\n", "c \n"]), max_size=25).map("".join)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"])
DATA = st.builds(str.encode, TEXTS, ENCODINGS) | st.binary(max_size=8)
FILES = st.none() | st.builds(File, DATA, st.sampled_from([0o644, 0o644, 0o755, "link"]))


def change(old, new):
    return Change("a", File(old), File(new))


def pieces(whole):
    return [part for hunk in hunks_of(whole) for part in split(hunk)]


def assert_all_and_none(whole):
    assert keep(whole, hunks_of(whole)) == keep(whole, pieces(whole)[::-1]) == whole
    assert keep(whole, []).after == whole.before


@given(FILES, FILES)
def test_all_hunks_give_the_new_file_and_none_the_old(before, after):
    assert_all_and_none(Change("a", before, after))


@given(TEXTS, TEXTS, ENCODINGS)
def test_the_same_within_one_encoding(old, new, encoding):
    assert_all_and_none(change(old.encode(encoding), new.encode(encoding)))


@given(st.lists(st.sampled_from("....-+!"), min_size=1, max_size=40), ENCODINGS, st.booleans(), st.randoms())
def test_any_subset_changes_exactly_its_lines(plan, encoding, splitting, random):
    def version(changed):
        lines = ["café\r\n"]
        for n, action in enumerate(plan):
            lines += [f"old {n}\r\n"] * (action == "." or (action in "-!" and n not in changed))
            lines += [f"new {n}\n"] * (action in "+!" and n in changed)
        return "".join(lines).encode(encoding)

    whole = change(version([]), version(range(len(plan))))
    chosen = [hunk for hunk in (pieces(whole) if splitting else hunks_of(whole)) if random.random() < 0.5]
    changed = {int(line.split()[1].rstrip("␍")) for hunk in chosen for line in hunk.text.splitlines() if line[0] != " "}
    assert keep(whole, chosen).after.data == version(changed)


@given(TEXTS, TEXTS)
def test_saving_a_hunk_unedited_changes_nothing(old, new):
    whole = change(old.encode(), new.encode())
    assert keep(whole, [edited(hunk, f"{hunk.header}\n{hunk.text}") for hunk in hunks_of(whole)]) == whole


def test_a_hunk_and_its_parts():
    (hunk,) = hunks_of(change(b"1\n2\n3\n4\n5\n6\n7\n", b"1\n2\n3\n4\nfive\nV\n6\nseven"))
    assert (hunk.kind, hunk.header, hunk.added, hunk.removed) == ("edit", "@@ -2,6 +2,7 @@", 3, 2)
    assert hunk.text == " 2\n 3\n 4\n-5\n+five\n+V\n 6\n-7\n+seven\n\\ No newline at end of file\n"
    first, second = split(hunk)
    assert (first.new_start, second.header) == (1, "@@ -6,2 +7,2 @@")
    assert split(first) == [first]


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (None, File(b""), ["create"]),
        (None, File(b"\0"), ["create"]),
        (File(b"a\n"), None, ["delete"]),
        (File(b"\0"), File(b"\0\0"), ["binary"]),
        (File(b"a\n"), File(b"\xef\xbb\xbfa\n"), ["binary"]),
        (File(b"a", "link"), File(b"a"), ["binary"]),
        (File(b"a\n"), File(b"b\n", 0o755), ["mode", "edit"]),
        (File(b"a\n\xb3\xf3\n"), File(b"b\n\xb3\xf3\n"), ["edit"]),
    ],
)
def test_kinds(before, after, kinds):
    hunks = hunks_of(Change("a", before, after))
    assert [hunk.kind for hunk in hunks] == kinds
    assert all(hunk.text.encode() for hunk in hunks)


def test_mode_and_content_are_chosen_apart():
    whole = Change("a", File(b"a\n"), File(b"b\n", 0o755))
    assert [keep(whole, [hunk]).after for hunk in hunks_of(whole)] == [File(b"a\n", 0o755), File(b"b\n")]


@pytest.mark.parametrize(
    ("whole", "text", "result"),
    [
        (change(b"a \r\nb\r\n", b"a \r\nc\r\n"), "# help\n a\n b\n+d\n\n", b"a \r\nb\r\nd\r\n"),
        (change(b"a", b"b"), " a\n+b\n", b"a\nb\n"),
        (Change("a", None, File(b"a\nb\n")), "+a\n+c\n", b"a\nc\n"),
        (Change("a", File(b"a\nb\n"), None), "-a\n b\n", b"b\n"),
    ],
)
def test_editing_a_hunk(whole, text, result):
    assert keep(whole, [edited(hunks_of(whole)[0], text)]).after.data == result


@pytest.mark.parametrize("text", ["", "-x\n+b\n", "+b\n", "-a\nb\n"])
def test_an_edit_must_fit_the_old_side(text):
    with pytest.raises(Refused, match="edited hunk"):
        edited(hunks_of(change(b"a\n", b"b\n"))[0], text)


def test_a_stale_hunk_is_refused():
    with pytest.raises(Refused, match="does not fit"):
        keep(change(b"x\n", b"b\n"), hunks_of(change(b"a\n", b"b\n")))


def test_unified_shows_what_would_be_invisible():
    assert unified([change(b"a\r\n", b"a\n\x1b[2J\n")]) == "--- a/a\n+++ b/a\n@@ -1,1 +1,2 @@\n-a␍\n+a\n+\\x1b[2J\n"


def test_line_origins():
    assert line_origins(File(b"a\r\nb\r\nc"), File(b"new\na\nc\n")) == [None, 0, 2]
    assert line_origins(None, File(b"a\n")) == [None]


def test_a_large_repetitive_file_gives_small_hunks():
    old = [b"x\n", b"y\n"] * 10_000
    new = [b"first\n", *old[:9000], b"middle\n", *old[9000:], b"last\n"]
    hunks = hunks_of(change(b"".join(old), b"".join(new)))
    assert [(hunk.added, hunk.removed) for hunk in hunks] == [(1, 0)] * 3


def test_git_applies_the_patch(tmp_path):
    numbers = b"".join(b"%d\n" % n for n in range(40))
    changes = [
        Change("far", File(numbers), File(b"top\n" + numbers.replace(b"20\n", b"") + b"end")),
        Change("crlf", File(b"a\r\nb\rc\r\n"), File(b"a\r\ncaf\xe9\r\n", 0o755)),
        Change('new dir/"é"\n.txt', None, File(b"x\n")),
        Change("empty", None, File(b"")),
        Change("emptied", File(b"x"), File(b"")),
        Change("gone", File(b"x\n"), None),
        Change("mode", File(b"x\n"), File(b"x\n", 0o755)),
        Change("binary", File(b"\0old"), File(bytes(range(256)))),
        Change("link", File(b"x\n"), File(b"far", "link")),
    ]
    for each in changes:
        if each.before:
            (tmp_path / each.path).write_bytes(each.before.data)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(["git", "apply", "-"], cwd=tmp_path, input=patch(changes), check=True)

    def on_disk(path):
        if path.is_symlink():
            return File(os.fsencode(path.readlink()), "link")
        return File(path.read_bytes(), 0o755 if path.stat().st_mode & 0o100 else 0o644) if path.exists() else None

    assert [on_disk(tmp_path / each.path) for each in changes] == [each.after for each in changes]
