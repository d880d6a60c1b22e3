"""Notices changes to the settings that decide which tests run."""

import configparser
import json
import re
import tomllib
from pathlib import PurePosixPath

_PYTEST_SECTIONS = {"pytest.ini": "pytest", ".pytest.ini": "pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_HARMLESS_KEYS = {"markers", "pythonpath", "minversion", "asyncio_mode", "console_output_style"}
_HARMLESS_OPTIONS = re.compile(r"-[qvs]+|-r\w+|--(?:tb|color|durations|import-mode)=\S+|--strict-\w+")
_HOOKS = re.compile(
    r"^(?:def (?:pytest_(?:collect\w*|ignore_collect|pycollect\w*|runtest\w*|pyfunc_call|sessionfinish|cmdline_main"
    r"|report_teststatus)|load_tests)\b|collect_ignore\w*).*(?:\n(?:[ \t)\]].*)?)*",
    re.MULTILINE,
)
_JS_SELECTION = re.compile(
    r"\b(?:test(?:Match|Regex|PathIgnorePatterns|NamePattern)|include|exclude|ignore|roots|spec|grep|passWithNoTests"
    r"""|dangerouslyIgnoreUnhandledErrors)["']?\s*:\s*(?:\[[^\]]*\]|[^,\n}]*)"""
)


def changed_settings(path: str, before: str, after: str) -> list[str]:
    name = PurePosixPath(path).name
    old, new = _settings(name, before), _settings(name, after)
    if old is None or new is None:
        return []
    notes = []
    for key in sorted(old.keys() | new.keys()):
        if key in old and old[key] != new.get(key):
            notes.append(f"{key} is {'changed' if key in new else 'removed'}")
        elif key not in old and not _starts_testing(key, new[key]):
            notes.append(f"{key} is added, which can keep tests from running")
    return notes


def _starts_testing(key: str, value: str) -> bool:
    """A first test command, or the usual folder for tests, takes nothing away."""
    return key.startswith("the ") or (key.endswith("testpaths") and value in ("tests", "test"))


def _settings(name: str, text: str) -> dict[str, str] | None:
    """What in this file selects or judges tests. None where the file does not parse."""
    try:
        if name in _PYTEST_SECTIONS:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            section = _PYTEST_SECTIONS[name]
            return _pytest_settings(dict(parser[section]) if section in parser else {})
        if name in ("pyproject.toml", "pytest.toml", ".pytest.toml"):
            document = tomllib.loads(text)
            table = document.get("tool", document).get("pytest", {})
            return _pytest_settings(table.get("ini_options", table))
        if name == "package.json":
            package = json.loads(text or "{}")
            scripts = {
                f"the {key} script": " ".join(script.split())
                for key, script in package.get("scripts", {}).items()
                if key.partition(":")[0] == "test" and "no test specified" not in script
            }
            return scripts | _js_settings(json.dumps([package.get("jest"), package.get("mocha")]))
    except (ValueError, AttributeError, TypeError, configparser.Error):
        return None
    if name in ("conftest.py", "__init__.py"):
        return {
            f"`{re.split(r'[ (=.+]', hook.removeprefix('def '))[0]}`": hook.strip() for hook in _HOOKS.findall(text)
        }
    if re.match(r"(?:jest|vitest)\.config\.|\.mocharc", name):
        return _js_settings(text)
    if name.startswith("vite.config."):
        return _js_settings(text.partition("test:")[2])
    if name == "Makefile":
        recipes = re.findall(r"^(test|check) *:(.*(?:\n\t.*)*)", text, re.MULTILINE)
        return {f"the {target} target": recipe for target, recipe in recipes}
    return {}


def _pytest_settings(table: dict[str, object]) -> dict[str, str]:
    settings = {}
    for key, value in table.items():
        words = (" ".join(map(str, value)) if isinstance(value, list) else str(value)).split()
        words = [word for word in words if not _HARMLESS_OPTIONS.fullmatch(word)]
        if words and key not in _HARMLESS_KEYS and not key.startswith("log_"):
            settings[f"pytest's {key}"] = " ".join(words)
    return settings


def _js_settings(text: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    for setting in _JS_SELECTION.findall(text):
        key, _, value = re.sub(r"""[\s"']""", "", setting).partition(":")
        settings[f"`{key}`"] = settings.get(f"`{key}`", "") + value
    return settings
