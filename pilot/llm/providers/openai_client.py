"""An OpenAI SDK client that sends exactly what an endpoint is meant to get."""

import os
from collections.abc import Mapping
from typing import cast

import openai

from pilot.llm.providers.endpoints import Endpoint


def open_client(endpoint: Endpoint) -> openai.OpenAI:
    return openai.OpenAI(
        api_key=endpoint.key or "none",  # Left empty, it would be taken from OPENAI_API_KEY.
        admin_api_key="",
        base_url=endpoint.address,
        default_headers=cast("Mapping[str, str]", _ambient_headers_removed(endpoint) | endpoint.headers),
        max_retries=0,
        http_client=openai.DefaultHttpxClient(**endpoint.client_options()),
    )


def _ambient_headers_removed(endpoint: Endpoint) -> dict[str, str | openai.Omit]:
    """The SDK adds headers from the environment. They belong to an OpenAI account, and go only where its key goes."""
    if endpoint.provider == "openai" and endpoint.is_home:
        return {}
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    removed: dict[str, str | openai.Omit] = dict.fromkeys(
        ["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit
    )
    return removed | {"Authorization": f"Bearer {endpoint.key or 'none'}"}
