"""One run of Pilot: a project, its settings, the human, and the services that steps use."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from pilot.base.data import digest
from pilot.base.errors import UsageError
from pilot.base.paths import cache_folder
from pilot.base.text import well_formed
from pilot.codemap.index import CodeMap
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.disk import read_file
from pilot.files.secrets.files import secret_values
from pilot.files.secrets.redactor import Secrets, variables
from pilot.llm.model import Model
from pilot.llm.providers.registry import known_keys, open_model
from pilot.project.config import remember_model
from pilot.project.project import Project
from pilot.schema.checks import Result
from pilot.schema.events import Note
from pilot.schema.frontend import Frontend
from pilot.schema.questions import Answer, Question, Waiting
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
    choose_model: Callable[[Settings], str] = _no_model
    """Called when a step first needs a model and the settings name none."""
    announces_sandbox: bool = True
    prepared: dict[str, Answer] = field(default_factory=dict)
    """Answers given on the command line, by the hash of the question that each is meant for."""
    allowed: set[str] = field(default_factory=set)
    """Commands approved for this run only."""
    passes: dict[str, Result] = field(default_factory=dict)
    """Checks that have passed in this run, by what they ran on."""
    _models: dict[str, Model] = field(default_factory=dict)
    _secrets: tuple[object, Secrets] | None = None

    def model(self, agent: str) -> Model:
        by_agent: dict[str, str] = {str(key): name for key, name in self.settings.models.items()}
        name = by_agent.get(agent.lower().replace(" ", "_")) or self._default_model()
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
        if self.announces_sandbox:
            self.frontend.show(Note(text=sandbox.describe(), warning=sandbox.kind != "bubblewrap"))
        return Shell(root, sandbox)

    @cached_property
    def copies(self) -> Copies:
        return Copies(self.shell)

    def source(self, tree: str) -> Source:
        content, worktree = self.project.record.content, self.project.worktree
        scan = worktree.last_scan
        return Source(content.tree(tree), content.file, [*scan.left_out, *scan.secret], worktree.inherited_rules)

    @cached_property
    def code_map(self) -> CodeMap:
        return CodeMap(cache_folder() / "code-maps" / f"{digest(str(self.project.root))}.db")

    @property
    def secrets(self) -> Secrets:
        root = self.project.root
        paths = sorted({".env", *self.project.worktree.last_scan.secret})
        stamps = [(path, (root / path).stat().st_ctime_ns) for path in paths if (root / path).is_file()]
        if self._secrets is None or self._secrets[0] != stamps:
            granted = "".join(f"{name}={os.environ.get(name, '')}\n" for name in load_grants(root).variables)
            known = [*known_keys(self.settings), *(value for _, value in secret_values(".env", os.fsencode(granted)))]
            self._secrets = stamps, Secrets.gather(root, [path for path, _ in stamps], known)
        return self._secrets[1]

    def redact(self, text: str) -> str:
        return self.secrets.redact(well_formed(text))

    def app_variables(self, names: tuple[str, ...]) -> dict[str, str]:
        """The values in `.env` that the app is declared to need."""
        file = read_file(self.project.root / ".env")
        values = variables(file.data) if file and file.mode != "link" else {}
        return {name: values[name] for name in names if name in values}

    def answer(self, question: Question, request_hash: str, *, routine: bool) -> Answer:
        if request_hash in self.prepared:
            answer = self.prepared.pop(request_hash)
        elif not question.stuck and (self.assume_yes or (routine and self.settings.review == "stuck")):
            answer = question.recommendation()
        else:
            if self.prepared:
                self.prepared.clear()
                self.frontend.show(Note(text="The question has changed, so your answer was not used.", warning=True))
            given = self.frontend.ask(question, unattended=self.assume_yes)
            if given is None:
                raise Waiting(question)
            answer = given
        if answer.choice == "stop":
            raise Waiting(question, by_choice=True)
        return answer
