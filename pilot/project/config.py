"""Reads settings: flags, then PILOT_* variables, then the project's pilot.toml, then the user's."""

import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from pilot.base.data import digest
from pilot.base.errors import UsageError
from pilot.base.paths import SETTINGS_FILE, settings_folder
from pilot.files.text import decode_document
from pilot.schema.mcp import Definition
from pilot.schema.settings import AgentKey, Settings

_VARIABLE_PREFIX = "PILOT_"
_WORDS = {"profile", "effort", "review", "sandbox", "search", "full_suite"}
_MODEL_CHOICE = ("model", "base_url")
_USER_ONLY = {"base_url", "key_variable", "headers", "search", "search_url", "browser"}
_STRICTER = {"sandbox": "required", "network": False}


def load_settings(root: Path | None, flags: Mapping[str, object], *, resuming: bool = False) -> Settings:
    given = {name: value for name, value in flags.items() if value is not None}
    user = _from_file(settings_folder() / SETTINGS_FILE)
    project = _from_project(root / SETTINGS_FILE) if root else {}
    remembered = _remembered(root) if root else {}
    if resuming and "model" in remembered:
        project.pop("model", None)
    stated = {**project, **_from_environment(), **_checked(given, "the command line")}
    # An address that was given with one model must not follow the user to another.
    if _provider(stated.get("model")) not in (None, _provider(remembered.get("model"))):
        remembered = {}
    servers = {**user.get("mcp", {}), **stated.get("mcp", {})}
    return Settings(**{**user, **remembered, **stated, "mcp": servers})


def project_servers(root: Path) -> dict[str, Definition]:
    """The MCP servers in a project's file. They are no settings, since each needs the user's consent."""
    return dict(_from_file(root / SETTINGS_FILE).get("mcp", {}))


def remember_model(root: Path, settings: Settings, *, is_chosen: bool = True) -> None:
    """So that `resume` needs no flags. It is kept with the user's settings, since a record cannot set an endpoint."""
    file = _memory_file(root)
    if not is_chosen and not file.exists():
        return
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(settings.model_dump_json(include=set(_MODEL_CHOICE), exclude_none=True), "utf-8")


def _provider(model: str | None) -> str | None:
    return model and model.partition(":")[0].lower()


def _memory_file(root: Path) -> Path:
    return settings_folder() / "models" / f"{digest(str(root.resolve()))}.json"


def _remembered(root: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(_memory_file(root).read_bytes()))
    return {}


def _from_environment() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for variable, value in sorted(os.environ.items()):
        name = variable.removeprefix(_VARIABLE_PREFIX).lower()
        if not variable.startswith(_VARIABLE_PREFIX) or not value.strip():
            continue
        # Other programs use this prefix too, so only a near miss of a setting's name counts as a mistake.
        if name in Settings.model_fields or get_close_matches(name, Settings.model_fields, cutoff=0.85):
            is_table = name in ("models", "headers", "mcp")
            values |= _checked({name: _table(variable, value) if is_table else value}, variable)
    return values


def _table(variable: str, value: str) -> object:
    try:
        return json.loads(value)
    except ValueError as error:
        raise UsageError(f"{variable} must be a JSON object: {error}.") from error


def _from_project(file: Path) -> dict[str, Any]:
    values = _from_file(file)
    values.pop("mcp", None)
    for name, value in values.items():
        # To be asked only when stuck is to approve commands in advance.
        if name in _USER_ONLY or value != _STRICTER.get(name, value) or (name, value) == ("review", "stuck"):
            raise UsageError(
                f"{file}: a project cannot set `{name}` this way. Move it to {settings_folder() / SETTINGS_FILE}."
            )
    return values


def _from_file(file: Path) -> dict[str, Any]:
    try:
        text = decode_document(file.read_bytes(), str(file))
        return _checked(tomllib.loads(text), str(file))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    except tomllib.TOMLDecodeError as error:
        odd = re.search("[\u00a0\u200b\u201c\u201d\u2018\u2019\u3000]", text)
        hint = f" It holds a {unicodedata.name(odd[0]).lower()}; type a plain one." if odd else ""
        raise UsageError(f"{file} is not valid TOML: {error}.{hint}") from error


def _checked(written: Mapping[str, object], source: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in written.items():
        name = _known(key, list(Settings.model_fields), "setting", source)
        if isinstance(value, str):
            value = value.strip().lower() if name in _WORDS else value.strip()
        if name == "models" and isinstance(value, dict):
            value = {_known(agent, list(get_args(AgentKey)), "agent", source): model for agent, model in value.items()}
        values[name] = value
    try:
        settings = Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        shown = "" if name in ("headers", "mcp") else f" is {values[name]!r}"
        raise UsageError(f"{source}: `{name}`{shown}. {first['msg']}.") from error
    return {name: getattr(settings, name) for name in values}


def _known(written: str, names: list[str], noun: str, source: str) -> str:
    name = "_".join(written.lower().replace("-", " ").split())
    if name not in names:
        [nearest] = get_close_matches(name, names, n=1, cutoff=0)
        raise UsageError(f"{source}: there is no {noun} `{written}`. Did you mean `{nearest}`?")
    return name
