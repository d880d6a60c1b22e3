"""The human reads a commit's message, and may rewrite it."""

from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.questions import Question, choose
from pilot.schema.state import State

from ..commit_message import printable

EDIT = "Edit the commit message"
_STALE = "(The change has been edited since this message was written.)"


def shown(state: State) -> str:
    message = state.work.message
    return f"{message.text}\n\n{_STALE}" if message.is_stale else message.text


def edited(state: State, context: Context) -> State:
    """The user's words are taken as they are. With none, the message stays."""
    message = state.work.message
    # The line end has a terminal open the editor, so that a body can be added.
    question = Question(kind="text", text="Edit the commit message.", draft=f"{message.text}\n")
    subject, _, body = printable(context.ask(question).text).partition("\n")
    text = "\n\n".join(filter(None, [subject.strip(), body.strip("\n")]))
    if text in ("", message.text):
        return state
    return state.working(message=message.but(text=text, by="user", is_stale=False, refusal=""))


def outgrown(state: State) -> State:
    """After the user has changed the work at its review, which no model reads again."""
    return state.working(message=state.work.message.but(is_stale=True))


def approve_message(state: State, context: Context) -> Next:
    """After git's commit-msg hook has refused one."""
    message = state.work.message
    if message.refusal:
        question = choose(
            "Git's commit-msg hook refuses this message.",
            detail=f"{message.text}\n\n{message.refusal}",
            takes_text=False,
            message=EDIT,
            retry="Try it again",
            keep="Keep the work, uncommitted",
            stop="Stop for now",
        ).but(stuck=True)
    else:
        text = "Commit it with this message instead?"
        question = choose(text, detail=message.text, takes_text=False, approve="Yes", message=EDIT, stop="Stop for now")
    choice = context.ask(question, routine=True).choice
    if choice == "keep":
        return Next("commit", state.working(stays_uncommitted=True), "kept, uncommitted")
    state = edited(state, context) if choice == "message" else state
    return Next("commit", state, state.work.message.subject)
