"""One run of Pilot: a project, its settings, the human, and the services that steps use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pilot.base.data import digest
from pilot.base.errors import UsageError, Waiting
from pilot.base.paths import cache_folder
from pilot.checks.lint.runner import Linted
from pilot.codemap.index import CodeMap
from pilot.context.inbox import Inbox
from pilot.context.intake import Intake
from pilot.context.redaction import Redactor, secrets_of
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.disk import read_file
from pilot.files.secret_places import secret_files
from pilot.files.secrets.redactor import variables
from pilot.llm.model import Model
from pilot.llm.providers.registry import open_model
from pilot.mcp.servers import Servers
from pilot.project.config import project_servers, remember_model
from pilot.project.project import Project
from pilot.schema.checks import Result
from pilot.schema.events import Note
from pilot.schema.frontend import Frontend
from pilot.schema.pages import Seen
from pilot.schema.questions import Answer, Question
from pilot.schema.settings import Settings
from pilot.shell.runner import Shell
from pilot.shell.sandbox.grants import load_grants
from pilot.shell.sandbox.sandbox import Sandbox


def _no_model(_: Settings) -> str:
    raise UsageError("No model is chosen. Pass --model.")


@dataclass
class Session:
    project: Project
    settings: Settings
    frontend: Frontend
    assume_yes: bool = False
    waits: bool = False
    """Whether a question that the front end cannot answer waits for the inbox, and does not end the run."""
    choose_model: Callable[[Settings], str] = _no_model
    """Called when a step first needs a model and the settings name none."""
    flags: Mapping[str, object] = field(default_factory=dict)
    """The settings that the user typed for this run; None where one was not."""
    folder: Path | None = None
    """Where the user stands."""
    warned: set[str] = field(default_factory=set)
    """What is said only once in a run."""
    allowed: set[str] = field(default_factory=set)
    """Commands approved for this run only."""
    results: dict[str, dict[tuple[str, ...], Result]] = field(default_factory=dict)
    """Of this run's checks, by what they ran on and the tests that they were narrowed to."""
    linted: dict[str, Linted] = field(default_factory=dict)
    """By what they ran on."""
    sweeps: dict[str, Seen] = field(default_factory=dict)
    """Likewise."""
    _models: dict[str, Model] = field(default_factory=dict)
    _redactor: tuple[object, Redactor] | None = None

    def model(self, agent: str) -> Model:
        name = self.settings.model_for(agent) or self._default_model()
        if name not in self._models:
            self._models[name] = open_model(name, self.settings)
        return self._models[name]

    def _default_model(self) -> str:
        if self.settings.model is None:
            self.settings = self.settings.model_copy(update={"model": self.choose_model(self.settings)})
        return str(self.settings.model)

    def switch_model(self, name: str) -> None:
        """For every agent, from now on. An address that was given for one provider does not follow to another."""
        same_provider = name.partition(":")[0] == self._default_model().partition(":")[0]
        endpoint: dict[str, object] = {} if same_provider else {"base_url": None, "key_variable": None, "headers": {}}
        settings = self.settings.model_copy(update={"model": name, "models": {}, **endpoint})
        self._models = {name: open_model(name, settings)}
        self.settings = settings
        remember_model(self.project.root, settings)

    @cached_property
    def shell(self) -> Shell:
        root = self.project.root
        sandbox = Sandbox.choose(root, self.settings, load_grants(root))
        shell = Shell(root, sandbox)
        shell.cancelled = self.inbox.stop
        record = self.project.record
        if not record.history.is_empty and record.present_state.description:
            # An app that Pilot builds must work with what it declares.
            shell.activated = None
        shell.listener = self._show_output if self.frontend.present else None
        return shell

    def _show_output(self, lines: str) -> None:
        """Any thread may call it, so it makes do with the redactor that there is."""
        if self._redactor and (latest := lines.strip().splitlines()[-1:]):
            self.frontend.streaming(self._redactor[1].secrets.redact(latest[0]), "output")

    @cached_property
    def copies(self) -> Copies:
        copies = Copies(self.shell)
        self.frontend.show(Note(text=copies.describe(), warning=self.shell.sandbox.kind != "bubblewrap"))
        return copies

    def source(self, tree: str) -> Source:
        content, worktree = self.project.record.content, self.project.worktree
        scan = worktree.last_scan
        return Source(
            content.tree(tree), content.file, [*scan.left_out, *scan.unstored, *scan.secret], worktree.inherited_rules
        )

    @cached_property
    def code_map(self) -> CodeMap:
        return CodeMap(cache_folder() / "code-maps" / f"{digest(str(self.project.root))}.db")

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.project)

    @cached_property
    def mcp_servers(self) -> Servers:
        return Servers(self.project.root, self.settings, project_servers(self.project.root), self.inbox.stop)

    @property
    def redactor(self) -> Redactor:
        root, scan = self.project.root, self.project.worktree.last_scan
        paths = secret_files(root, scan)
        stamps = [(path, (root / path).stat().st_ctime_ns) for path in paths if (root / path).is_file()]
        if self._redactor is None or self._redactor[0] != stamps:
            self._redactor = stamps, Redactor(secrets_of(root, scan, self.settings))
        return self._redactor[1]

    def redact(self, text: str) -> str:
        return self.redactor.text(text)

    @property
    def intake(self) -> Intake:
        return Intake(self.project, self.redactor, self.folder)

    def app_variables(self, names: tuple[str, ...]) -> dict[str, str]:
        """The values in `.env` that the app is declared to need."""
        file = read_file(self.project.root / ".env")
        values = variables(file.data) if file and file.mode != "link" else {}
        return {name: values[name] for name in names if name in values}

    def allows(self, command: str) -> bool:
        return command in self.allowed or command in load_grants(self.project.root).commands

    def answer(self, question: Question, *, routine: bool) -> Answer | None:
        """None when something has arrived in the inbox meanwhile."""
        if not question.stuck and (self.assume_yes or (routine and self.settings.review == "stuck")):
            return question.recommendation()
        answer = self.frontend.ask(question, unattended=self.assume_yes, withdrawn=self.inbox.news)
        if answer is None and not self.inbox.news.wait(None if self.waits else 0):
            raise Waiting(question.text, is_stuck=question.stuck)
        return answer
