"""Lists what is public. `python -m tests.release.surface` adds what is new to public.json, and removes nothing."""

import json
import os
import tempfile
from pathlib import Path

import typer.main
from jinja2 import PackageLoader

from pilot.agents import STEPS
from pilot.cli.main import app
from pilot.schema.events import EVENTS
from pilot.schema.questions import Question
from pilot.schema.settings import Settings
from pilot.web import lab_routes, routes
from tests.release.records import FOLDER, unpack
from tests.support import replies as say
from tests.support.driver import Pilot
from tests.support.scripted import ScriptedModel

SNAPSHOT = Path(__file__).with_name("public.json")
_USES = [
    "status",
    "list",
    "log",
    "branches",
    "show 3",
    "diff 1 main",
    "compare 3 main --yes",
    "why calc.py:4",
    "lab 1",
    "lab 1 --print",
    "lab --list",
    "export ../exported.db",
    "replay --into ../rebuilt",
    "init",
    "grant",
    "mark here",
    "run -- false",
    "rewind nowhere",
    "undo",
    "undo --yes",
    "say hello",
    "stop",
]
# Their keys are data, such as the names of tests.
_MAPPINGS = ("tests", "shape")


def surface(pilot):
    unpack(FOLDER / "0001-finished.tar.xz", pilot.root)
    pilot.model.say(say.questions())
    commands = typer.main.get_command(app).commands
    found = {f"command {name}" for name in commands}
    found |= {f"flag {name} {flag}" for name, each in commands.items() for param in each.params for flag in param.opts}
    found |= {
        f"template {name}" for name in PackageLoader("pilot.prompts", "").list_templates() if name.endswith(".jinja")
    }
    found |= {f"route {route.path}" for route in (*routes.ROUTES, *lab_routes.ROUTES)}
    found |= {f"setting {name}" for name in Settings.model_fields} | {f"step {name}" for name in STEPS}
    for schema in (EVENTS.json_schema(), Question.model_json_schema()):
        for shape in schema.get("oneOf", [schema]):
            shape = _resolved(shape, schema)
            found |= set(_declared(f"event {shape['properties']['type']['const']}", shape, schema))
    for use in _USES:
        ran = pilot(*use.replace("../", f"{pilot.root.parent}/").split(), status=None)
        found.add(f"exit {use}: {ran.status}")
        found |= {field for event in ran.events() for field in _observed(f"event {event['type']}", event)}
    return found


def _resolved(shape, schema):
    return schema["$defs"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape


def _declared(path, shape, schema):
    shape = _resolved(shape, schema)
    for each in shape.get("anyOf", ()):
        yield from _declared(path, each, schema)
    if "items" in shape:
        yield from _declared(path, shape["items"], schema)
    for name, field in shape.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _declared(f"{path}.{name}", field, schema)


def _observed(path, value):
    if isinstance(value, list):
        for each in value:
            yield from _observed(path, each)
    elif isinstance(value, dict) and not path.endswith(_MAPPINGS):
        for name, field in value.items():
            yield f"{path}.{name}"
            yield from _observed(f"{path}.{name}", field)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model = ScriptedModel()
        os.environ.update(PILOT_MODEL="compatible:scripted", PILOT_BASE_URL=model.url, XDG_CONFIG_HOME=scratch)
        promised = json.loads(SNAPSHOT.read_text()) if SNAPSHOT.exists() else []
        SNAPSHOT.write_text(
            json.dumps(sorted({*promised, *surface(Pilot(Path(scratch, "app"), model))}), indent=0) + "\n"
        )
