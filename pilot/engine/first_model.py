"""Finds a model when none is named, or has the user choose one."""

import importlib
import shlex
import subprocess
from typing import Any

from pilot.base.errors import UsageError
from pilot.engine.user import User
from pilot.llm.local import embedded
from pilot.llm.providers.registry import detect, open_model, store_key
from pilot.schema.events import Note
from pilot.schema.questions import Question, choose
from pilot.schema.settings import Settings


def choose_model(user: User, settings: Settings, flags: dict[str, Any]) -> str:
    """A model that the user picks joins `flags`, as if they had named it."""
    if found := detect(settings):
        user.frontend.show(Note(text=f"Using {found}."))
        return found
    if user.assume_yes or not user.frontend.present:
        raise UsageError(
            "No model was found. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, start Ollama, "
            "or pass --model local to download one that runs here."
        )
    question = choose(
        "Pilot found no key and no running Ollama. Which model should it use?",
        detail=f"The embedded model is free, and manages one-file tools. {embedded.describe_default()}",
        takes_text=False,
        anthropic="Enter an Anthropic key",
        openai="Enter an OpenAI key",
        local="Use the embedded model",
    )
    provider = user.ask(question).choice or "local"
    if provider == "local":
        _install_engine()
    elif key := user.ask(
        Question(kind="secret", text="Paste the key. It is kept in your settings folder:")
    ).text.strip():
        store_key(provider, key)
    else:
        raise UsageError("No key was given. Run the command again when you have one.")
    flags["model"] = open_model(provider, settings).name
    return str(flags["model"])


def _install_engine() -> None:
    if not embedded.is_installed():
        subprocess.run(shlex.split(embedded.install_command()), check=False)
        importlib.invalidate_caches()
