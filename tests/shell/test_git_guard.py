"""Where `.git` is writable, whatever would make git run code is put back after each command."""

import pytest

from pilot.base.paths import cache_folder
from tests.shell.support import eventually, git, make_shell, sh, write


@pytest.fixture(params=["landlock", "none"])
def exposed(request, root):
    git(root, "init", "--template=")
    write(root / ".git/hooks/pre-commit", "#!/bin/sh\n", 0o755)
    return make_shell(root, request.param)


def contents(folder):
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "command",
    [
        "git config core.fsmonitor ./planted",
        "echo planted > .git/hooks/post-checkout; rm .git/hooks/pre-commit",
        "chmod -x .git/hooks/pre-commit",
        "echo planted > .git/hooks/post-merge; chmod 111 .git/hooks; chmod 555 .git",
        "mkdir mine; mv .git/hooks old; ln -s ../mine .git/hooks",
        "rm .git/config; mkfifo .git/config; echo ../mine > .git/commondir",
    ],
)
def test_changes_are_put_back_and_reported(exposed, root, command):
    before = contents(root / ".git")
    [warning] = sh(exposed, command).warnings
    assert "put that back" in warning
    assert contents(root / ".git") == before


def test_putting_back_writes_through_no_link_and_keeps_the_changed_version(exposed, root, tmp_path):
    outside = write(tmp_path / "outside", "mine")
    sh(exposed, "ln -sf ../../outside .git/config; echo theirs > .git/hooks/pre-commit")
    assert outside.read_text() == "mine"
    assert [file.read_text() for file in cache_folder().rglob("*-pre-commit")] == ["theirs\n"]


def test_the_users_changes_between_commands_stay(exposed, root):
    sh(exposed, "true")
    git(root, "config", "a.b", "c")
    assert sh(exposed, "git status").warnings == ()
    assert git(root, "config", "a.b") == "c"


def test_an_overlapping_command_does_not_adopt_the_change(exposed, root):
    before = contents(root / ".git")
    with exposed.start("git config a.b c; echo done; sleep 100") as running:
        eventually(running.log)
        assert sh(exposed, "true").warnings
    assert contents(root / ".git") == before


def test_a_repository_cannot_be_planted(shell, root):
    [warning] = sh(shell, "git init --template= . && git config core.fsmonitor ./planted").warnings
    assert warning.startswith(".git changed")
    assert not (root / ".git").exists()


def test_the_loss_of_the_repository_is_reported(exposed):
    [warning] = sh(exposed, "mv .git elsewhere").warnings
    assert "removed or replaced" in warning
