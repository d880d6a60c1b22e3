"""Renders the templates in `prompts/`. A file of the same name in the user's settings folder wins."""

import re
from functools import cache
from pathlib import Path

import jinja2

from pilot.base.errors import UsageError
from pilot.base.paths import settings_folder


def render(name: str, /, **values: object) -> str:
    """Render `prompts/<name>.jinja`."""
    try:
        return _environment(settings_folder() / "prompts").get_template(f"{name}.jinja").render(values).strip()
    except jinja2.TemplateError as error:
        raise UsageError(f"The prompt template {name}.jinja does not render: {error}.") from error


def fenced(text: str, language: str = "") -> str:
    """Wrap text in a fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


@cache
def _environment(overrides: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(overrides), jinja2.PackageLoader("pilot.prompts", "")]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["fenced"] = fenced
    return environment
