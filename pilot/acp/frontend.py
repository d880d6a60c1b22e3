"""What the engine sees of the editor."""

from functools import partial
from pathlib import Path
from threading import Event as Signal

from acp import schema

from pilot.acp import questions
from pilot.acp.editor import Editor
from pilot.acp.markdown import paragraphs, plain
from pilot.acp.standing import standing_of, uncommitted_work
from pilot.acp.transcript import Transcript, content_of, title_of
from pilot.base.errors import Stopped, UsageError
from pilot.schema.events import Event, Replied, StepStarted
from pilot.schema.frontend import Part
from pilot.schema.questions import Answer, Question

_NO_KEY_IN_CHAT = (
    "A key must not go through the editor's chat. Set ANTHROPIC_API_KEY or OPENAI_API_KEY in the `env` of the editor's "
    "entry for Pilot, or enter it once at `pilot chat` in a terminal."
)


class EditorFrontend:
    present = True

    def __init__(self, editor: Editor, root: Path) -> None:
        self._editor = editor
        self._root = root
        self._place: tuple[int | None, int] | None = None
        self.transcript = Transcript(editor, root)
        self.cancelled = Signal()
        self.on_show: str | None = None
        """The id of the question that the user has been shown, and that a prompt may therefore answer."""
        self.is_answered_here = False

    def show(self, event: Event) -> None:
        self.transcript.show(event, partial(uncommitted_work, self._root))
        if isinstance(event, StepStarted) and self._place != (event.task, event.tasks):
            self._place = event.task, event.tasks
            if state := standing_of(self._root).state:
                self.transcript.show_plan(state)
        elif isinstance(event, Replied):
            if event.text and not self.is_answered_here:
                self.transcript.say(plain(f"{event.asked} → {event.text}"))
            self.is_answered_here = False

    def streaming(self, text: str, part: Part = "reply") -> None:
        if part != "output":
            self.transcript.stream(text, part)

    def busy(self, activity: str, done: int = 0, total: int | None = None) -> None:
        self.transcript.show_activity(f"{activity}: {100 * done // total}%" if total else activity)

    def ask(self, question: Question, *, unattended: bool = False, withdrawn: Signal | None = None) -> Answer | None:
        self.transcript.settle("completed")
        self.on_show, self.is_answered_here = question.id, False
        # A question without an id is not on record, so no later prompt could answer it.
        if not question.id and question.kind == "secret":
            raise UsageError(_NO_KEY_IN_CHAT)
        if questions.is_chat_prompt(question):
            return None
        if not questions.has_buttons(question):
            self.transcript.say(questions.in_words(question))
            return None
        withdrawn = withdrawn or Signal()
        if choice := self._picked(question, withdrawn):
            self.is_answered_here = True
            return Answer(choices=(choice,), by="default" if self._needs_a_person(question, choice) else "human")
        if self.cancelled.is_set() or not question.id:
            raise Stopped
        if not withdrawn.is_set():
            self.transcript.say(questions.how_to_answer(question))
        return None

    def _picked(self, question: Question, withdrawn: Signal) -> str | None:
        title, about = question.text.partition("\n")[0], questions.about(question)
        if title_of(title) != title:
            about = paragraphs(plain(title), about)
        elif "\n" not in question.detail:
            # Some clients show the title alone.
            title = f"{title} {question.detail}"
        # Of any other kind, a client may take it for a read or an edit, and approve it as such.
        call_id = self.transcript.add_call(title, "other", "pending", about)
        call = schema.ToolCallUpdate(tool_call_id=call_id, title=title_of(title), kind="other")
        call.content = [content_of(about)] if about else None
        buttons = questions.buttons(question)
        picked = self._editor.choose(call, buttons, lambda: self.cancelled.is_set() or withdrawn.is_set())
        offered = {each.option_id for each in buttons} - {questions.IN_CHAT}
        choice = picked if picked in offered and not self.cancelled.is_set() else None
        outcome = f"→ {question.label(choice)}" if choice else "Not answered with a button."
        self.transcript.update_call(call_id, "completed", paragraphs(about, plain(outcome)))
        return choice

    def _needs_a_person(self, question: Question, choice: str) -> bool:
        """A person's approval overrules the Task Reviewer. A button's must not, so Pilot then asks for a waiver."""
        state = standing_of(self._root).state if choice == question.recommended else None
        return bool(state and state.work.is_undone)
