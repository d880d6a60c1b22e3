"""Opens a model by its name, `PROVIDER[:NAME]`, and finds one where none is named."""

import dataclasses
import difflib
import os
from collections.abc import Callable

from pilot.base.errors import UsageError
from pilot.llm.adapter import Adapter
from pilot.llm.local.embedded import LocalAdapter
from pilot.llm.model import Model
from pilot.llm.presets import PRESETS
from pilot.llm.profile import PROFILES, SMALL, Profile, guess_profile
from pilot.llm.providers.anthropic_messages import MessagesAdapter
from pilot.llm.providers.compatible import ChatAdapter
from pilot.llm.providers.endpoints import Endpoint, endpoint_for
from pilot.llm.providers.keys import KEY_VARIABLES, known_keys, store_key, stored_keys
from pilot.llm.providers.ollama import OllamaAdapter, chat_model
from pilot.llm.providers.openai_responses import ResponsesAdapter
from pilot.schema.settings import Settings

__all__ = ["KEY_VARIABLES", "detect", "known_keys", "open_model", "store_key"]

_DETECTION_TIMEOUT = 2
_ADAPTERS: dict[str, Callable[[Endpoint, str], Adapter]] = {
    "messages": MessagesAdapter,
    "responses": ResponsesAdapter,
    "chat": ChatAdapter,
}


def open_model(spec: str, settings: Settings) -> Model:
    """No network is used and no SDK is imported until the model is asked something."""
    provider, name = _parse(spec)
    profile = _profile(provider, name, settings)
    if provider == "local":
        return Model(f"local:{name}", profile, LocalAdapter(name), settings.window, settings.max_output_tokens)

    endpoint = endpoint_for(provider, settings, configured=_owns_endpoint_settings(spec, settings))
    if provider == "ollama":
        # The setting is a request to the server here, and what the server grants is what counts.
        return Model(f"ollama:{name}", profile, OllamaAdapter(endpoint, name), None, settings.max_output_tokens)
    if provider == "yandex":
        endpoint, name = _in_yandex_folder(endpoint, name)
    adapter = _ADAPTERS[PRESETS[provider].api](endpoint, name)
    return Model(f"{provider}:{name}", profile, adapter, settings.window, settings.max_output_tokens)


def detect(settings: Settings) -> str | None:
    """The model to use when none is named: at `base_url`, else by a key, else in a running Ollama."""
    if settings.base_url and not any(_provider_of(spec) == "compatible" for spec in settings.models.values()):
        return "compatible:default"
    with_key = [name for name, preset in PRESETS.items() if any(_is_set(each) for each in preset.key_variables)]
    for provider in with_key or [name for name in PRESETS if name in stored_keys()]:
        return f"{provider}:{PRESETS[provider].default_model}"
    impatient = settings.model_copy(update={"connect_timeout": min(settings.connect_timeout, _DETECTION_TIMEOUT)})
    name = chat_model(endpoint_for("ollama", impatient, configured=False))
    return f"ollama:{name}" if name else None


def _parse(spec: str) -> tuple[str, str]:
    provider, name = _provider_of(spec), spec.partition(":")[2].strip()
    if provider not in PRESETS:
        close = difflib.get_close_matches(provider, PRESETS, n=1, cutoff=0.75)
        guess = f" Did you mean {close[0]}?" if close else ""
        raise UsageError(
            f"{provider!r} is not a model provider.{guess} Write PROVIDER:NAME, with one of {', '.join(PRESETS)}."
        )
    if not name.isprintable():
        raise UsageError(f"{name!r} is not a model's name. Write PROVIDER:NAME on one line.")
    return provider, name or PRESETS[provider].default_model or "default"


def _profile(provider: str, name: str, settings: Settings) -> Profile | None:
    """None where only the server knows which model is meant."""
    if settings.profile:
        return PROFILES[settings.profile]
    if provider == "local":
        return guess_profile(name, unknown=SMALL)
    return None if name == "default" else guess_profile(name)


def _provider_of(spec: str) -> str:
    return spec.partition(":")[0].strip().lower()


def _owns_endpoint_settings(spec: str, settings: Settings) -> bool:
    """`base_url`, `key_variable` and `headers` describe one endpoint, so they must not capture a second provider."""
    provider = _provider_of(spec)
    in_use = {provider, *map(_provider_of, [settings.model or "", *settings.models.values()])}
    if "compatible" in in_use:
        return provider == "compatible"
    if settings.model:
        return provider == _provider_of(settings.model)
    return spec not in settings.models.values()


def _in_yandex_folder(endpoint: Endpoint, name: str) -> tuple[Endpoint, str]:
    if not name.startswith("gpt://"):
        folder = os.environ.get("YANDEX_CLOUD_FOLDER", "").strip()
        if not folder:
            raise UsageError("Yandex needs a folder id. Set YANDEX_CLOUD_FOLDER, or write yandex:gpt://FOLDER/MODEL.")
        name = f"gpt://{folder}/{name}"
    headers = {"OpenAI-Project": name.removeprefix("gpt://").partition("/")[0]} | endpoint.headers
    return dataclasses.replace(endpoint, headers=headers), name


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())
