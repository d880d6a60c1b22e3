"""A task's commit message. A reviewer writes it with its verdict, or else Pilot makes one of what it knows."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import PurePosixPath

from pilot.base.text import counted, one_line
from pilot.checks.stack_detection import is_test_file
from pilot.context.context import Context
from pilot.context.conversation import NoUsableReply
from pilot.engine.steps import Next
from pilot.files.file import Change
from pilot.files.mentions import without_uploads
from pilot.git.conventions import Convention
from pilot.schema.state import CommitMessage, State

from .own_files import KEPT_BY_PILOT
from .prompt_parts import prompt
from .words import title_of

_WIDTH = 72
_LONGEST_SUBJECT = 100
_WRAPPER = re.compile(r"\A(?:```\w*\n(.*)\n```|\"([^\"]*)\")\Z", re.DOTALL)
# Only a person can vouch for these.
_CLAIMS = re.compile(r"(?im)^(?:[\w-]+-by|Pilot-Step):.*\n?")
_ITEM = re.compile(r" *(?:[-*]|\d+\.) ")
_TRAILER = re.compile(r"(?:[\w-]+|BREAKING CHANGE): ")
_COURTESY = re.compile(r"(?i)^(?:(?:ok(?:ay)?|now|also|and|then|please|(?:can|could|would) you)\b[, ]*)+|,? please\W*$")
_TALK = re.compile(
    r"(?i)[?!…]|\. |\b(?:I|me|my|we|our|you|your)\b|^(?:it|this|that|the|there|an?|when|why|what|how|if|yes|no)\b"
)


def with_message(state: State, context: Context, written: str, changes: Sequence[Change]) -> State:
    """Where the model has written none, the user's stands, and so does a model's if no more was asked for since."""
    message, convention = state.work.message, context.git.convention()
    if message.by == "user" and written.split() == message.text.split():
        return state.working(message=message.but(is_stale=False))
    if text := _tidied(written, convention, _kind(state, changes), message.text):
        message = CommitMessage(text=text, by="model")
    elif message.by == "pilot" or (message.by == "model" and state.work.asked):
        message = CommitMessage(text=made_up(state, changes, convention))
    return state.working(message=message.but(is_stale=not text and message.by != "pilot"))


def reword(state: State, context: Context) -> Next:
    """The one call that is made for a message alone: git's commit-msg hook has refused it."""
    message = state.work.message.but(reworded=True)
    asking = prompt("task_reviewer/reword", state, convention=context.git.convention())
    try:
        written = context.converse(asking.without_attachments(), patient=False).until(lambda reply: reply.text)
    except NoUsableReply:
        written = ""
    # The hook knows the convention better than the log does.
    text = _tidied(written, Convention(), "", message.text)
    if text and text != message.text:
        message = message.but(text=text, by="model", refusal="")
    return Next("approve_message", state.working(message=message), message.subject)


def _tidied(written: str, convention: Convention, kind: str, earlier: str) -> str:
    """Empty if it will not do. A sign-off stays only if the `earlier` message had it."""
    text = printable(written if "\n" in written else written.replace("\\n\\n", "\n\n"))
    subject, _, body = _WRAPPER.sub(lambda found: found[1] or found[2] or "", text).strip().partition("\n")
    subject = " ".join(subject.split()).removesuffix(".")
    if not subject or len(subject) > _LONGEST_SUBJECT:
        return ""
    body = _CLAIMS.sub(lambda claim: claim[0] * (claim[0].strip() in earlier.split("\n")), body)
    return _joined(convention.fitted(subject, kind), body)


def printable(text: str) -> str:
    return "".join(each for each in text if each.isprintable() or each in "\n\t").strip()


def _joined(subject: str, body: str) -> str:
    return "\n\n".join([subject, *(_wrapped(each) for each in re.split(r"\n\s*\n", body.strip("\n")) if each.strip())])


def _wrapped(paragraph: str) -> str:
    """Prose and lists are filled. Indented lines and trailers stay as they are."""
    lines = paragraph.strip("\n").split("\n")
    is_trailers = len(lines) > 1 and all(map(_TRAILER.match, lines))
    if is_trailers or lines[0].startswith(("    ", "\t", "```")) or max(map(len, lines)) <= _WIDTH:
        return "\n".join(lines)
    parts = re.split(rf"\n(?={_ITEM.pattern})", "\n".join(lines))
    return "\n".join(
        textwrap.fill(
            " ".join(part.split()),
            _WIDTH,
            subsequent_indent="  " if _ITEM.match(part) else "",
            break_long_words=False,
            break_on_hyphens=False,
        )
        for part in parts
    )


def made_up(state: State, changes: Sequence[Change], convention: Convention) -> str:
    """From the task's title where that reads as a subject, and else from the fix or the files."""
    task, work = state.task, state.work
    is_as_typed = task.title == title_of(task.details)
    is_a_complaint = is_as_typed and task.kind == "fix"
    own = "" if is_a_complaint else _as_order(task.details) if is_as_typed else one_line(task.title, _LONGEST_SUBJECT)
    own = "" if own.endswith("…") or "… " in own else own
    cure = _as_order(work.account.files[0].why) if task.kind == "fix" and work.account.files else ""
    subject = own or cure or _of_files(changes, "Fix" if task.kind == "fix" else "Update")
    requirements = [each.text for each in state.spec.requirements if each.id in task.requirements]
    paragraphs = [
        f"{'Reported' if is_a_complaint else 'Asked for'}: {_quoted(task.details)}" * (is_as_typed and not own),
        work.debugging.hypothesis if work.debugging and task.kind == "fix" else "",
        "\n".join(f"- {one_line(text, 400)}" for text in requirements if text.rstrip(".") != subject),
        *(f"Also asked for: {_quoted(text)}" for text in work.asked if text != task.details),
    ]
    return printable(_joined(convention.fitted(subject, _kind(state, changes)), "\n\n".join(paragraphs)))


def _as_order(words: str) -> str:
    """The words, if they are one short instruction and not talk."""
    line = " ".join(words.split())
    order = _COURTESY.sub("", line)
    order = order.rstrip("." if order == line else ".?")
    if len(order) > _WIDTH or _TALK.search(order):
        return ""
    return order[0].upper() + order[1:] if re.match(r"[a-z]+(?: |$)", order) else order


def _of_files(changes: Sequence[Change], verb: str) -> str:
    own = [each for each in changes if each.path not in KEPT_BY_PILOT] or list(changes)
    main = [each for each in own if not is_test_file(each.path)] or own
    if verb == "Update":
        verb = "Add" if not any(c.before for c in main) else "Remove" if not any(c.after for c in main) else verb
    names = [PurePosixPath(each.path).name for each in main]
    listed = " and ".join(names) if len(names) < 3 else f"{names[0]} and {counted(len(names) - 1, 'other file')}"
    return f"{verb} {listed if 0 < len(listed) < 55 else counted(len(names), 'file')}"


def _kind(state: State, changes: Sequence[Change]) -> str:
    """Its type in Conventional Commits."""
    paths = [each.path for each in changes if each.path not in KEPT_BY_PILOT]
    if paths and all(map(is_test_file, paths)):
        return "test"
    if paths and all(path.endswith((".md", ".rst")) for path in paths):
        return "docs"
    return "fix" if state.task.kind == "fix" or re.match(r"(?i)(?:fix|mend)\b", state.task.title) else "feat"


def _quoted(words: str) -> str:
    return one_line(without_uploads(words), 400)
