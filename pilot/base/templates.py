"""Renders the templates in `prompts/`. A file of the same name in the user's settings folder wins."""

import os
import re
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import jinja2

from pilot.base.errors import UsageError
from pilot.base.paths import settings_folder

_OWN = jinja2.PackageLoader("pilot.prompts", "")


def render(name: str, /, **values: object) -> str:
    """Render `prompts/<name>.jinja`."""
    overrides = settings_folder() / "prompts"
    environment = _environment(overrides if os.access(overrides, os.F_OK) else None)
    try:
        return environment.get_template(f"{name}.jinja").render(values).strip()
    except jinja2.TemplateError as error:
        raise UsageError(f"The prompt template {name}.jinja does not render: {error}.") from error


def fenced(text: str, language: str = "") -> str:
    """Wrap text in a fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


@cache
def _environment(overrides: Path | None) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(overrides), _OWN]) if overrides else _OWN,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["fenced"] = fenced
    return environment


def stray_overrides() -> list[str]:
    """A warning for each file among the user's templates that replaces none of Pilot's."""
    folder, own = settings_folder() / "prompts", [name for name in _OWN.list_templates() if name.endswith(".jinja")]
    names = (name for name in jinja2.FileSystemLoader(folder).list_templates() if name not in own)
    return [
        f"{folder / name} matches no template, and is unused. Did you mean {get_close_matches(name, own, 1, 0)[0]}?"
        for name in names
        if not Path(name).name.startswith(".")
    ]
