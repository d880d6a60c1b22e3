import pytest

from pilot.base.errors import Refused
from pilot.files.paths import clean_path, locate


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("`app.py`", "app.py"),
        ("**`./src//app.py`**", "src/app.py"),
        ("**__init__.py**", "__init__.py"),
        ("pkg/\\_\\_init\\_\\_.py", "pkg/__init__.py"),
        ("pkg\\__init__.py", "pkg/__init__.py"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx"),
        ("app/(shop)/[...slug]/page.tsx", "app/(shop)/[...slug]/page.tsx"),
        (' "my notes.md" ', "my notes.md"),
        (".github/workflows/ci.yml", ".github/workflows/ci.yml"),
        (".gitignore", ".gitignore"),
        ("文档/说明.md", "文档/说明.md"),
    ],
)
def test_decoration_is_stripped(written, path):
    assert clean_path(written) == path


@pytest.mark.parametrize(
    "path",
    [
        *("../x", "a/../../x", "a/..", "..\\x", "/etc/x", "`/etc/x`", "C:\\x", "~/x", "./~/x", "./`../x`", "file:///x"),
        *(".git/config", ".pilot/x", "a/.GIT/hooks/x", ".Pilot", ".git./config", ".g\u200cit/config"),
        *("", ".", "src/", "a\0b", "a\nb", "a\x1b[2J", "a\u202eb", "\ud800", "x" * 256, "é" * 128, "a/" * 600 + "b"),
    ],
    ids=lambda path: ascii(path[:20]),
)
def test_unsafe_paths_are_refused(path):
    with pytest.raises(Refused):
        clean_path(path)


@pytest.mark.parametrize("path", ["new/deep/a.py", "odd\nname", "`a`", "~", "back\\slash", " space "])
def test_locate_takes_names_as_spelled(tmp_path, path):
    (tmp_path / ".git").mkdir()
    assert locate(tmp_path, path) == tmp_path / path


@pytest.mark.parametrize("path", ["../x", "/x", ".git/config", "a/.PILOT/x", "", "a//b", "a/", "./a", "a\0"])
def test_locate_refuses_what_is_not_a_project_file(tmp_path, path):
    with pytest.raises(Refused):
        locate(tmp_path, path)


@pytest.mark.parametrize("target", ["..", "real", "missing"])
def test_locate_passes_through_no_link(tmp_path, target):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(target)
    assert locate(tmp_path, "link") == tmp_path / "link"
    with pytest.raises(Refused, match="symbolic link"):
        locate(tmp_path, "link/deep/x")


@pytest.mark.parametrize("make", ["mkdir", "touch"])
def test_locate_stays_out_of_repositories_and_submodules(tmp_path, make):
    (tmp_path / "vendor/lib").mkdir(parents=True)
    getattr(tmp_path / "vendor/lib/.git", make)()
    with pytest.raises(Refused, match="another git repository"):
        locate(tmp_path, "vendor/lib/src/x.py")
