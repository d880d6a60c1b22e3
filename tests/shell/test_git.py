"""Reading a repository."""

import pytest

from pilot.base.errors import UsageError
from pilot.files.file import File
from pilot.git.repository import GitFailed, Position, Repository
from tests.shell.support import git, write


def commit_all(folder, message="Work"):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def test_a_missing_git_is_one_line(root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))
    with pytest.raises(UsageError, match="needs git"):
        Repository.open(root)


def test_a_new_repository_is_its_own_even_inside_another(root):
    assert Repository.open(root) is None
    Repository.create(root)
    write(root / "file", "")
    head = commit_all(root)
    assert Repository.create(root / "inner").position() == Position(branch="main")
    assert [path.name for path in (root / "inner").iterdir()] == [".git"]
    assert Repository.create(root).position() == Position(branch="main", head=head)


def test_a_folders_name_may_hold_a_line_break(root):
    folder = root / "two\nlines"
    Repository.create(folder)
    write(folder / "file", "")
    head = commit_all(folder)
    assert Repository.open(folder).position() == Position(branch="main", head=head)


def test_position_follows_checkouts_merges_and_rebases(root):
    repository = Repository.create(root)
    write(root / "file", "base")
    base = commit_all(root)
    write(root / "file", "main")
    commit_all(root)
    git(root, "checkout", "--detach", base)
    assert repository.position() == Position(head=base)
    git(root, "checkout", "-b", "side/one")
    write(root / "file", "side")
    side = commit_all(root)
    git(root, "merge", "main", check=False)
    assert repository.position() == Position(branch="side/one", head=side, operation="merge")
    git(root, "merge", "--abort")
    git(root, "rebase", "main", check=False)
    assert repository.position().operation == "rebase"


def test_files_come_as_they_would_be_checked_out(root):
    repository = Repository.create(root)
    write(root / ".gitattributes", "*.bat text eol=crlf")
    write(root / "run.bat", "a\r\n", 0o755)
    write(root / "folder/[id]*.bin", b"\0\xff\n")
    (root / "link").symlink_to("run.bat")
    head = commit_all(root)
    assert repository.file_at(head, "run.bat") == File(b"a\r\n", 0o755)
    assert repository.file_at(head, "folder/[id]*.bin") == File(b"\0\xff\n")
    assert repository.file_at(head, "link") == File(b"run.bat", "link")
    assert [repository.file_at(head, "folder"), repository.file_at(head, "*"), repository.file_at(None, "link")] == (
        [None] * 3
    )
    with pytest.raises(GitFailed):
        repository.file_at("1" * 40, "link")


def test_a_subfolder_sees_only_its_own_files(root):
    Repository.create(root)
    for name in ("outside", "app/old", "app/kept"):
        write(root / name, name)
    first = commit_all(root)
    write(root / "outside", "changed")
    (root / "app/old").rename(root / "app/new é\n")
    write(root / "app/deep/er", "")
    repository = Repository.open(root / "app")
    second = commit_all(root)
    git(root, "init", "app/nested")
    assert repository.changed_between(first, second) == ["deep/er", "new é\n", "old"]
    assert repository.changed_between(None, first) == ["kept", "old"]
    assert repository.file_at(first, "old") == File(b"app/old")


def test_history_shows_whose_commits_are_whose(root):
    repository = Repository.create(root)
    assert repository.find_step_commit(1, None) is None
    shas = []
    for message in ("One\n\nPilot-Step: 1", "Two\n\nPilot-Step: 1\n\nPilot-Step: 12", "By hand"):
        write(root / "file", message)
        shas.append(commit_all(root, message))
    assert repository.find_step_commit(1, None) == shas[0]
    assert repository.find_step_commit(1, shas[0]) is None
    assert repository.find_step_commit(12, "1" * 40) == shas[1]
    assert repository.is_ancestor(shas[0], shas[2])
    assert not repository.is_ancestor(shas[2], shas[0])
    assert not repository.is_ancestor("1" * 40, shas[0])
