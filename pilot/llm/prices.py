"""What is published about hosted models: prices and windows. Nothing here uses the network."""

import re
from functools import cache
from typing import TYPE_CHECKING

from pilot.llm.messages import Usage
from pilot.llm.presets import PRESETS

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_RELEASE = re.compile(r"-(?:latest|preview|exp|\d{4}-\d\d-\d\d|\d{4,8})\b")
# A number that a letter follows is part of the name, as in "4o" and "120b".
_VERSION = re.compile(r"v?(\d++)(?![a-z])")


def cost_of(model_name: str, usage: Usage) -> float | None:
    """Dollars, or None where the price is unknown."""
    preset = PRESETS.get(model_name.partition(":")[0])
    if preset and preset.free:
        return 0.0
    listing = _look_up(priced_as(model_name) or model_name, usage)
    return float(listing.total_price) if listing else None


@cache
def published_window(model_name: str) -> int | None:
    listing = _look_up(priced_as(model_name) or model_name, Usage())
    return listing.model.context_window if listing else None


@cache
def priced_as(model_name: str) -> str | None:
    """For a model that the price list lacks, the newest of its family that it has."""
    provider, _, name = model_name.partition(":")
    price_list = _price_list(provider)
    if not price_list or _look_up(model_name, Usage()):
        return None
    from genai_prices.data_snapshot import get_snapshot

    listed = (model.id for each in get_snapshot().providers if each.id == price_list for model in each.models)
    relatives = sorted((each for each in listed if _family(each) == _family(name)), key=_version, reverse=True)
    return next((f"{provider}:{each}" for each in relatives if _look_up(f"{provider}:{each}", Usage())), None)


def _family(name: str) -> list[str]:
    return re.findall("[a-z0-9]+", _VERSION.sub("", _RELEASE.sub("", name.lower())))


def _version(name: str) -> list[int]:
    return [int(number) for number in _VERSION.findall(_RELEASE.sub("", name.lower()))]


def _price_list(provider: str) -> str | None:
    return PRESETS[provider].price_list if provider in PRESETS else None


def _look_up(model_name: str, usage: Usage) -> "PriceCalculation | None":
    provider, _, name = model_name.partition(":")
    if not (price_list := _price_list(provider)):
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    try:
        return genai_prices.calc_price(tokens, name, provider_id=price_list)
    except LookupError:
        return None
