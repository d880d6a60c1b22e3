"""Finds a model when none is named, or has the user choose one."""

import importlib
import shlex
import subprocess

from pilot.cli.invocation import Invocation
from pilot.errors import UsageError
from pilot.events import Note
from pilot.llm import local
from pilot.llm.providers import detect, open_model, store_key
from pilot.questions import Question, choose
from pilot.settings import Settings


def choose_model(call: Invocation, settings: Settings) -> str:
    if found := detect(settings):
        call.human.show(Note(text=f"Using {found}."))
        return found
    if call.yes or not call.human.present:
        raise UsageError(
            "No model was found. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, start Ollama, "
            "or pass --model local to download one that runs here."
        )
    question = choose(
        "Pilot found no key and no running Ollama. Which model should it use?",
        detail=f"The embedded model is free, and manages one-file tools. {local.describe_default()}",
        takes_text=False,
        anthropic="Enter an Anthropic key",
        openai="Enter an OpenAI key",
        local="Use the embedded model",
    )
    provider = call.ask(question).choice or "local"
    if provider == "local":
        _install_engine()
    elif key := call.ask(
        Question(kind="secret", text="Paste the key. It is kept in your settings folder:")
    ).text.strip():
        store_key(provider, key)
    else:
        raise UsageError("No key was given. Run the command again when you have one.")
    call.flags["model"] = open_model(provider, settings).name
    return str(call.flags["model"])


def _install_engine() -> None:
    if not local.is_installed():
        subprocess.run(shlex.split(local.install_command()), check=False)
        importlib.invalidate_caches()
