"""Makes some of a branch's commits again, without the others. It writes objects, and no branch, index or file."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from pilot.files.merge import Conflict, merge
from pilot.git.commits import Commit
from pilot.git.entries import EXECUTABLE, REGULAR, Entry, as_stored, store_bytes, tree_entries
from pilot.git.program import GitProgram
from pilot.git.repository import Repository


@dataclass
class Pick:
    original: Commit
    message: str
    reverts: bool = False
    without: Set[str] = frozenset()
    """Files whose changes a later pick makes again."""
    changes: dict[str, Entry | None] = field(default_factory=dict)
    sha: str = ""
    """Empty until it is written, and for one that turns out to change nothing."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def work_out(
    git: GitProgram, start: str | None, picks: Sequence[Pick], is_left_out: Callable[[str], bool]
) -> dict[str, Entry]:
    """Gives each pick its changes, and returns the files after the last."""
    files = tree_entries(git, start)
    for pick in picks:
        for path, (old, new) in changed_by(git, pick.original).items():
            before, after = (new, old) if pick.reverts else (old, new)
            if is_left_out(path) or path in pick.without:
                continue
            if (merged := _merged(git, before, files.get(path), after)) != files.get(path):
                pick.changes[path] = merged
                if merged:
                    files[path] = merged
                else:
                    del files[path]
    return files


def end_on(picks: Sequence[Pick], wanted: Mapping[str, Entry | None]) -> None:
    """Each of these versions joins the last pick that changes its file."""
    for path, entry in wanted.items():
        next((pick for pick in reversed(picks) if path in pick.changes), picks[-1]).changes[path] = entry


def write(repository: Repository, start: str | None, picks: Sequence[Pick], known: Iterable[Commit]) -> None:
    """A `known` commit is used again where it is the same, so that a second run leads to the same hashes."""
    same = {(each.parents, each.tree, each.message): each.sha for each in known}
    identity, tip, last_tree = repository.identity(), start, start and repository.tree_of(start)
    for pick in (each for each in picks if each.changes):
        if (tree := repository.tree_on(tip, pick.changes)) == last_tree:
            continue
        by = pick.original
        author = {"GIT_AUTHOR_NAME": by.author, "GIT_AUTHOR_EMAIL": by.email, "GIT_AUTHOR_DATE": by.date}
        pick.sha = same.get(((tip,) if tip else (), tree, pick.message)) or repository.write_commit(
            tree, tip, pick.message, identity if pick.reverts else identity | author
        )
        tip, last_tree = pick.sha, tree


def changed_by(git: GitProgram, commit: Commit) -> dict[str, tuple[Entry | None, Entry | None]]:
    options = ("-r", "-z", "--root", "--no-commit-id", "--no-renames", "--ignore-submodules=none")
    fields = git.records("diff-tree", *options, commit.sha)
    changed = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, status = details.removeprefix(":").split()
        changed[path] = None if status == "A" else Entry(old_mode, old), None if status == "D" else Entry(new_mode, new)
    return changed


def _merged(git: GitProgram, before: Entry | None, present: Entry | None, after: Entry | None) -> Entry | None:
    """Where the commit's lines rest on one that is left out, its version is taken whole."""
    if present in (before, after) or not (before and present and after):
        return after
    if any(entry.mode not in (REGULAR, EXECUTABLE) for entry in (before, present, after)):
        return after
    try:
        merged = merge(as_stored(git, before), as_stored(git, present), as_stored(git, after))
    except Conflict:
        return after
    assert merged
    return Entry(present.mode if after.mode == before.mode else after.mode, store_bytes(git, merged.data))
