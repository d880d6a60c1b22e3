"""Puts questions to the human. An answer is committed the moment that it is given."""

import re
from collections.abc import Callable
from difflib import unified_diff
from functools import partial
from itertools import islice

from pilot.base.errors import Stopped, UsageError
from pilot.context.inbox import Inbox
from pilot.context.intake import Intake
from pilot.context.journal import Journal
from pilot.files.disk import read_file
from pilot.files.file import Change, File
from pilot.files.secrets.redactor import with_variable
from pilot.project.project import Project
from pilot.schema.events import Note, Replied
from pilot.schema.questions import Answer, Question, choose
from pilot.schema.steps import GIT_CHANGE, HAND_EDIT, INTERRUPTED, REWIND, SWITCH
from pilot.store.tables import Effect

_OWNER_ONLY = 0o600
_SECRET_NAME = re.compile(r"The app needs (\w+)\.")
_NOTHING_ASKED = "No question is waiting, so there is nothing to answer. Go on with a plain `pilot resume`."
_NOTICES = (HAND_EDIT, GIT_CHANGE, INTERRUPTED, SWITCH)


def ask(journal: Journal, question: Question, about: str = "", *, routine: bool = False) -> Answer:
    """`about` names what was shown, so that an answer counts for that alone.

    A routine question is skipped for users who asked to hear only when Pilot is stuck.
    """
    effect = journal.begin("question", [question, about])
    if not effect.finished:
        earlier = journal.reusable(effect)
        shown = _posed(journal, effect, question)
        if earlier:
            journal.finish(effect, earlier.result)
        else:
            _settle(journal, effect, partial(journal.session.intake.answer, question), routine=routine)
        answer = Answer.model_validate(effect.result)
        told = Replied(
            question=shown.id, asked=shown.text, detail=shown.detail, text=answer.spoken(shown), by=answer.by
        )
        journal.emit(told.but(edits=_edits(shown.draft or "", answer.text)))
    return Answer.model_validate(effect.result)


def is_wanted_again(journal: Journal, text: str, detail: str, *, yes: str) -> bool:
    """For a tool call that was interrupted."""
    again = choose(text, detail=detail, takes_text=False, no="No: tell the model that it was interrupted", yes=yes)
    return ask(journal, again).choice != "no"


def _edits(draft: str, text: str) -> str:
    if "\n" not in draft.strip():
        return ""
    lines = islice(unified_diff(draft.splitlines(), text.splitlines(), n=0, lineterm=""), 2, None)
    return "\n".join(line for line in lines if not line.startswith("@@")) or "Nothing was changed."


def _settle(journal: Journal, effect: Effect, stored: Callable[[Answer], Answer], *, routine: bool) -> None:
    """Finish a question's effect with the first answer that it gets, from the front end or through the inbox."""
    session, inbox, question = journal.session, journal.session.inbox, Question.model_validate(effect.request)
    while not effect.finished:
        inbox.news.clear()
        inbox.raise_if_stopped()
        was_posted = inbox.has_answer_for(journal.runs)
        given = None if was_posted else session.answer(question, routine=routine)
        with inbox.held():
            posted = inbox.take_answer(effect, journal.runs)
            answer = posted or given
            if answer and answer.choice != "stop":
                journal.finish(effect, stored(answer))
        if was_posted and not posted:
            session.frontend.show(Note(text="The question has changed, so your answer was not used.", warning=True))
        elif posted and not was_posted:
            session.frontend.show(Note(text="This question has been answered elsewhere."))
        if answer and answer.choice == "stop":
            raise Stopped


def ask_secret(journal: Journal, name: str, why: str) -> bool:
    """Have the human put a secret in `.env`. Its value never enters the record."""
    session = journal.session

    def stored(given: Answer) -> Answer:
        store_secret(session.project, name, given.text)
        return Answer(text="(hidden)" if session.app_variables((name,)) else "")

    text = f"The app needs {name}. Enter it for .env, or nothing to skip."
    question = Question(kind="secret", text=text, detail=why)
    effect = journal.begin("question", question)
    if not effect.finished and session.app_variables((name,)):
        journal.finish(effect, stored(Answer()))
    elif not effect.finished:
        _posed(journal, effect, question)
        _settle(journal, effect, stored, routine=False)
    return bool(effect.result["text"])


def post_answer(intake: Intake, typed: str, question_id: str | None) -> Question:
    """Answer the waiting question, whether or not a build is running."""
    project, inbox = intake.project, Inbox(intake.project)
    with inbox.held():
        effect = project.record.history.pending_question()
        if effect is None:
            raise UsageError(_NOTHING_ASKED)
        question = Question.model_validate(effect.request)
        if question_id not in (None, question.id):
            raise UsageError(
                f"That answer is for {question_id}, but the waiting question is {question.id}: {question.text}"
            )
        answer = question.read(typed)
        if question.kind == "secret" and (name := _SECRET_NAME.match(question.text)):
            # The letter comes first, since it may be refused. The build sees it only once the file is written.
            inbox.post_answer(effect, Answer())
            store_secret(project, name[1], answer.text)
        else:
            inbox.post_answer(effect, intake.answer(question, answer))
    return question


def store_secret(project: Project, name: str, value: str) -> None:
    if not value.strip():
        return
    before = read_file(project.root / ".env")
    if before and before.mode == "link":
        raise UsageError(f".env is a symbolic link, so Pilot does not write to it. Add {name} yourself, then resume.")
    after = File(
        with_variable(before.data if before else None, name, value.strip()), before.mode if before else _OWNER_ONLY
    )
    project.worktree.write([Change(".env", before, after)])


def _posed(journal: Journal, effect: Effect, question: Question) -> Question:
    step = journal.step
    shown = question.but(
        id=f"q{step.id}.{effect.position}",
        text=journal.session.redact(question.text),
        detail=journal.session.redact(question.detail),
        draft=question.draft and journal.session.redact(question.draft),
        earlier=question.earlier or _answer_before_rewind(journal, effect, question),
    )
    journal.intend(effect, shown)
    return shown


def _answer_before_rewind(journal: Journal, effect: Effect, question: Question) -> str | None:
    behind = islice(journal.record.history.line(journal.step), 1, None)
    if next((step.name for step in behind if step.name not in _NOTICES), None) != REWIND:
        return None
    earlier = journal.record.effects.finished("question", request_hash=effect.request_hash)
    return Answer.model_validate(earlier[-1].result).spoken(question) if earlier else None
