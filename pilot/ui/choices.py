"""The model and the caps, as a form gives them."""

from collections.abc import Mapping
from typing import Any

from pydantic import PositiveFloat, PositiveInt

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.context.budget import CAPS
from pilot.llm.presets import PRESETS
from pilot.llm.providers.registry import store_key

SUGGESTED_MODELS = [f"{name}:{each.default_model}" for name, each in PRESETS.items() if each.default_model]


class Choices(Data):
    model: str = ""
    key: str = ""
    max_cost: PositiveFloat | None = None
    max_calls: PositiveInt | None = None
    max_tokens: PositiveInt | None = None

    def take(self, flags: Mapping[str, Any]) -> dict[str, object]:
        """Stores the key, and returns the settings that were chosen. `flags` are those that `pilot ui` was given."""
        changes = self.model_dump(include=set(CAPS), exclude_none=True)
        provider = _provider(self.model)
        if self.key.strip() and not provider:
            raise UsageError("Name the model that the key is for.")
        if self.key.strip():
            store_key(provider, self.key)
        if provider:
            changes["model"] = self.model.strip()
        # An address that was given for one provider does not follow to another.
        if provider and flags.get("model"):
            changes["base_url"] = flags.get("base_url") if provider == _provider(flags["model"]) else None
        return changes


def _provider(model: str) -> str:
    return model.partition(":")[0].strip().lower()
