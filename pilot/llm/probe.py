"""Tries a model with a few tiny requests, to learn what its endpoint really supports."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from pilot.base.errors import Refused
from pilot.llm.adapter import Feature
from pilot.llm.decisions import parse_decision, schema_of
from pilot.llm.errors import KeyRejected, ModelError
from pilot.llm.messages import Message, Request, Schema
from pilot.llm.model import Model
from pilot.llm.observer import Observer
from pilot.llm.profile import SMALL


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    detail: str
    remedy: str = ""
    optional: bool = False
    """Pilot can build without it."""

    @property
    def status(self) -> Literal["ok", "missing", "failed"]:
        return "ok" if self.ok else "missing" if self.optional else "failed"


class Weather(BaseModel):
    """The weather."""

    sky: Literal["clear", "cloudy"]


class LookUp(BaseModel):
    """Look up today's weather in a city."""

    city: str


def probe(model: Model, observer: Observer) -> list[Finding]:
    """Costs three short calls. An embedded model is downloaded and loaded if it has not been yet."""
    reached = Finding("endpoint", True, f"{model.name} answers.")
    try:
        model.send(_request(model, "Say OK."), observer)
    except KeyRejected as error:
        return [Finding("endpoint", True, "It can be reached."), failure_of("key", error)]
    except ModelError as error:
        return [failure_of("endpoint", error)]
    findings = [reached, Finding("key", True, "It is accepted, or none is needed.")]
    for subject, check in (("schemas", _schemas), ("tools", _tools)):
        try:
            findings.append(check(model, observer))
        except ModelError as error:
            findings.append(failure_of(subject, error))
    return [*findings, _window(model), Finding("profile", True, f"Pilot uses the {model.profile.name} profile.")]


def failure_of(subject: str, error: Exception) -> Finding:
    """An expected error reads as its cause, often with the endpoint's words in brackets, and then its remedy."""
    text = str(error)
    cause, found, remedy = text.partition("). " if " (" in text.partition(". ")[0] and "). " in text else ". ")
    return Finding(subject, False, cause + found.rstrip(), remedy)


def _request(model: Model, text: str, decision: Schema | None = None, tools: tuple[Schema, ...] = ()) -> Request:
    limit = 64 if model.profile == SMALL else 2_000  # Reasoning counts against it.
    messages = (Message(role="user", text=text),)
    return Request(messages=messages, decision=decision, tools=tools, max_output_tokens=limit)


def _schemas(model: Model, observer: Observer) -> Finding:
    request = _request(model, "There is no cloud in the sky. Report the weather as JSON.", schema_of(Weather))
    reply = model.send(request, observer)
    if not _fits(reply.message.text, Weather):
        return Finding("schemas", False, "The reply did not fit its schema.", "Use another model or server.")
    return Finding("schemas", True, _how(Feature.SCHEMA in model.lacking_for(request)))


def _tools(model: Model, observer: Observer) -> Finding:
    if model.profile.name == "small":
        return Finding("tools", True, "The small profile uses none.")
    request = _request(model, "Call LookUp for the city Oslo.", tools=(schema_of(LookUp),))
    reply = model.send(request, observer)
    if not any(call.name == "LookUp" and _fits(call.arguments, LookUp) for call in reply.message.tool_calls):
        remedy = 'Use a model that was trained to call tools, or set profile = "small".'
        return Finding("tools", False, "The model did not call the tool that it was asked to call.", remedy)
    return Finding("tools", True, _how(Feature.TOOLS in model.lacking_for(request)))


def _window(model: Model) -> Finding:
    needed = 4_096 if model.profile == SMALL else 8_192
    if model.window < needed:
        remedy = f"Serve the model with a window of at least {needed:,} tokens, and raise `window` if it is set."
        return Finding("window", False, f"{model.window:,} tokens is too few.", remedy)
    if model.stated_window is None:
        remedy = "Set `window` to the real size."
        return Finding("window", True, f"The endpoint does not say; Pilot assumes {model.window:,} tokens.", remedy)
    return Finding("window", True, f"{model.window:,} tokens.")


def _how(emulated: bool) -> str:
    return "They work, emulated in the prompt." if emulated else "They work natively."


def _fits(text: str, kind: type[BaseModel]) -> bool:
    try:
        parse_decision(text, kind)
    except Refused:
        return False
    return True
