"""An experiment and its runs. Field names are a stored format."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pilot.base.data import Data
from pilot.base.text import one_line
from pilot.llm.jsontext import find_json
from pilot.llm.messages import Message, Request
from pilot.schema.events import Spending


class Subject(Data):
    """What is to be tried."""

    request: Request
    call: int | None = None
    """The stored call that it began as."""
    agent: str = ""
    recorded: Message | None = None
    """The reply that the build got to that call."""


class Run(Data):
    model: str
    number: int
    reply: Message | None = None
    error: str = ""
    """Why there is no reply."""
    valid: bool | None = None
    """None where there was no schema to meet."""
    problem: str = ""
    spent: Spending = Spending()


@dataclass(frozen=True)
class Group:
    """Runs that came to the same."""

    runs: list[Run]
    as_recorded: bool


@dataclass(frozen=True)
class Score:
    model: str
    replies: int
    different: int
    valid: int
    judged: int
    spent: Spending


class Experiment(Subject):
    version: Literal[1] = 1
    id: int = 0
    at: datetime
    models: tuple[str, ...]
    times: int
    runs: tuple[Run, ...] = ()
    edit: str = ""
    """How it differs from the call or the experiment that it began as."""

    @property
    def planned(self) -> int:
        return self.times * len(self.models)

    @property
    def title(self) -> str:
        return f"{self.agent}, call {self.call}" if self.call else one_line(self.request.messages[-1].text, 60)

    @property
    def spent(self) -> Spending:
        return Spending.total([run.spent for run in self.runs])

    def groups(self) -> list[Group]:
        """The commonest reply first, failures last."""
        equal: dict[tuple[str, str, str], list[Run]] = {}
        for run in sorted(self.runs, key=lambda run: (self.models.index(run.model), run.number)):
            equal.setdefault((self._gist(run.reply), run.error, run.problem), []).append(run)
        recorded = self._gist(self.recorded)
        groups = [Group(runs, bool(gist) and gist == recorded) for (gist, _, _), runs in equal.items()]
        return sorted(groups, key=lambda group: (group.runs[0].reply is None, -len(group.runs)))

    def scores(self) -> list[Score]:
        return [self._score(model, [run for run in self.runs if run.model == model]) for model in self.models]

    def _score(self, model: str, runs: list[Run]) -> Score:
        gists = [self._gist(run.reply) for run in runs if run.reply]
        verdicts = [run.valid for run in runs if run.valid is not None]
        spent = Spending.total([run.spent for run in runs])
        return Score(model, len(gists), len(set(gists)), sum(verdicts), len(verdicts), spent)

    def _gist(self, reply: Message | None) -> str:
        """A reply without what never matters: the layout of JSON, the order of its keys, and the ids of calls."""
        if reply is None:
            return ""
        text = _canonical(reply.text) if self.request.decision else reply.text.strip()
        return json.dumps([text, [(call.name, _canonical(call.arguments)) for call in reply.tool_calls]])


def _canonical(text: str) -> str:
    found = list(find_json(text))
    return json.dumps(found[0].value, sort_keys=True) if len(found) == 1 and not found[0].error else text.strip()
