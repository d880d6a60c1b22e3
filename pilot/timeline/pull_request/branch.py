"""Makes the branch for a pull request. It pushes nothing, rewrites nothing, and leaves the checkout as it is."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from itertools import count
from typing import Literal

from pilot.base.data import Data, digest
from pilot.base.errors import PilotError, UsageError
from pilot.base.paths import RECORD_FOLDER, SETTINGS_FILE, SPEC
from pilot.base.text import counted, one_line, well_formed
from pilot.context.session import Session
from pilot.git import reading, refs, replaying
from pilot.git.commits import Commit, commits
from pilot.git.entries import tree_entries
from pilot.git.refs import Trunk
from pilot.git.repository import Repository
from pilot.project.project import Project
from pilot.store.record import Record
from pilot.timeline.pull_request.description import describe
from pilot.timeline.pull_request.selection import Selection, select, target_of

_MADE_BEFORE = "pull request branches"
_MOST_COMPARED = 2000
_NAME_WORDS = 6
Fate = Literal["created", "extended", "unchanged"]


class SentCommit(Data):
    commit: str
    subject: str
    step: int | None
    """The step that committed its task; None for someone's own commit."""


class PullRequest(Data):
    type: Literal["pr"] = "pr"
    branch: str
    status: Fate
    base: str | None
    start: str | None
    commits: tuple[SentCommit, ...]
    title: str
    description: str
    file: str
    """Where the description is saved, from the project's folder."""
    left_out: tuple[str, ...]
    warnings: tuple[str, ...]
    next: tuple[str, ...]
    """Commands to type in the project's folder."""


def prepare_pull_request(session: Session, base: str | None, name: str | None) -> PullRequest:
    project, record = session.project, session.project.record
    repository, head = _checkout(project)
    if name is not None and not refs.is_branch_name(repository, name):
        raise UsageError(f"{name!r} cannot name a git branch. Choose another, such as fix/rounding.")
    target = target_of(repository, base)
    selection = select(record, repository, head, target)
    left_out, warnings = _work_out(record, repository, head, selection)
    earlier = _earlier_branches(record, repository)
    in_target = _since(repository, selection.start, target.commit) if target else []
    known = [each for tip in (head, *earlier.values()) for each in _since(repository, selection.start, tip)]
    replaying.write(repository, selection.start, selection.picks, [*known, *in_target])
    merged = {"", *(each.sha for each in in_target)}
    picks = [pick for pick in selection.picks if pick.sha not in merged]
    tasks = [pick for pick in picks if pick.original.sha in selection.steps]
    if not tasks:
        raise _nothing_to_send(target)
    tip = picks[-1].sha
    open_ones = {each: old for each, old in earlier.items() if old not in merged and each != base}
    name, old = _name_for(repository, name, tasks[0].subject, tip, open_ones)
    title, text = describe(session, picks, selection.steps)
    file = _saved(project, text)
    with record.transaction():
        record.history.set_fact(_MADE_BEFORE, json.dumps([*(each for each in earlier if each != name), name]))
    if old != tip:
        refs.set_branch(repository, name, tip, old, "pilot pr")
    steps = {sha: step.id for sha, step in selection.steps.items()}
    return PullRequest(
        branch=name,
        status="created" if old is None else "unchanged" if old == tip else "extended",
        base=target.name if target else None,
        start=selection.start,
        commits=tuple(SentCommit(commit=p.sha, subject=p.subject, step=steps.get(p.original.sha)) for p in picks),
        title=title,
        description=text,
        file=file,
        left_out=tuple(map(well_formed, left_out)),
        warnings=tuple(map(well_formed, [*warnings, *_caveats(project, repository, target, selection.start)])),
        next=tuple(_what_next(repository, name, target, selection.start, title, file)),
    )


def _checkout(project: Project) -> tuple[Repository, str]:
    repository, position, move = project.repository, project.git_position(), project.record.history.last_move()
    if repository is None:
        raise PilotError("There is no git repository here, so there are no commits to send.")
    if position.operation:
        raise PilotError(f"Git is in the middle of a {position.operation}. Finish or abort it, then try again.")
    if move and not move.finished:
        raise PilotError(f"A {move.kind} was interrupted. Run it again to finish it, then try again.")
    if position.head is None:
        raise _nothing_to_send(None)
    return repository, position.head


def _nothing_to_send(target: Trunk | None) -> PilotError:
    if target is None:
        return PilotError("There is nothing to send: this checkout holds no committed task that still stands.")
    return PilotError(
        f"There is nothing to send: this checkout holds no committed task that still stands and that {target.name} "
        "lacks. To compare with another branch, use --base."
    )


def _work_out(record: Record, repository: Repository, head: str, selection: Selection) -> tuple[list[str], list[str]]:
    """The branch ends on the files of HEAD. Returns those of Pilot's own that it lacks, and any warning."""
    git, picks, is_own = repository.git, selection.picks, _own_files(record, repository, selection)
    files, wanted = replaying.work_out(git, selection.start, picks, is_own), tree_entries(git, head)
    differing = sorted({path for path, _ in files.items() ^ wanted.items()})
    left_out, astray = list(filter(is_own, differing)), [path for path in differing if not is_own(path)]
    for task in selection.unsettled:
        if not replaying.changed_by(git, task).keys().isdisjoint(astray):
            raise PilotError(
                f"“{task.subject}” was undone, but a hook refused to commit that. "
                "Commit the restored files with git, then try again."
            )
    if not astray or not picks:
        return left_out, []
    replaying.end_on(picks, {path: wanted.get(path) for path in astray})
    paths = one_line(", ".join(astray), 300)
    return left_out, [f"These did not follow from the commits alone, and are taken as HEAD has them: {paths}"]


def _own_files(record: Record, repository: Repository, selection: Selection) -> Callable[[str], bool]:
    """In an adopted project, Pilot's files stay out, unless the base has them or a task was to write them."""
    if record.present_state.description:
        return lambda _: False
    paths = {repository.from_top(name) for name in (SPEC, SETTINGS_FILE, ".pilotignore")}
    paths -= tree_entries(repository.git, selection.start, *paths).keys()
    for step in selection.steps.values():
        verdicts = record.content.state(record.history.step(step.parent_id or step.id).state).work.verdicts
        paths -= {repository.from_top(each.path) for each in verdicts if each.by != "Pilot" and each.path == SPEC}
    folder = repository.from_top(RECORD_FOLDER) + "/"
    return lambda path: path in paths or path.startswith(folder)


def _since(repository: Repository, start: str | None, tip: str) -> list[Commit]:
    return commits(repository.git, f"{start}..{tip}" if start else tip, f"--max-count={_MOST_COMPARED}")


def _earlier_branches(record: Record, repository: Repository) -> dict[str, str]:
    """Those that `pilot pr` has made and that are still there, oldest first."""
    branches = refs.branches(repository)
    return {name: branches[name] for name in json.loads(record.history.fact(_MADE_BEFORE) or "[]") if name in branches}


def _name_for(
    repository: Repository, wanted: str | None, subject: str, tip: str, earlier: dict[str, str]
) -> tuple[str, str | None]:
    """With the commit that it is at now. An earlier branch is used again if it only has to grow."""
    for name, old in reversed(earlier.items()):
        can_grow = repository.is_ancestor(old, tip) and not refs.is_checked_out(repository, name)
        if wanted in (None, name) and (old == tip or can_grow):
            return name, old
    taken = refs.branches(repository)

    def in_the_way(name: str) -> str | None:
        return next((each for each in taken if f"{name}/".startswith(f"{each}/") or each.startswith(f"{name}/")), None)

    if wanted and (other := in_the_way(wanted)):
        raise UsageError(f"The git branch {other} exists, and Pilot rewrites none. Choose another name with --branch.")
    words = re.findall(r"[^\W_]+", re.sub(r"^\S+: ", "", subject).lower())[:_NAME_WORDS]
    stem = wanted or f"pilot{'-' if 'pilot' in taken else '/'}{'-'.join(words)[:50].rstrip('-') or 'work'}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not in_the_way(name)), None


def _saved(project: Project, text: str) -> str:
    """Named after its text, so that a copy which the user has edited is never replaced."""
    path = f"{RECORD_FOLDER}/pr-{digest(text)[:7]}.md"
    if not (project.root / path).exists():
        draft = project.root / f"{path}.part"
        draft.write_bytes(text.encode(errors="replace"))
        draft.replace(project.root / path)
    return path


def _caveats(project: Project, repository: Repository, target: Trunk | None, start: str | None) -> Sequence[str]:
    warnings = []
    if project.record.history.head.next not in (None, "chat_turn"):
        warnings.append("A build is unfinished here. The branch holds only what it has committed.")
    elif reading.uncommitted(repository):
        warnings.append("Your uncommitted changes are not in the branch.")
    if not refs.remotes(repository):
        warnings.append("There is no remote to push it to. Add one with: git remote add origin URL")
    if target and start and (ahead := int(repository.git.line("rev-list", "--count", f"{target.commit}..{start}"))):
        warnings.append(
            f"It rests on {counted(ahead, 'earlier commit')} that {target.name} lacks. "
            "If it is meant for another branch, name that with --base."
        )
    return warnings


def _what_next(
    repository: Repository, name: str, target: Trunk | None, start: str | None, title: str, file: str
) -> list[str]:
    since = target.name if target else start and start[:10]
    commands = [["git", "log", "--stat", f"{since}..{name}" if since else name]]
    if remotes := refs.remotes(repository):
        commands.append(["git", "push", "-u", remotes[0], name])
    if remotes and start:
        base = _as_on_the_server(repository, target, remotes)
        head = f"{refs.owner(repository, remotes[0])}:{name}".lstrip(":") if "upstream" in remotes[1:] else name
        commands.append(["gh", "pr", "create", *base, "--head", head, "--title", title, "--body-file", file])
    return list(map(shlex.join, commands))


def _as_on_the_server(repository: Repository, target: Trunk | None, remotes: Sequence[str]) -> list[str]:
    """Nothing for a base that is no branch."""
    remote, _, rest = target.name.partition("/") if target else ("", "", "")
    if remote in remotes:
        return ["--base", rest]
    return ["--base", target.name] if target and target.name in refs.branches(repository) else []
