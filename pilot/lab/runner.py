"""Runs experiments. Models and their addresses come from the user's settings alone, never from a record."""

import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from pilot.base.errors import PilotError, Stopped, UsageError
from pilot.context.budget import Allowance
from pilot.context.redaction import Redactor, secrets_of, survey
from pilot.lab.edits import describe_edit
from pilot.lab.experiment import Experiment, Run, Subject
from pilot.lab.meter import Meter
from pilot.lab.notebook import Notebook
from pilot.lab.subjects import portable
from pilot.lab.validity import check_schemas, judge
from pilot.llm.messages import Usage
from pilot.llm.model import Model
from pilot.llm.presets import PRESETS
from pilot.llm.providers.registry import detect, open_model
from pilot.schema.settings import Settings

MOST_TIMES = 100
_AT_ONCE = 8
_SDKS = {"messages": "anthropic", "responses": "openai.resources.responses", "chat": "openai.resources.chat"}


class Destination(NamedTuple):
    model: str
    place: str


class LabRunner:
    """The caps cover all the experiments of one runner together."""

    def __init__(self, notebook: Notebook, settings: Settings, root: Path | None) -> None:
        self.notebook = notebook
        self.settings = settings
        self.allowance = Allowance(settings, way_on="")
        self._root = root
        self._models: dict[Destination, Model] = {}
        self._started: dict[int, Batch] = {}

    def start(self, subject: Subject, names: Sequence[str], times: int, original: Subject | None) -> "Batch":
        """`original` is the stored call or the experiment that `subject` was made from."""
        if not 1 <= times <= MOST_TIMES:
            raise UsageError(f"The lab runs a conversation from 1 to {MOST_TIMES} times, not {times}.")
        if subject.request.max_output_tokens < 1:
            raise UsageError("max_output_tokens must be at least 1.")
        check_schemas(subject.request)
        models = [self._models.setdefault(*each) for each in self._open(names, subject.agent).items()]
        redactor = Redactor(secrets_of(self._root, survey(self._root), self.settings))
        recorded = subject.recorded and redactor.message(subject.recorded)
        subject = subject.but(request=redactor.request(subject.request), recorded=recorded)
        for model in models:
            self.allowance.limited(subject.request, model.name)
        planned = Experiment(**dict(subject), at=datetime.now(UTC), models=[each.name for each in models], times=times)
        if original:
            # Both sides are redacted first, since a quotation could cut a secret beyond recognition.
            edit = describe_edit(redactor.request(original.request), subject.request) or "unedited"
            since = f"from experiment {original.id}, " if isinstance(original, Experiment) else ""
            planned = planned.but(edit=since + edit)
        batch = Batch(self.notebook.add(planned), self, redactor)
        self._started[batch.experiment.id] = batch
        for model in models:
            batch.launch(model)
        return batch

    def under_way(self, number: int) -> "Batch | None":
        batch = self._started.get(number)
        return batch if batch and batch.is_running else None

    def activity(self) -> dict[int, tuple[int, str]]:
        """For each experiment under way, how many runs are done and its latest notice."""
        batches = [batch for batch in list(self._started.values()) if batch.is_running]
        return {batch.experiment.id: (len(batch.experiment.runs), batch.notice) for batch in batches}

    def found_model(self, agent: str) -> str:
        if found := self.settings.model_for(agent) or detect(self.settings):
            return found
        raise UsageError("No model was found. Name one as PROVIDER:NAME, or set ANTHROPIC_API_KEY or OPENAI_API_KEY.")

    def destinations(self, names: Sequence[str], agent: str) -> list[Destination]:
        """Where `start` would send a conversation."""
        return list(self._open(names, agent))

    def _open(self, names: Sequence[str], agent: str) -> dict[Destination, Model]:
        names = names or [self.found_model(agent)]
        # `base_url` belongs to one model, and must not capture those that it is compared with.
        settings = self.settings.model_copy(update={"model": self.settings.model or names[0]})
        opened = (open_model(name, settings) for name in names)
        return {Destination(model.name, model.place): model for model in opened}


class Batch:
    """One experiment under way. Each reply is saved as it arrives."""

    def __init__(self, experiment: Experiment, runner: LabRunner, redactor: Redactor) -> None:
        self.experiment = experiment
        self.notice = ""
        """The latest word on a wait, a download or a fallback."""
        self._runner = runner
        self._redactor = redactor
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._workers: list[threading.Thread] = []

    @property
    def is_running(self) -> bool:
        return any(worker.is_alive() for worker in self._workers)

    def launch(self, model: Model) -> None:
        numbers = iter(range(1, self.experiment.times + 1))

        def work() -> None:
            while True:
                with self._lock:
                    number = None if self._stopped.is_set() else next(numbers, None)
                if number is None:
                    return
                self._keep(self._run(model, number))

        for _ in range(min(self.experiment.times, _AT_ONCE if model.concurrent else 1)):
            # Daemons, so that Ctrl-C does not wait for a slow model.
            worker = threading.Thread(target=work, daemon=True)
            worker.start()
            self._workers.append(worker)

    def stop(self) -> None:
        """Nothing more is sent, and replies that are still arriving are cut off."""
        self._stopped.set()
        self.notice = "Stopping. A call that has yet to answer ends when it does."

    def wait(self, meanwhile: Callable[[], None]) -> Experiment:
        for worker in self._workers:
            while worker.is_alive():
                meanwhile()
                worker.join(0.2)
        return self.experiment

    def _run(self, model: Model, number: int) -> Run:
        meter = Meter(model.name, self._runner.allowance, self._stopped, self._tell)
        run, request = Run(model=model.name, number=number), self.experiment.request
        try:
            _import_sdk(model)
            reply = model.send(request, meter)
        except (Exception, Stopped) as error:  # Nobody above a worker thread could report it.
            meter.end_attempt(Usage())
            return run.but(error=self._redactor.text(_cause(error)), spent=meter.spent)
        meter.end_attempt(reply.usage)
        valid, problem = judge(request, reply)
        said = self._redactor.message(portable(reply.message))
        return run.but(reply=said, valid=valid, problem=self._redactor.text(problem), spent=meter.spent)

    def _tell(self, notice: str) -> None:
        self.notice = self._redactor.text(notice)

    def _keep(self, run: Run) -> None:
        with self._lock:
            self.experiment = self.experiment.but(runs=(*self.experiment.runs, run))
            self._runner.notebook.save(self.experiment)


def _import_sdk(model: Model) -> None:
    """That takes seconds, which are not the first reply's."""
    if sdk := _SDKS.get(PRESETS[model.name.partition(":")[0]].api):
        import_module(sdk)


def _cause(error: BaseException) -> str:
    if isinstance(error, Stopped):
        return "Stopped."
    return str(error) if isinstance(error, PilotError) else f"{type(error).__name__}: {error}"
