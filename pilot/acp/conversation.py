"""One session with an editor: what each prompt means, given the mode and where the project stands."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event as Signal
from typing import Any

from pilot.acp import questions
from pilot.acp.attachments import Block, message_of
from pilot.acp.editor import Editor
from pilot.acp.frontend import EditorFrontend
from pilot.acp.history import replay
from pilot.acp.markdown import bullets, paragraphs, plain
from pilot.acp.menus import COMMANDS, commands_update
from pilot.acp.screens import status_screen
from pilot.acp.standing import Standing, standing_of
from pilot.acp.transcript import Outcome
from pilot.api import Pilot
from pilot.base.errors import PilotError, Stopped, UsageError, Waiting
from pilot.engine.user import User
from pilot.project.config import load_settings
from pilot.project.folders import holds_code
from pilot.project.project import reading
from pilot.schema.questions import Question
from pilot.store.tables import Move
from pilot.timeline.views.status import status_of

_COMMAND = re.compile(r"/([a-z]+)(?:\s+(.*))?", re.DOTALL)
_GO_ON = re.compile(r"(please )?(continue|go on|resume|carry on|keep going)(,? please)?[.!]*", re.IGNORECASE)


class Conversation:
    def __init__(self, root: Path, editor: Editor, flags: dict[str, Any]) -> None:
        self.mode = "build"
        self._root = root
        self._editor = editor
        self._frontend = EditorFrontend(editor, root)
        self._say = self._frontend.transcript.say
        self._pilot = Pilot(root, User(self._frontend), flags)

    @contextmanager
    def turn(self, cancelled: Signal) -> Iterator[None]:
        self._frontend.cancelled = self._pilot.stopping = cancelled
        self._pilot.is_resumable = False
        outcome: Outcome = "failed"
        try:
            yield
            outcome = "completed"
        except Waiting:
            outcome = "completed"
        except Stopped:
            self._say("Stopped. Your next message goes on." if self._pilot.is_resumable else "Stopped.")
        except PilotError as error:
            if self._pilot.is_resumable:
                error.add_note("Here, /resume goes on.")
            raise
        finally:
            self._frontend.transcript.end_turn(outcome)

    def greet(self) -> None:
        self._editor.send(commands_update())
        self.remind()

    def load(self, first_job: int) -> None:
        standing = standing_of(self._root)
        if standing.job:
            replay(self._root, first_job, self._frontend.transcript)
            self.mode = "chat" if standing.job.rules.converses and standing.is_unfinished else self.mode
        self._frontend.on_show = None
        self.greet()

    def remind(self) -> None:
        """Shows the plan, and the question that the next prompt would answer."""
        standing = standing_of(self._root)
        transcript = self._frontend.transcript
        if standing.state and (standing.is_unfinished or transcript.has_plan):
            transcript.show_plan(standing.state)
        question = standing.question
        if not question or not self._is_for_job(standing):
            self._frontend.on_show = None
        elif question.id != self._frontend.on_show and not questions.is_chat_prompt(question):
            self._frontend.on_show = question.id
            self._say(questions.in_words(question))

    def take(self, blocks: Sequence[Block]) -> None:
        text, left_out = message_of(blocks, self._root)
        self._say(bullets(left_out))
        command = _COMMAND.fullmatch(text.strip())
        if command and command[1] in COMMANDS:
            self._command(command[1], command[2] or "")
        elif not text.strip() or (command and not command[2] and self.mode != "chat"):
            listed = bullets(f"`/{name}` {description}" for name, (description, _) in COMMANDS.items())
            self._say(paragraphs("Say what you want, or use one of these commands:", listed))
        else:
            self._message(text)
        self.remind()

    def _is_for_job(self, standing: Standing) -> bool:
        """Whether a prompt goes to the unfinished job. In the modes Chat and Ask, a build is left waiting."""
        return bool(standing.job and standing.is_unfinished and self.mode in ("build", standing.job.kind))

    def _message(self, text: str) -> None:
        standing = self._without_chat() if self.mode == "build" else standing_of(self._root)
        question, words = standing.question, text.strip()
        is_between_turns = question and questions.is_chat_prompt(question)
        is_nudge = _GO_ON.fullmatch(words) or (standing.job and words == standing.job.text)
        if question and question.id == self._frontend.on_show and not (is_nudge or is_between_turns):
            self._answer(question, text)
        elif self.mode == "build" and not standing.is_unfinished and _GO_ON.fullmatch(words):
            self._command("resume", "")
        elif not self._is_for_job(standing):
            self._start(self.mode, words)
        elif is_between_turns:
            self._post(words, None)
        elif question and not is_nudge:
            self._say("Your message was not used, since you have yet to see the question that is waiting.")
        elif is_nudge:
            self._pilot.resume()
        elif standing.job and standing.job.rules.read_only:
            self._start(self.mode, words)
        else:
            self._tell(words)

    def _without_chat(self) -> Standing:
        """Ends a chat that waits for its next message, which brings back any build that it interrupted."""
        question = standing_of(self._root).question
        if question and questions.is_chat_prompt(question):
            self._frontend.is_answered_here = True
            self._pilot.resume("")
        return standing_of(self._root)

    def _start(self, mode: str, words: str) -> None:
        is_on_record = standing_of(self._root).job is not None
        is_empty = not is_on_record and not holds_code(self._root)
        if mode == "chat":
            self._pilot.chat(words)
        elif mode == "ask" and is_empty:
            self._say("There is no code here to ask about. In the mode Build, describe the app that you want.")
        elif mode == "ask":
            self._pilot.ask(words)
        elif is_empty:
            self._pilot.new(words)
        else:
            if not is_on_record:
                self._pilot.init()
            self._pilot.change(words)

    def _tell(self, words: str) -> None:
        self._pilot.say(words)
        if self._pilot.is_running:
            self._say("This build is running in another Pilot. Its next agent to work will hear your message.")
        else:
            self._pilot.resume()

    def _answer(self, question: Question, text: str) -> None:
        if question.kind == "secret":
            self._say("Pilot takes no secret from the chat, so your message was neither used nor stored.")
            self._pilot.resume()
            return
        try:
            typed = questions.answer_in(text, question)
        except UsageError as error:
            self._say(plain(str(error)))
        else:
            self._post(typed, question.id)

    def _post(self, typed: str, question_id: str | None) -> None:
        try:
            self._pilot.answer(typed, question_id)
            self._frontend.is_answered_here = True
        except UsageError:
            self._say("That question was answered elsewhere first, so your message was not used.")
        if self._pilot.is_running:
            self._say("This build is running in another Pilot, and goes on there.")
        else:
            self._pilot.resume()

    def _command(self, name: str, words: str) -> None:
        standing = standing_of(self._root)
        question = standing.question
        match name:
            case "change" | "ask" if not words:
                self._say(f"`/{name}` needs {COMMANDS[name][1]} after it.")
            case "change" | "ask":
                self._start("ask" if name == "ask" else "build", words)
            case "fix" if words:
                self._say("`/fix` takes no words: it mends failing tests. To describe a bug, use `/change`.")
            case "fix":
                self._pilot.fix([], [], commits=False)
            case "test":
                self._pilot.test(words)
            case _ if standing.job is None:
                self._say("Pilot has done nothing in this folder yet. Say what you want.")
            case "resume":
                self._pilot.resume()
            case "status":
                with reading(self._root) as project:
                    self._say(status_screen(status_of(project, load_settings(self._root, self._pilot.flags))))
            case "undo":
                self._report(self._pilot.undo())
            case "rewind":
                self._report(self._pilot.rewind(words or None))
            case "skip" if question and question.kind in ("text", "secret"):
                self._post(question.draft or "", question.id)
            case "skip" if question and any(each.id == "skip" for each in question.options):
                self._answer(question, "skip")
            case _:
                self._say("No question that can be skipped is waiting.")

    def _report(self, made: Move | None) -> None:
        if made is None:
            self._say("Nothing was changed.")
            return
        stays = f" Where you were stays as “{made.from_branch}”." * (made.from_branch != made.to_branch)
        way_on = " `/resume` goes on from here." * self._pilot.is_resumable
        self._say(plain(f"Now on Pilot's line of history “{made.to_branch}”.{stays}{way_on}"))
