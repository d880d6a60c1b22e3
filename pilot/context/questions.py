"""Puts questions to the human. An answer is committed the moment that it is given."""

from itertools import islice

from sqlalchemy import select

from pilot.base.data import digest, to_json
from pilot.base.errors import UsageError
from pilot.context.journal import Journal
from pilot.files.disk import read_file
from pilot.files.file import Change, File
from pilot.files.secrets.redactor import with_variable
from pilot.schema.events import Replied
from pilot.schema.questions import Answer, Question
from pilot.store.tables import Effect

_OWNER_ONLY = 0o600
_NOTICES = ("hand_edit", "git_change", "interrupted", "switch")


def ask(journal: Journal, question: Question, about: str = "", *, routine: bool = False) -> Answer:
    """`about` names what was shown, so that an answer counts for that alone.

    A routine question is skipped for users who asked to hear only when Pilot is stuck.
    """
    effect = journal.begin("question", [question, about])
    if not effect.finished:
        earlier = journal.reusable(effect)
        shown = _posed(journal, effect, question)
        if earlier:
            answer = Answer.model_validate(earlier.result)
        else:
            answer = journal.session.answer(shown, answer_key(effect), routine=routine)
        journal.finish(effect, answer.but(text=journal.session.redact(answer.text)))
        answer = Answer.model_validate(effect.result)
        journal.emit(Replied(question=shown.id, asked=shown.text, text=answer.spoken(shown), by=answer.by))
    return Answer.model_validate(effect.result)


def answer_key(effect: Effect) -> str:
    """What an answer on the command line is for. It is read against the stored question, which may be forged."""
    return digest(to_json([effect.request_hash, *(effect.request.get(part) for part in ("text", "options", "detail"))]))


def ask_secret(journal: Journal, name: str, why: str) -> bool:
    """Have the human put a secret in `.env`. Its value never enters the record."""
    question = Question(kind="secret", text=f"The app needs {name}. Enter it for .env, or nothing to skip.", detail=why)
    effect = journal.begin("question", question)
    if not effect.finished:
        session = journal.session
        if not session.app_variables((name,)):
            shown = _posed(journal, effect, question)
            if value := session.answer(shown, answer_key(effect), routine=False).text.strip():
                _write_secret(journal, name, value)
        journal.finish(effect, Answer(text="(hidden)" if session.app_variables((name,)) else ""))
    return bool(effect.result["text"])


def _write_secret(journal: Journal, name: str, value: str) -> None:
    project = journal.session.project
    before = read_file(project.root / ".env")
    if before and before.mode == "link":
        raise UsageError(f".env is a symbolic link, so Pilot does not write to it. Add {name} yourself, then resume.")
    after = File(with_variable(before.data if before else None, name, value), before.mode if before else _OWNER_ONLY)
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
    if next((step.name for step in behind if step.name not in _NOTICES), None) != "rewind":
        return None
    same = select(Effect).where(Effect.request_hash == effect.request_hash, Effect.finished)
    earlier = journal.record.session.scalars(same.order_by(Effect.id.desc())).first()
    return Answer.model_validate(earlier.result).spoken(question) if earlier else None
