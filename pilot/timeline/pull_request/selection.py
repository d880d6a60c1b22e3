"""Which commits belong in a pull request. Git's history says what there is, and the record what each commit was for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pilot.base.errors import PilotError, Refused, UsageError
from pilot.git import reading, refs
from pilot.git.commits import OWN, Commit, commits, without_trailer
from pilot.git.conventions import convention_of
from pilot.git.refs import Trunk
from pilot.git.replaying import Pick
from pilot.git.repository import Repository
from pilot.schema.steps import MOVES, REVISION
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.moves.commits import reverting, set_out_from, task_commits
from pilot.timeline.step_contents import committed_subject

_MOST_EARLIER_COMMITS = 50


@dataclass
class Selection:
    start: str | None
    """What the branch grows from; None if it holds the app from its first file."""
    picks: list[Pick]
    steps: dict[str, Step]
    """For each of Pilot's commits, the step that made it."""
    unsettled: list[Commit]
    """Tasks that a move took off the files, while a hook refused to commit that."""


def target_of(repository: Repository, base: str | None) -> Trunk | None:
    if base is None:
        return refs.trunk(repository)
    try:
        return Trunk(base, reading.resolved(repository, base))
    except Refused:
        raise UsageError(f"--base {base} names no branch, tag or commit in git.") from None


def select(record: Record, repository: Repository, head: str, target: Trunk | None) -> Selection:
    git = repository.git
    own = commits(git, head, OWN, "--no-merges", "--topo-order")[::-1]
    steps = {each.sha: step for each in own if (step := _step_that_made(record, repository, each))}
    own = [each for each in own if each.sha in steps]
    start = _start(repository, head, target, own)
    span = commits(git, f"{start}..{head}" if start else head, "--no-merges", "--topo-order")[::-1]
    in_span = {each.sha for each in span}
    tasks = {steps[each.sha].id: each for each in own if steps[each.sha].name not in MOVES}
    at_start = _standing(record, [steps[each.sha] for each in own if each.sha not in in_span]) & tasks.keys()
    in_git = _standing(record, [steps[each.sha] for each in own]) & tasks.keys()
    unsettled = in_git & _taken_off_the_files(record)
    standing = in_git - unsettled
    # The base may hold work that has been undone since, or lack work that has come back.
    picks = [_reverted(repository, tasks[step]) for step in sorted(at_start - standing, reverse=True)]
    returned = [tasks[step] for step in sorted(standing - at_start) if tasks[step].sha not in in_span]
    kept = [each for each in span if each.sha not in steps or steps[each.sha].id in standing]
    remade = _remade_by_revisions(record, repository)
    for each in (*returned, *kept):
        without = frozenset(() if each.sha in steps else remade.get(each.sha, ()))
        picks.append(Pick(each, without_trailer(each.message), without=without))
    return Selection(start, picks, steps, [tasks[step] for step in sorted(unsettled)])


def _step_that_made(record: Record, repository: Repository, commit: Commit) -> Step | None:
    """A rebase gives a commit a new hash, and someone else's Pilot numbers its own steps."""
    found = record.history.steps(commit.step, commit.step) if commit.step else ()
    if not found or not (made := found[0].git_commit):
        return None
    if made == commit.sha:
        return found[0]
    if repository.git.commit_named(made):
        is_same = (original := repository.described(made)).date == commit.date and original.email == commit.email
    else:
        is_same = commit.subject == committed_subject(record, found[0])
    return found[0] if is_same else None


def _start(repository: Repository, head: str, target: Trunk | None, own: Sequence[Commit]) -> str | None:
    """Where this checkout left the target. Without one, or after a long way from there, where Pilot began."""
    if target is None:
        return next(iter(own[0].parents), None) if own else head
    fork = reading.parting(repository, head, target.commit)
    if fork is None:
        raise PilotError(f"{target.name} and this checkout have no commit in common. Name another with --base.")
    first = next((each for each in own if not repository.is_ancestor(each.sha, fork)), None)
    if first is None or not first.parents or not repository.is_ancestor(fork, first.parents[0]):
        return fork
    earlier = commits(repository.git, f"{fork}..{first.parents[0]}", f"--max-count={_MOST_EARLIER_COMMITS}")
    is_plain = len(earlier) < _MOST_EARLIER_COMMITS and all(len(each.parents) == 1 for each in earlier)
    return fork if is_plain else first.parents[0]


def _standing(record: Record, committing: Sequence[Step]) -> set[int]:
    """The tasks that git holds after these steps' commits."""
    standing: set[int] = set()
    for step in committing:
        if move := record.history.last_move(to_id=step.id):
            out, back = record.history.apart(set_out_from(move), step.id)
            standing = (standing - out) | {each.id for each in task_commits(record, back)}
        else:
            standing.add(step.id)
    return standing


def _remade_by_revisions(record: Record, repository: Repository) -> dict[str, set[str]]:
    """For commits that a revision on this line went back past: the files in which it made others' changes again."""
    history, remade = record.history, defaultdict[str, set[str]](set)
    for move in history.moves(kind=REVISION):
        fork, left = history.step(history.step(move.to_id).parent_id or 0).git_head, history.step(move.from_id).git_head
        is_on_line = not history.apart(move.to_id, history.head.id)[0]
        if move.plan["others"] and is_on_line and left and repository.is_ancestor(fork, left):
            for commit in commits(repository.git, f"{fork}..{left}" if fork else left):
                remade[commit.sha] |= {repository.from_top(change["path"]) for _, change in move.plan["others"]}
    return remade


def _taken_off_the_files(record: Record) -> set[int]:
    history = record.history
    left = (history.apart(move.from_id, history.head.id)[0] for move in history.moves() if "refused" in move.plan)
    return set().union(*left)


def _reverted(repository: Repository, commit: Commit) -> Pick:
    subject = reverting(commit.subject, convention_of(repository))
    return Pick(commit, f"{subject}\n\nThis reverts commit {commit.sha}.\n", reverts=True)
