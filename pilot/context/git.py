"""Commits Pilot's work, and none of the user's."""

from collections.abc import Sequence
from itertools import islice

from pilot.base.errors import Refused
from pilot.base.text import clipped, well_formed
from pilot.context.files import Files
from pilot.context.git_history import GitHistory
from pilot.context.journal import Journal
from pilot.context.questions import ask
from pilot.files.edits.formats import refuse_unparsable
from pilot.files.file import Change, File
from pilot.git.conventions import Convention, convention_of
from pilot.git.own_changes import on_head
from pilot.git.repository import HookFailed, Repository
from pilot.git.rewrites import taken_back, taken_over
from pilot.project.project import DETACHED, checkout_at, checkout_in_words
from pilot.schema.events import Committed, Note
from pilot.schema.questions import choose
from pilot.schema.state import State
from pilot.schema.steps import GIT_CHANGE, HAND_EDIT, INTERRUPTED

_HOOK_CHARACTERS = 3000
_ON_NO_BRANCH = "Git's HEAD is detached, so Pilot's commits are on no branch. To keep them: git switch -c NAME"


class Rewritten(Exception):
    """The pre-commit hook changed the work. That is now a part of the task, and nothing is committed yet."""


class MessageRefused(Exception):
    """The commit-msg hook has refused the message, in these words. The work itself is not at fault."""


class Git:
    def __init__(self, journal: Journal, files: Files) -> None:
        self._journal = journal
        self._project = journal.session.project
        self._files = files
        self.exists = self._project.repository is not None
        self.commit_made: str | None = None
        self.entangled: list[str] = []
        self.history = GitHistory(journal, files)
        self._convention: Convention | None = None

    def convention(self) -> Convention:
        def look() -> object:
            repository = self._project.repository
            found = convention_of(repository) if repository else Convention()
            return self._journal.session.redactor.data(found.model_dump(mode="json"))

        if self._convention is None:
            self._convention = Convention.model_validate(self._journal.once("read", "convention", look, object))
        return self._convention

    def guard(self, state: State) -> State:
        """Ask before going on in the middle of a merge, or on another branch than the job began on."""
        step, job = self._journal.step, state.job
        checkout = checkout_at(step)
        if step.git_operation:
            text = f"Git is in the middle of a {step.git_operation}. Pilot writes nothing until you say so."
        elif job.git_branch not in (None, checkout):
            now = step.git_branch or "no branch"
            text = f"This work began on {checkout_in_words(job.git_branch)}, and now {now} is out."
        elif job.git_branch == DETACHED and (left := self._commit_left()):
            text = f"This work was on a detached HEAD at {left[:7]}, and now {str(step.git_head)[:7]} is out."
        elif job.git_branch is None and checkout == DETACHED:
            if job.commits:
                self._journal.emit(Note(text=_ON_NO_BRANCH, warning=True))
            return state.but(job=job.but(git_branch=DETACHED))
        else:
            return state
        question = choose(text, takes_text=False, stop="Stop, so that I can put that right", here="Go on here")
        ask(self._journal, question)
        return state.but(job=job.but(git_branch=checkout))

    def _commit_left(self) -> str | None:
        """The commit at which the last step worked, if HEAD does not descend from it."""
        step, repository = self._journal.step, self._project.repository
        behind = islice(self._journal.record.history.line(step), 1, None)
        last = next((each.git_head for each in behind if each.name not in (GIT_CHANGE, HAND_EDIT, INTERRUPTED)), None)
        if repository is None or last == step.git_head:
            return None
        return None if repository.is_ancestor(last, step.git_head) else last

    def commit(
        self, message: str, changes: Sequence[Change], *, whole: Sequence[str] = (), hook_may_rewrite: bool = True
    ) -> str | None:
        """The files in `whole` may be committed with the user's work in them, without asking.

        Raises Refused when a secret, a broken file or a hook stands in the way; or Rewritten, or MessageRefused.
        """
        repository = self._project.repository
        if repository is None:
            return None
        journal = self._journal
        leaks = journal.once("read", "leaks", lambda: self._leaks(changes), list[str])
        if leaks:
            raise Refused("The commit is blocked, because it would add a secret:\n" + "\n".join(leaks))
        refuse_unparsable(changes)  # A command, or a dropped hunk, can break what every edit left whole.
        entangled = journal.once("read", "entangled", lambda: on_head(repository, changes)[1], list[str])
        if set(entangled) - set(whole) and not self._may_include(entangled):
            # A part of a task might not even run.
            text = f"Left uncommitted, since your own uncommitted work is in the same lines: {', '.join(entangled)}"
            journal.emit(Note(text=text, warning=True))
            self.entangled = entangled
            return None
        effect = journal.begin("commit", message)
        if not effect.finished:
            journal.require_own_consent()
            made = repository.find_step_commit(journal.step.id, journal.step.git_head) if effect.id else None
            if made:
                repository.settle(made)
                journal.finish(effect, {"commit": made})
            else:
                journal.require_same_checkout(own_commit_counts=True)
                files = on_head(repository, changes)[0] | {path: self._files.read(path) for path in entangled}
                # A rewind takes exactly these changes out of git again.
                made_whole = [path for path in entangled if path in whole]
                own = [change for change in changes if change.path in files and change.path not in made_whole]
                own += [
                    Change(path, repository.file_at(journal.step.git_head, path), files[path]) for path in made_whole
                ]
                journal.intend(effect, self._files.stored(own))
                with journal.performing(effect):
                    journal.finish(effect, self._commit(repository, files, message, hook_may_rewrite))
        if "refused" in effect.result:
            raise Refused(effect.result["refused"])
        if "message_refused" in effect.result:
            raise MessageRefused(effect.result["message_refused"])
        if "rewritten" in effect.result:
            raise Rewritten(f"Git's pre-commit hook changed {effect.result['rewritten']}, so the checks run again.")
        self.commit_made = str(effect.result["commit"] or "") or None
        if self.commit_made:
            journal.emit(Committed(commit=self.commit_made, subject=message.partition("\n")[0]))
            if checkout_at(journal.step) == DETACHED:
                journal.emit(Note(text=_ON_NO_BRANCH, warning=True))
        is_in_git_already = bool(effect.request) and not entangled
        return self.commit_made or (journal.step.git_head if is_in_git_already else None)

    def _leaks(self, changes: Sequence[Change]) -> list[str]:
        secrets = self._journal.session.redactor.secrets
        return [leak for change in changes for leak in secrets.leaks(change)]

    def _may_include(self, paths: Sequence[str]) -> bool:
        question = choose(
            "Pilot's changes to these files build on work of yours that is not committed.",
            detail="\n".join(paths),
            takes_text=False,
            leave="Leave this task uncommitted",
            include="Commit them whole, with my work",
        )
        return ask(self._journal, question, routine=True).choice == "include"

    def _commit(
        self, repository: Repository, files: dict[str, File | None], message: str, hook_may_rewrite: bool
    ) -> dict[str, str | None]:
        journal, session, read = self._journal, self._journal.session, self._files.read
        taken: list[Change] = []

        def gives_way(rewrites: Sequence[Change]) -> bool:
            taken.extend(taken_over(repository, rewrites, read))
            return hook_may_rewrite and bool(taken)

        # To sign the commit, git may ask for a passphrase.
        session.frontend.busy("")
        try:
            made = repository.commit(files, message, journal.step.id, session.shell, gives_way)
        except HookFailed as failure:
            if failure.hook == "commit-msg":
                said = clipped(session.redact(failure.output).strip(), _HOOK_CHARACTERS)
                return {"message_refused": said or "It gave no reason."}
            return {"refused": session.redact(f"{failure}\n{failure.output}")}
        for warning in repository.warnings:
            journal.emit(Note(text=warning, warning=True))
        paths = well_formed(", ".join(change.path for change in taken))
        if taken and not made:
            # After a kill here the hook runs again, and stages the same.
            self._project.worktree.finish_writing(taken)
            with journal.record.transaction():
                tree = journal.record.content.put_changed(self._files.tree, {each.path: each.after for each in taken})
            journal.trees = journal.trees.but(disk=tree)
            return {"rewritten": paths}
        if taken:
            self._project.worktree.finish_writing(taken_back(repository, read))
            text = f"Git's pre-commit hook keeps changing {paths}. The commit holds what was checked."
            journal.emit(Note(text=text, warning=True))
        return {"commit": made}
