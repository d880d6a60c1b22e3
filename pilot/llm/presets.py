"""The providers that Pilot knows by name."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Preset:
    api: Literal["messages", "responses", "chat", "embedded"] = "chat"
    address: str | None = None
    address_variable: str | None = None
    """The variable by which the provider's own tools are pointed elsewhere."""
    key_variables: tuple[str, ...] = ()
    default_model: str | None = None
    price_list: str | None = None
    """The provider's id in genai-prices."""
    free: bool = False

    @property
    def hosted(self) -> bool:
        return bool(self.key_variables)


PRESETS = {
    "anthropic": Preset(
        api="messages",
        address="https://api.anthropic.com",
        address_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        default_model="claude-sonnet-5-5",
        price_list="anthropic",
    ),
    "openai": Preset(
        api="responses",
        address="https://api.openai.com/v1",
        address_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        default_model="gpt-6.2-sol",
        price_list="openai",
    ),
    "gemini": Preset(
        address="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY",),
        default_model="gemini-flash-latest",
        price_list="google",
    ),
    "openrouter": Preset(
        address="https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        default_model="anthropic/claude-sonnet-5.5",
        price_list="openrouter",
    ),
    "deepseek": Preset(
        address="https://api.deepseek.com/v1",
        key_variables=("DEEPSEEK_API_KEY",),
        default_model="deepseek-flash",
        price_list="deepseek",
    ),
    "groq": Preset(
        address="https://api.groq.com/openai/v1",
        key_variables=("GROQ_API_KEY",),
        default_model="openai/gpt-oss-120b",
        price_list="groq",
    ),
    "yandex": Preset(
        address="https://ai.api.cloud.yandex.net/v1",
        key_variables=("YANDEX_API_KEY", "YANDEX_CLOUD_API_KEY"),
        default_model="yandexgpt/latest",
    ),
    "ollama": Preset(address="http://127.0.0.1:11434/v1", address_variable="OLLAMA_HOST", free=True),
    "lmstudio": Preset(address="http://127.0.0.1:1234/v1", free=True),
    "llamacpp": Preset(address="http://127.0.0.1:8080/v1", free=True),
    "compatible": Preset(),
    "local": Preset(api="embedded", default_model="default", free=True),
}
