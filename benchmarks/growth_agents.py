"""How each agent is given one request of a growing project, with nobody to ask."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness import NoTrial, run_pilot

from pilot.base.data import Data
from pilot.base.errors import PilotError, UsageError
from pilot.base.paths import cache_folder
from pilot.llm.presets import PRESETS
from pilot.llm.providers.endpoints import endpoint_for
from pilot.llm.providers.registry import open_model
from pilot.project.config import load_settings
from pilot.schema.events import Spending
from pilot.schema.settings import Settings
from pilot.shell.environment import PROVIDER_KEYS, inherited, search_path
from pilot.shell.sandbox.folders import Folders, temporary_folder
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox

MINI_VERSION = "2.4.6"
# Someone may be writing each reply while the agent waits.
_SECONDS_FOR_A_REPLY = 7200
PATIENCE = {f"PILOT_{name}_TIMEOUT": str(_SECONDS_FOR_A_REPLY) for name in ("FIRST_TOKEN", "IDLE")}
# LiteLLM would otherwise fetch these lists.
_BUNDLED_LISTS = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


class Attempt(Data):
    finished: bool
    """Whether the agent ended by itself and said that it was done."""
    spent: Spending = Spending()
    note: str = ""


def benchmarks_cache() -> Path:
    return cache_folder().with_name("pilot-benchmarks")


class Pilot:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options

    def attempt(self, text: str, root: Path, *, is_first: bool) -> Attempt:
        arguments = ["new", text, "--dir", str(root)] if is_first else ["change", text, "-C", str(root)]
        run = run_pilot(arguments, root, self._options, PATIENCE)
        note = "" if run.status == 0 else f"exit {run.status}; see stderr.txt"
        return Attempt(finished=run.status == 0, spent=run.spent, note=note)


class Mini:
    """mini-swe-agent as published. It gets Pilot's endpoint, caps, command timeout and view of the machine."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._timeout = options.timeout
        self._settings = load_settings(None, {"model": options.model, "base_url": options.base_url})
        self._model, self._key = _model_for_mini(options.model, self._settings)
        self._program = _installed_mini()

    def attempt(self, text: str, root: Path, *, is_first: bool) -> Attempt:
        trajectory, config = root.with_name("trajectory.json"), root.with_name("mini.yaml")
        command = [self._program, "--config", "mini", "--config", config, "--task", text, "--output", trajectory]
        with temporary_folder(None, "mini-") as scratch, root.with_name("output.txt").open("wb") as output:
            limits = {"cost_limit": self._settings.max_cost, "step_limit": self._settings.max_calls}
            environment = _environment_for_mini(root, scratch, self._settings)
            config.write_text(json.dumps({"agent": limits, "model": self._model, "environment": environment}))
            try:
                subprocess.run(
                    [*command, "--yolo", "--exit-immediately"],
                    # Not the app's folder, where a file could be taken for the default configuration.
                    cwd=scratch,
                    env=self._variables(scratch),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=self._timeout,
                )
                timed_out = False
            except subprocess.TimeoutExpired:
                timed_out = True
        record = json.loads(trajectory.read_bytes()) if trajectory.exists() else {"info": {}, "messages": []}
        ending = "timeout" if timed_out else record["info"].get("exit_status") or "an error"
        spent = _spent_by_mini(record["messages"])
        if not spent.calls and not timed_out:
            raise NoTrial(f"mini-swe-agent ended with {ending} before any reply; see output.txt.")
        finished = ending == "Submitted"
        return Attempt(finished=finished, spent=spent, note="" if finished else f"{ending}; see output.txt")

    def _variables(self, scratch: Path) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name not in PROVIDER_KEYS}
        return {
            **{name: value for name, value in kept.items() if not name.startswith(("MSWEA_", "PYTHON"))},
            **{f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED_LISTS},
            **self._key,
            "HF_HUB_OFFLINE": "1",
            "MSWEA_CONFIGURED": "true",
            "MSWEA_GLOBAL_CONFIG_DIR": str(scratch / "settings"),
        }


def _installed_mini() -> Path:
    folder = benchmarks_cache() / f"mini-swe-agent-{MINI_VERSION}"
    complete = folder / "installed"
    if not complete.exists():
        print(f"Installing mini-swe-agent {MINI_VERSION} in {folder}", file=sys.stderr, flush=True)
        install = [folder / "bin/python", "-m", "pip", "install", f"mini-swe-agent=={MINI_VERSION}"]
        for command in ([sys.executable, "-m", "venv", "--clear", folder], install):
            ran = subprocess.run(command, capture_output=True, text=True)
            if ran.returncode:
                raise PilotError(f"mini-swe-agent cannot be installed. Mend this, or add --agent pilot:\n{ran.stderr}")
        complete.touch()
    return folder / "bin/mini"


def _model_for_mini(spec: str, settings: Settings) -> tuple[dict[str, Any], dict[str, str]]:
    """The model's configuration, and the variable with its key, which must stay out of the trajectory."""
    provider, _, name = open_model(spec, settings).name.partition(":")
    if PRESETS[provider].api == "embedded" or settings.headers:
        raise UsageError(
            "mini-swe-agent needs an endpoint that takes no extra headers. Name one, or add --agent pilot."
        )
    endpoint = endpoint_for(provider, settings, configured=True)
    dialect = "anthropic" if PRESETS[provider].api == "messages" else "openai"
    model = {
        "model_name": f"{dialect}/{name}",
        "cost_tracking": "ignore_errors",
        "model_kwargs": {"api_base": endpoint.address, "timeout": _SECONDS_FOR_A_REPLY},
    }
    if dialect == "openai" and provider != "openrouter":
        # It would send Anthropic's cache marks wherever the model's name suggests them.
        model["set_cache_control"] = None
    return model, {f"{dialect.upper()}_API_KEY": endpoint.key or "none"}


def _environment_for_mini(root: Path, scratch: Path, settings: Settings) -> dict[str, Any]:
    sandbox, folders = Sandbox.choose(root, Settings(), Grants()), Folders(root)
    path = os.pathsep.join(map(str, search_path()))
    folders.supply_python(path)
    variables = inherited((), settings.key_variable) | {"PATH": f"{path}{os.pathsep}{folders.programs}"}
    common = {"cwd": str(root), "timeout": int(settings.command_timeout), "env": variables}
    if sandbox.kind != "bubblewrap":
        return common
    # One /tmp for the whole request, since its prompt asks for scripts that later commands run again.
    (scratch / "tmp").mkdir()
    options = ["--unshare-all", "--share-net", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--proc", "/proc", "--dev", "/dev", "--bind", scratch / "tmp", "/tmp", "--setenv", "HOME", "/tmp"]
    readable = {each for path in (*sandbox.access.readable, folders.programs) for each in (path, path.resolve())}
    # One that lies in another is shown already, and may be a link, on which nothing can be mounted.
    for shown in sorted(path for path in readable if readable.isdisjoint(path.parents)):
        options += ["--ro-bind-try", shown, shown]
    for hidden in sandbox.access.hidden:
        if hidden.exists() and any(hidden.is_relative_to(shown) for shown in sandbox.access.readable):
            options += ["--tmpfs", hidden] if hidden.is_dir() else ["--ro-bind", os.devnull, hidden]
    # `env -i` keeps the key from its commands.
    wrapper = ["-i", sandbox.program, *map(str, options)]
    return common | {"environment_class": "bubblewrap", "executable": "env", "wrapper_args": wrapper}


def _spent_by_mini(messages: list[dict[str, Any]]) -> Spending:
    responses = [message.get("extra", {}).get("response") for message in messages]
    usages = [response.get("usage") or {} for response in responses if isinstance(response, dict)]
    return Spending(
        calls=len(usages),
        input_tokens=sum(usage.get("prompt_tokens") or 0 for usage in usages),
        cached_tokens=sum((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0 for usage in usages),
        output_tokens=sum(usage.get("completion_tokens") or 0 for usage in usages),
    )
