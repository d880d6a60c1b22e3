import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilot.files.file import File
from pilot.files.merge import Conflict, merge


def lines(letters, encoding="utf-8"):
    return File("".join(f"{letter}\r\n" for letter in letters).encode(encoding))


def outcome(*files):
    try:
        return merge(*files)
    except Conflict:
        return Conflict


FILES = st.none() | st.text("abcd", max_size=7).map(lines)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
@pytest.mark.parametrize(
    "versions",
    [
        "abcde Abcde abcdé Abcdé",
        "abc aBc abC aBC",
        "abc ac abC aC",
        "abc aBc aBC aBC",
        "abc axbc aBc axBc",
        "abc axbc axbcd axbcd",
        "abbc abc abcd abcd",
    ],
)
def test_both_sides_survive(versions, encoding):
    ancestor, ours, theirs, merged = (lines(version, encoding) for version in versions.split())
    assert merge(ancestor, ours, theirs) == merged


@pytest.mark.parametrize(
    "versions", ["abc aXc aYc", "abc ac aBc", "ab axb ayb", "abcd ad abxcd", "abc ac abxc", "abc axbc axBc"]
)
def test_unclear_merges_conflict(versions):
    with pytest.raises(Conflict, match="line"):
        merge(*map(lines, versions.split()))


@pytest.mark.parametrize(
    "files",
    [
        (None, File(b"a"), File(b"b")),
        (File(b"a"), None, File(b"b")),
        (File(b"\0"), File(b"\0a"), File(b"\0b")),
        (File(b"a", "link"), File(b"b", "link"), File(b"c", "link")),
        (File(b"a\n"), File(b"a"), File(b"a\nb\n")),
        (File(b"a"), File(b"a", 0o755), File(b"a", 0o600)),
    ],
)
def test_other_conflicts(files):
    assert outcome(*files) is Conflict


@pytest.mark.parametrize("data", [b"text\n", b"\0"])
def test_a_mode_merges_with_content(data):
    assert merge(File(b"a"), File(b"a", 0o755), File(data)) == File(data, 0o755)


@given(FILES, FILES, FILES)
def test_laws(ancestor, ours, theirs):
    assert merge(ancestor, ours, ancestor) == merge(ancestor, ancestor, ours) == merge(ancestor, ours, ours) == ours
    assert outcome(ancestor, ours, theirs) == outcome(ancestor, theirs, ours)


@given(st.lists(st.tuples(st.sampled_from("LRB."), st.integers(0, 2)), max_size=12))
def test_edits_to_different_lines_all_arrive(plan):
    def version(sides):
        parts = ([f"new {n}.{k}" for k in range(size)] if side in sides else [n] for n, (side, size) in enumerate(plan))
        return lines(line for n, part in enumerate(parts) for line in [*part, f"fixed {n}"])

    assert merge(version(""), version("LB"), version("RB")) == version("LRB")
