"""The JavaScript that Pilot runs in pages. Each file beside this one holds one expression."""

from functools import cache
from importlib.resources import files


@cache
def script(name: str) -> str:
    lines = (files(__package__) / f"{name}.js").read_text().splitlines()
    return "\n".join(line for line in lines if not line.startswith("//"))
