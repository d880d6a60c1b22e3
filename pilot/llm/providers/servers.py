"""Asks a Chat Completions server about its model. Each kind of server answers in its own way, or not at all."""

from dataclasses import dataclass
from typing import Any

from pilot.llm.adapter import Feature, Features
from pilot.llm.providers.endpoints import Endpoint

_WINDOW_FIELDS = ("loaded_context_length", "n_ctx", "max_model_len", "context_window", "context_length")


@dataclass(frozen=True)
class ServerFacts:
    window: int | None = None
    output_limit: int | None = None
    lacks: Features = frozenset()
    first_model: str | None = None
    compiles_grammars: bool = False


def facts_about(endpoint: Endpoint, model: str) -> ServerFacts:
    # LM Studio tells the loaded window only in its own API.
    own_listing = endpoint.ask(f"{endpoint.root}/api/v0/models") if endpoint.provider == "lmstudio" else None
    listed = records(own_listing or endpoint.ask(f"{endpoint.address}/models"), "data")
    listed = [entry for entry in listed if "embed" not in str(entry.get("id"))]
    entry = next((entry for entry in listed if entry.get("id") in (model, f"{model}:latest")), None)
    if entry is None and listed and (model == "default" or listed[0].get("owned_by") == "llamacpp"):
        entry = listed[0]
    if entry is None:
        return ServerFacts()
    is_llama_server = entry.get("owned_by") == "llamacpp"
    fields = entry | record(entry, "meta")
    output_limit = (fields | record(entry, "top_provider")).get("max_completion_tokens")
    return ServerFacts(
        window=next((fields[name] for name in _WINDOW_FIELDS if isinstance(fields.get(name), int)), None),
        output_limit=output_limit if isinstance(output_limit, int) else None,
        lacks=_llama_server_lacks(endpoint) if is_llama_server else frozenset(),
        first_model=entry.get("id"),
        compiles_grammars=is_llama_server or entry.get("owned_by") in ("vllm", "sglang", "library"),
    )


def record(answer: dict[str, Any] | None, key: str) -> dict[str, Any]:
    value = (answer or {}).get(key)
    return value if isinstance(value, dict) else {}


def records(answer: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    value = (answer or {}).get(key)
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _llama_server_lacks(endpoint: Endpoint) -> Features:
    """It drops tools without a word when the chat template has no place for them."""
    properties = endpoint.ask(f"{endpoint.root}/props")
    abilities = {
        Feature.TOOLS: record(properties, "chat_template_caps").get("supports_tools"),
        Feature.IMAGES: record(properties, "modalities").get("vision"),
    }
    return frozenset(feature for feature, present in abilities.items() if present is False)
