"""Brings the user's index in line with one of Pilot's commits, keeping whatever they had staged."""

import tempfile
from pathlib import Path

from pilot.git.entries import EXECUTABLE, REGULAR, Entry, index_info, store_bytes, tree_entries
from pilot.git.locks import run_locking
from pilot.git.program import GitProgram
from pilot.shell.sandbox.git_layout import GitLayout


def settle_index(git: GitProgram, layout: GitLayout, commit: str, instead_of: str | None = None) -> None:
    """The branch has come to `commit` from its parent, or else from `instead_of`."""
    before, after = tree_entries(git, instead_of or git.commit_named(f"{commit}^")), tree_entries(git, commit)
    head_commit = git.commit_named("HEAD")
    head = after if head_commit == commit else tree_entries(git, head_commit)
    staged, conflicted = _read_index(git)
    updates: dict[str, Entry | None] = {}
    for path in {*before, *after} - conflicted:
        old, new, users = before.get(path), after.get(path), staged.get(path)
        if new in (old, users) or new != head.get(path):
            continue
        wanted = new if users == old else _merged(git, old, users, new)
        if wanted != users:
            updates[path] = wanted
    if updates:
        locks = [layout.folder / "index.lock"]
        run_locking(git, layout, locks, "update-index", "-z", "--index-info", stdin=index_info(updates, commit))
        run_locking(git, layout, locks, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")


def _read_index(git: GitProgram) -> tuple[dict[str, Entry], set[str]]:
    staged, conflicted = {}, set()
    for record in git.records("ls-files", "--stage", "-z"):
        details, path = record.split("\t", 1)
        mode, sha, stage = details.split()
        staged[path] = Entry(mode, sha)
        if stage != "0":
            conflicted.add(path)
    return staged, conflicted


def _merged(git: GitProgram, old: Entry | None, users: Entry | None, new: Entry | None) -> Entry | None:
    """Both changed the file. Where they collide the user's version stays, as the index may hold its only copy."""
    if users is None or new is None:
        return users
    if old is None:
        only_announced = not git.run("cat-file", "blob", users.sha)
        return new if only_announced else users
    if any(entry.mode not in (REGULAR, EXECUTABLE) for entry in (old, users, new)):
        return users
    with tempfile.TemporaryDirectory() as folder:
        versions = {Path(folder, name): entry for name, entry in (("users", users), ("old", old), ("new", new))}
        for file, entry in versions.items():
            file.write_bytes(git.run("cat-file", "blob", entry.sha))
        result = git.attempt("merge-file", "--stdout", "--ours", *map(str, versions))
    if result.status:
        return users
    return Entry(new.mode if users.mode == old.mode else users.mode, store_bytes(git, result.stdout))
