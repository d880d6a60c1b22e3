"""What a model can be trusted with."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Profile:
    name: Literal["full", "small"]
    context_tokens: int
    output_tokens: int


FULL = Profile(name="full", context_tokens=12_000, output_tokens=16_000)
SMALL = Profile(name="small", context_tokens=2_000, output_tokens=700)
PROFILES = {profile.name: profile for profile in (FULL, SMALL)}

_LARGEST_SMALL_BILLIONS = 4.5
# Not the active share of a mixture ("30b-a3b"), its experts ("8x3b") or a context length ("7b-1m").
_SIZE = re.compile(r"(?<![a-z\d.])e?(\d+(?:\.\d+)?(?=b)|\d{2,}(?=m))([bm])(?![a-z])")
_SMALL_FAMILIES = re.compile(r"smollm|tinyllama|phi-?[34](\.5)?[-:]mini|phi-?2\b|\b(phi3(\.5)?|llama3\.2)(:latest)?$")


def guess_profile(model_name: str, unknown: Profile = FULL) -> Profile:
    """Judge a model by the size or the family in its name."""
    name = model_name.lower()
    if sizes := _SIZE.findall(name):
        billions = max(float(number) / (1000 if unit == "m" else 1) for number, unit in sizes)
        return SMALL if billions <= _LARGEST_SMALL_BILLIONS else FULL
    return SMALL if _SMALL_FAMILIES.search(name) else unknown
