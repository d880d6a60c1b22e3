"""What is published about hosted models: prices and windows. Nothing here uses the network."""

from functools import cache
from typing import TYPE_CHECKING

from pilot.llm.messages import Usage
from pilot.llm.presets import PRESETS

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def cost_of(model_name: str, usage: Usage) -> float | None:
    """Dollars, or None where the price is unknown."""
    preset = PRESETS.get(model_name.partition(":")[0])
    if preset and preset.free:
        return 0.0
    listing = _look_up(model_name, usage)
    return float(listing.total_price) if listing else None


@cache
def published_window(model_name: str) -> int | None:
    listing = _look_up(model_name, Usage())
    return listing.model.context_window if listing else None


def _look_up(model_name: str, usage: Usage) -> "PriceCalculation | None":
    provider, _, name = model_name.partition(":")
    preset = PRESETS.get(provider)
    if not preset or not preset.price_list:
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    try:
        return genai_prices.calc_price(tokens, name, provider_id=preset.price_list)
    except LookupError:
        return None
