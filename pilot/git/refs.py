"""Branches, tags and worktrees: what holds a commit, and where a branch would be merged."""

import re
from typing import NamedTuple

from pilot.git.locks import clear_own_locks, run_locking
from pilot.git.repository import Repository

_USUAL_TRUNKS = ("main", "master")


class Trunk(NamedTuple):
    """The branch that others are merged into."""

    name: str
    commit: str


def is_held(repository: Repository, commit: str) -> bool:
    """By anything but this checkout: a remote's branch, another branch, a tag, the stash or another worktree."""
    git, own = repository.git, f"refs/heads/{repository.position().branch}"
    if set(git.line("for-each-ref", f"--contains={commit}", "--format=%(refname)").split()) - {own}:
        return True
    heads = _of_worktrees(repository, "HEAD")
    return len(heads) > 1 and sum(repository.is_ancestor(commit, head) for head in heads) > 1


def is_checked_out(repository: Repository, branch: str) -> bool:
    return f"refs/heads/{branch}" in _of_worktrees(repository, "branch")


def _of_worktrees(repository: Repository, label: str) -> list[str]:
    lines = repository.git.line("worktree", "list", "--porcelain").split("\n")
    return [line.partition(" ")[2] for line in lines if line.startswith(f"{label} ")]


def branches(repository: Repository) -> dict[str, str]:
    listed = repository.git.line("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
    return {name: commit for name, _, commit in (line.partition(" ") for line in listed.split("\n") if line)}


def is_branch_name(repository: Repository, name: str) -> bool:
    is_odd = name.startswith("-") or name in ("HEAD", "@")
    return not is_odd and repository.git.attempt("check-ref-format", f"refs/heads/{name}").status == 0


def set_branch(repository: Repository, name: str, commit: str, old: str | None, reason: str) -> None:
    """It fails if the branch is no longer at `old`."""
    layout, ref = repository.layout, f"refs/heads/{name}"
    clear_own_locks(layout)
    locks = [layout.common / f"{ref}.lock", layout.common / "reftable/tables.list.lock"]
    run_locking(repository.git, layout, locks, "update-ref", "-m", reason, ref, commit, old or "")


def remotes(repository: Repository) -> list[str]:
    """The one to push to comes first."""
    preferred = repository.git.optional("config", "--get", "remote.pushDefault") or "origin"
    return sorted(repository.git.line("remote").split(), key=lambda name: name != preferred)


def owner(repository: Repository, remote: str) -> str:
    """Whose fork it is, by its address."""
    found = re.search(
        r"[:/]([\w.-]+)/[^/]+/?$", repository.git.optional("config", "--get", f"remote.{remote}.url") or ""
    )
    return found[1] if found else ""


def trunk(repository: Repository) -> Trunk | None:
    """A remote's default branch, and in a fork that of `upstream`. Without one, a local one that is not out."""
    git, out = repository.git, f"refs/heads/{repository.position().branch}"
    candidates: list[str] = []
    for remote in sorted(remotes(repository), key=lambda name: name != "upstream"):
        default = git.attempt("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD").stdout
        candidates += default.decode(errors="replace").split()
        candidates += (f"refs/remotes/{remote}/{name}" for name in _USUAL_TRUNKS)
    candidates += (f"refs/heads/{name}" for name in _USUAL_TRUNKS)
    for ref in candidates:
        if ref != out and (commit := git.commit_named(ref)):
            return Trunk(ref.split("/", 2)[2], commit)
    return None
