"""Ollama, which truncates a long prompt silently and takes no window in a Chat Completions request."""

import re
from functools import cached_property
from typing import Any

from pilot.llm.adapter import Feature
from pilot.llm.model import ASSUMED_WINDOWS
from pilot.llm.observer import Observer
from pilot.llm.profile import guess_profile
from pilot.llm.providers.compatible import ChatAdapter
from pilot.llm.providers.endpoints import Endpoint
from pilot.llm.providers.servers import record, records

_ALIAS_PREFIX = "pilot-window/"
_OLLAMA_DEFAULT_WINDOW = 4096


class OllamaAdapter(ChatAdapter):
    """Sets the window in the way that Ollama documents: by an alias of the model, which shares its weights."""

    schema_use = "grammar"

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        super().__init__(endpoint, model)
        self.model_remedy = f"Run `ollama pull {model}`, or choose one from `ollama list`."
        if model == "default":
            self.model_remedy = "It has no model that can chat: get one with `ollama pull`."
        self._alias: str | None = None
        self._served_window: int | None = None

    @property
    def served_as(self) -> str:
        return self._alias or super().served_as

    def chosen_model(self) -> str | None:
        return self._newest

    def window(self) -> int | None:
        if not self._description:
            return super().window()
        info = record(self._description, "model_info")
        trained = [size for key, size in info.items() if key.endswith(".context_length") and isinstance(size, int)]
        return self._served_window or min([self._wanted_window, *trained])

    def prepare(self, observer: Observer) -> None:
        if self._served_window or not self._description or not (wanted := self.window()):
            return
        if abilities := self._description.get("capabilities"):
            needed = {Feature.TOOLS: "tools", Feature.IMAGES: "vision", Feature.EFFORT: "thinking"}
            self.lacks |= {feature for feature, ability in needed.items() if ability not in abilities}
        present = self._present_window()
        if present and present >= wanted:
            self._served_window = wanted
        elif self._create_alias(wanted):
            self._served_window = wanted
            observer.notice(f"Ollama serves {super().served_as} with a window of {wanted:,} tokens, as {self._alias}.")
        else:
            self._served_window = min(wanted, present or _OLLAMA_DEFAULT_WINDOW)
            observer.notice(
                f"Ollama would not set a window of {wanted:,} tokens, so Pilot keeps to {self._served_window:,}. "
                f"Start it with OLLAMA_CONTEXT_LENGTH={wanted} for more."
            )

    @property
    def _wanted_window(self) -> int:
        settings = self.endpoint.settings
        return settings.window or ASSUMED_WINDOWS[settings.profile or guess_profile(super().served_as).name]

    @cached_property
    def _newest(self) -> str | None:
        return chat_model(self.endpoint)

    @cached_property
    def _description(self) -> dict[str, Any]:
        return self.endpoint.ask(f"{self.endpoint.root}/api/show", {"model": super().served_as}) or {}

    def _present_window(self) -> int | None:
        if own := re.search(r"^num_ctx\s+(\d+)", str(self._description.get("parameters", "")), re.MULTILINE):
            return int(own[1])
        running = records(self.endpoint.ask(f"{self.endpoint.root}/api/ps"), "models")
        names = (self.served_as, f"{self.served_as}:latest")
        return next((entry.get("context_length") for entry in running if entry.get("name") in names), None)

    def _create_alias(self, window: int) -> bool:
        alias = f"{_ALIAS_PREFIX}{re.sub('[^A-Za-z0-9_.-]', '-', self.served_as)[-80:].lstrip('.-')}:{window}"
        body = {"model": alias, "from": self.served_as, "parameters": {"num_ctx": window}, "stream": False}
        if (self.endpoint.ask(f"{self.endpoint.root}/api/create", body) or {}).get("status") == "success":
            self._alias = alias
        return self._alias is not None


def chat_model(endpoint: Endpoint) -> str | None:
    """The newest installed model that can chat, and that runs on the server itself."""
    for entry in records(endpoint.ask(f"{endpoint.root}/api/tags"), "models"):
        name = str(entry.get("name", ""))
        if not name or name.startswith(_ALIAS_PREFIX) or entry.get("remote_host"):
            continue
        abilities = (endpoint.ask(f"{endpoint.root}/api/show", {"model": name}) or {}).get("capabilities")
        if "completion" in abilities if abilities else "embed" not in name:
            return name
    return None
