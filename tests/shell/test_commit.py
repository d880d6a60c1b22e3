import os
import shutil
import signal
import subprocess

import pytest

from pilot.files.file import File
from pilot.git import locks
from pilot.git.repository import GitFailed, Repository
from tests.shell.support import git, pilot_script, write

LINES = "".join(f"{number}\n" for number in range(1, 21))


@pytest.fixture
def repository(root):
    made = Repository.create(root)
    write(root / "shared", LINES)
    write(root / "theirs", "old")
    git(root, "add", ".")
    git(root, "commit", "-m", "First")
    return made


def test_the_first_commit_has_a_trailer_and_a_fallback_identity(root, best_shell, monkeypatch):
    monkeypatch.delenv("EMAIL", raising=False)
    repository, files = Repository.create(root), {"a": File(b"a", 0o755), "d/link": File(b"../a", "link"), "no": None}
    sha = repository.commit(files, "Start", 4, best_shell)
    assert (
        git(root, "log", "--format=%H %an %ce|%s|%(trailers)") == f"{sha} Pilot pilot@localhost|Start|Pilot-Step: 4\n"
    )
    assert {path: repository.file_at(sha, path) for path in files} == files
    assert repository.commit(files, "Again", 5, best_shell) is None
    assert [path.name for path in root.iterdir()] == [".git"]


def test_the_users_identity_is_used(repository, root, best_shell):
    git(root, "config", "user.name", "Grace")
    git(root, "config", "user.email", "grace@example.com")
    repository.commit({"a": File(b"")}, "Add", 1, best_shell)
    assert git(root, "log", "-1", "--format=%an %ae %cn") == "Grace grace@example.com Grace"


def test_the_users_staged_and_unstaged_work_stays_theirs(repository, root, best_shell):
    write(root / "theirs", "staged")
    write(root / "shared", LINES.replace("\n2\n", "\nstaged\n"))
    git(root, "add", ".")
    working = LINES.replace("\n2\n", "\nstaged\n").replace("\n10\n", "\nunstaged\n").replace("\n19\n", "\npilot\n")
    write(root / "shared", working)
    sha = repository.commit({"shared": File(LINES.replace("\n19\n", "\npilot\n").encode())}, "Edit", 1, best_shell)
    repository.settle(sha)

    def added(*arguments):
        return [line for line in git(root, "diff", *arguments).splitlines() if line[:1] == "+" and line[1] != "+"]

    assert (added("HEAD~", "HEAD"), added("--cached"), added()) == (["+pilot"], ["+staged"] * 2, ["+unstaged"])
    assert (root / "shared").read_text() == working


@pytest.mark.parametrize("pilots", [File(b"pilot"), File(b"\0"), None])
def test_a_staged_version_that_collides_is_kept(repository, root, best_shell, pilots):
    write(root / "theirs", "only in the index")
    git(root, "add", ".")
    repository.commit({"theirs": pilots}, "Edit", 1, best_shell)
    assert git(root, "show", ":theirs") == "only in the index"


def test_names_and_messages_stay_text(repository, root, best_shell):
    names = ["$(touch made)", "`touch made`", "--force", "*", ":(top)x", 'a"\n\tb', "é \\"]
    message = "--amend `touch made` $(touch made)\n\n# kept\n---\nPilot-Step: 9"
    for name in names:
        write(root / name, name)
    sha = repository.commit({name: File(name.encode()) for name in names}, message, 2, best_shell)
    assert repository.changed_between(f"{sha}^", sha) == sorted(names)
    assert git(root, "log", "-1", "--format=%B") == f"{message}\n\nPilot-Step: 2\n"
    assert (repository.find_step_commit(2, None), repository.find_step_commit(9, None)) == (sha, None)
    assert not git(repository.root, "status", "--porcelain", "--", ".")


@pytest.mark.parametrize("path", ["../x", "/x", ".git/config", "a/.GIT/x", "git~1/x", "", "module/x"])
def test_paths_that_are_not_the_projects_are_refused(repository, root, best_shell, path):
    git(root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    git(root, "commit", "-m", "Add a submodule")
    before = repository.position()
    with pytest.raises(GitFailed):
        repository.commit({path: File(b"x")}, "Add", 1, best_shell)
    assert repository.position() == before


def test_a_file_can_become_a_folder(repository, root, best_shell):
    repository.commit({"theirs/inner": File(b"x"), "theirs": None}, "Move", 1, best_shell)
    assert git(root, "ls-files").split() == ["shared", "theirs/inner"]
    assert git(root, "diff", "--cached") == ""


def test_line_ends_are_stored_as_git_would_store_them(repository, root, best_shell):
    write(root / "dos", "a\r\n")
    git(root, "add", ".")
    git(root, "commit", "-m", "Committed with CRLF")
    git(root, "config", "core.autocrlf", "true")
    assert repository.commit({"shared": File(LINES.replace("\n", "\r\n").encode())}, "Same", 1, best_shell) is None
    repository.commit({"dos": File(b"a\r\nb\r\n"), "new": File(b"a\r\nb\r\n")}, "Edit", 1, best_shell)
    assert [git(root, "cat-file", "-s", f"HEAD:{name}") for name in ("dos", "new")] == ["6", "4"]


def test_modes_are_ignored_where_the_user_has_git_ignore_them(repository, root, best_shell):
    git(root, "config", "core.fileMode", "false")
    assert repository.commit({"theirs": File(b"old", 0o755)}, "Mode", 1, best_shell) is None


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_commits_are_signed_if_so_configured(repository, root, tmp_path, best_shell):
    for name, value in {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": tmp_path / "key"}.items():
        git(root, "config", name, str(value))
    with pytest.raises(GitFailed):
        repository.commit({"a": File(b"")}, "Sign", 1, best_shell)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    sha = repository.commit({"a": File(b"")}, "Sign", 1, best_shell)
    assert "BEGIN SSH SIGNATURE" in git(root, "cat-file", "commit", sha)


def test_settling_an_old_commit_leaves_later_work_alone(repository, root, best_shell):
    write(root / "theirs", "pilot")
    sha = repository.commit({"theirs": File(b"pilot")}, "Edit", 1, best_shell)
    git(root, "revert", "--no-edit", sha)
    repository.settle(sha)
    assert git(root, "status", "--short") == ""


def test_somebody_elses_lock_is_left_and_named(repository, root, best_shell, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0)
    lock = write(root / ".git/refs/heads/main.lock", "")
    for _ in range(2):
        with pytest.raises(GitFailed, match=r"main\.lock"):
            repository.commit({"a": File(b"")}, "Add", 1, best_shell)
    assert lock.exists()


COMMIT = """
from pilot.files.file import File
from pilot.git.repository import Repository
Repository.open(root).commit({"new": File(b"x")}, "Add", 7, shell)
"""


def spy_on_git(tmp_path, script):
    """An environment in which `script` runs before each git that Pilot starts."""
    write(tmp_path / "spy/git", f'#!/bin/sh\n{script}\nexec {shutil.which("git")} "$@"\n', 0o755)
    return os.environ | {"PATH": f"{tmp_path / 'spy'}:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("during", "left_behind"),
    [
        ("commit-tree", "nothing"),
        ("update-ref", ".git/HEAD.lock .git/refs/heads/main.lock"),
        ("ls-files", "nothing"),
        ("--refresh", ".git/index.lock"),
    ],
)
def test_a_kill_of_pilot_and_git_is_recovered_from(repository, root, tmp_path, best_shell, during, left_behind):
    write(root / ".git/info/exclude", "nothing")
    write(root / "new", "x")
    start = repository.position().head
    die = f'case "$*" in *{during}*) (cd "$2"; touch {left_behind}); kill -9 $PPID $$;; esac'
    killed = subprocess.run(pilot_script(root, "none", COMMIT), env=spy_on_git(tmp_path, die), check=False)
    assert killed.returncode == -signal.SIGKILL
    if sha := repository.find_step_commit(7, start):
        repository.settle(sha)
    else:
        repository.commit({"new": File(b"x")}, "Add", 7, best_shell)
    assert git(root, "log", "--format=%s").split() == ["Add", "First"]
    assert git(root, "status", "--short") == ""
    assert not list(root.rglob("*.lock"))


def test_a_git_that_outlives_pilot_is_waited_for(repository, root, tmp_path):
    start = repository.position().head
    linger = 'case "$*" in *update-ref*) kill -9 $PPID; sleep 0.3;; esac'
    subprocess.run(pilot_script(root, "none", COMMIT), env=spy_on_git(tmp_path, linger), check=False)
    assert repository.find_step_commit(7, start) == git(root, "rev-parse", "HEAD") != start


def test_no_git_ever_has_a_key_or_a_stray_git_variable(repository, root, tmp_path):
    environment = spy_on_git(tmp_path, f"env >> {tmp_path / 'seen'}")
    decoys = {"ANTHROPIC_API_KEY": "decoy", "MY_GATEWAY": "decoy", "GIT_DIR": "/decoy", "GIT_INDEX_FILE": "/decoy"}
    subprocess.run(pilot_script(root, "none", COMMIT), env=environment | decoys, check=True)
    assert repository.find_step_commit(7, None)
    assert "decoy" not in (tmp_path / "seen").read_text()
