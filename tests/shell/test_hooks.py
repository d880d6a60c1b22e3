import pytest

from pilot.files.file import File
from pilot.git.repository import GitFailed, HookFailed, Repository
from tests.shell.support import git, make_shell, write

FILES = {"new": File(b"pilot\n")}


@pytest.fixture
def repository(root):
    made = Repository.create(root)
    git(root, "commit", "--allow-empty", "-m", "First")
    write(root / "staged", "mine")
    git(root, "add", "staged")
    return made


def hook(folder, name, body):
    return write(folder / name, f"#!/bin/sh\n{body}\n", 0o755)


def test_hooks_run_in_order_and_see_this_commit(repository, root, shell):
    hooks = root / ".git/hooks"
    hook(hooks, "pre-commit", "git diff --cached --name-only > log; git show :new >> log; git write-tree > /dev/null")
    hook(hooks, "prepare-commit-msg", 'echo "$2" >> log')
    hook(hooks, "commit-msg", 'head -1 "$1" >> log; echo "Reviewed-by: Ada" >> "$1"')
    hook(hooks, "post-commit", "git log -1 --format=%s >> log; echo unwell; exit 1")
    sha = repository.commit(FILES, "Add", 3, shell)
    assert (root / "log").read_text().split() == ["new", "pilot", "message", "Add", "Add"]
    assert git(root, "log", "-1", "--format=%B") == "Add\n\nPilot-Step: 3\nReviewed-by: Ada\n"
    assert repository.find_step_commit(3, None) == sha
    assert repository.warnings == ("Git's post-commit hook failed: unwell",)


@pytest.mark.parametrize("name", ["pre-commit", "prepare-commit-msg", "commit-msg"])
def test_a_failing_hook_is_shown_and_changes_nothing(repository, root, best_shell, name):
    hook(root / ".git/hooks", name, "echo 'line too long' >&2; exit 1")
    before = repository.position()
    with pytest.raises(HookFailed, match=name) as failure:
        repository.commit(FILES, "Add", 1, best_shell)
    assert failure.value.output == "line too long\n"
    assert (repository.position(), git(root, "status", "--short")) == (before, "A  staged")


def test_hooks_cannot_add_files_or_lose_the_trailer(repository, root, best_shell):
    hook(root / ".git/hooks", "pre-commit", "echo extra > extra && git add extra")
    hook(root / ".git/hooks", "commit-msg", 'echo Rewritten > "$1"')
    sha = repository.commit(FILES, "Add", 1, best_shell)
    assert repository.changed_between(f"{sha}^", sha) == ["new"]
    assert git(root, "log", "-1", "--format=%B") == "Rewritten\n\nPilot-Step: 1\n"


def test_hooks_are_confined_wherever_they_live(home, repository, root, confined):
    secret = write(home / ".ssh/key", "decoy")
    write(home / ".config/git/hooks/pre-commit", f"echo ran > log; cat {secret} >> log; touch {home}/made; :", 0o755)
    hook(home / ".config/git/hooks", "commit-msg", f'ln -sf {secret} "$1"')
    git(root, "config", "core.hooksPath", "~/.config/git/hooks")
    with pytest.raises(HookFailed, match="commit-msg"):
        repository.commit(FILES, "Add", 1, make_shell(root, confined))
    assert (root / "log").read_text() == "ran\n"
    assert not (home / "made").exists()


@pytest.mark.parametrize("place", ["main/sub", "linked/sub"])
def test_a_subfolder_or_worktree_commits_with_the_repositorys_hooks(tmp_path, confined, place):
    write(tmp_path / "main/sub/file", "")
    hook(tmp_path / "main/.husky", "pre-commit", "git diff --cached --name-only > sub/log")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"], ["worktree", "add", "../linked"]):
        git(tmp_path / "main", *arguments)
    git(tmp_path / "main", "config", "core.hooksPath", ".husky")
    root = tmp_path / place
    write(root / "new", "pilot\n")
    Repository.open(root).commit(FILES, "Add", 1, make_shell(root, confined))
    assert (root / "log").read_text() == "sub/new\n"
    assert git(root, "status", "--short") == "?? log"


def test_no_hook_or_monitor_runs_outside_the_sandbox(repository, root, tmp_path, best_shell):
    for name in ("reference-transaction", "post-index-change", "monitor"):
        monitor = hook(root / ".git/hooks", name, f": > {tmp_path}/escaped")
    git(root, "config", "core.fsmonitor", f"'{monitor}'")
    assert repository.commit(FILES, "Add", 1, best_shell)
    assert not (tmp_path / "escaped").exists()


def test_a_commit_made_meanwhile_is_not_overwritten(repository, root):
    commit = "git -c user.name=Ada -c user.email=a@example.com commit --no-verify -m Meanwhile"
    hook(root / ".git/hooks", "pre-commit", f"env -u GIT_INDEX_FILE -u GIT_OBJECT_DIRECTORY {commit}")
    with pytest.raises(GitFailed, match="HEAD moved"):
        repository.commit(FILES, "Add", 1, make_shell(root, "none"))
    assert git(root, "log", "--format=%s").split() == ["Meanwhile", "First"]
