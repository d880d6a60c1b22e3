"""Runs experiments. Models and their addresses come from the user's settings alone, never from a record."""

import threading
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from pilot.base.errors import PilotError, UsageError
from pilot.context.budget import Allowance, spending_of
from pilot.context.redaction import Redactor, secrets_of, survey
from pilot.lab.experiment import Experiment, Run, Subject
from pilot.lab.notebook import Notebook
from pilot.lab.subjects import portable
from pilot.lab.validity import check_schemas, judge
from pilot.llm.messages import Usage
from pilot.llm.model import Model
from pilot.llm.observer import Observer
from pilot.llm.presets import PRESETS
from pilot.llm.providers.registry import detect, open_model
from pilot.schema.events import Spending
from pilot.schema.settings import Settings

MOST_TIMES = 100
_AT_ONCE = 8
_SDKS = {"messages": "anthropic", "responses": "openai.resources.responses", "chat": "openai.resources.chat"}


class LabRunner:
    """The caps cover all the experiments of one runner together."""

    def __init__(self, notebook: Notebook, settings: Settings, root: Path | None) -> None:
        self.notebook = notebook
        self.settings = settings
        self.allowance = Allowance(settings, way_on="")
        self._root = root
        self._models: dict[str, Model] = {}
        self._started: dict[int, Batch] = {}

    def start(self, subject: Subject, names: Sequence[str], times: int) -> "Batch":
        if not 1 <= times <= MOST_TIMES:
            raise UsageError(f"The lab runs a conversation from 1 to {MOST_TIMES} times, not {times}.")
        if subject.request.max_output_tokens < 1:
            raise UsageError("max_output_tokens must be at least 1.")
        check_schemas(subject.request)
        models = self._open(names or [self.found_model(subject.agent)])
        redactor = Redactor(secrets_of(self._root, survey(self._root), self.settings))
        recorded = subject.recorded and redactor.message(subject.recorded)
        subject = subject.but(request=redactor.request(subject.request), recorded=recorded)
        for model in models:
            self.allowance.limited(subject.request, model.name)
        planned = Experiment(**dict(subject), at=datetime.now(UTC), models=[each.name for each in models], times=times)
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

    def _open(self, names: Sequence[str]) -> list[Model]:
        # `base_url` belongs to one model, and must not capture those that it is compared with.
        settings = self.settings.model_copy(update={"model": self.settings.model or names[0]})
        opened = (open_model(name, settings) for name in names)
        return list({model.name: self._models.setdefault(model.name, model) for model in opened}.values())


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
        """Calls that are on their way are paid for, so they finish."""
        self._stopped.set()

    def wait(self, meanwhile: Callable[[], None]) -> Experiment:
        for worker in self._workers:
            while worker.is_alive():
                meanwhile()
                worker.join(0.2)
        return self.experiment

    def _run(self, model: Model, number: int) -> Run:
        meter, run = _Meter(model.name, self, self._runner.allowance), Run(model=model.name, number=number)
        try:
            with self._runner.allowance.held(self.experiment.request, model.name) as request:
                if self._stopped.is_set():
                    return run.but(error="Stopped before it was sent.")
                _warm_up(model, meter)
                try:
                    reply = model.send(request, meter)
                except PilotError as error:
                    meter.failed(str(error), Usage())
                    raise
                meter.count(reply.usage)
        except Exception as error:  # Nobody above a worker thread could report it.
            cause = str(error) if isinstance(error, PilotError) else f"{type(error).__name__}: {error}"
            return run.but(error=self._redactor.text(cause), spent=meter.spent)
        valid, problem = judge(request, reply)
        said = self._redactor.message(portable(reply.message))
        return run.but(reply=said, valid=valid, problem=self._redactor.text(problem), spent=meter.spent)

    def _keep(self, run: Run) -> None:
        with self._lock:
            self.experiment = self.experiment.but(runs=(*self.experiment.runs, run))
            self._runner.notebook.save(self.experiment)


def _warm_up(model: Model, meter: "_Meter") -> None:
    """Importing an SDK or loading a model takes seconds, which are not the first reply's."""
    if sdk := _SDKS.get(PRESETS[model.name.partition(":")[0]].api):
        import_module(sdk)
    model.prepare(meter)
    meter.begin()


class _Meter(Observer):
    """Watches one run, and adds up its attempts, since a failed one may be paid for too."""

    def __init__(self, model: str, batch: Batch, allowance: Allowance) -> None:
        self._allowance = allowance
        self.spent = Spending()
        self._model = model
        self._batch = batch
        self.begin()

    def begin(self) -> None:
        self._began = time.monotonic()

    def count(self, usage: Usage) -> None:
        attempt = spending_of(self._model, usage).but(seconds=time.monotonic() - self._began)
        self.spent = Spending.total([self.spent, attempt])
        self._allowance.pay(attempt)
        self.begin()

    def failed(self, error: str, usage: Usage) -> None:
        self.count(usage)

    def notice(self, message: str) -> None:
        self._batch.notice = message

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._batch.notice = f"{label}: {done / total:.0%}" if total else label
