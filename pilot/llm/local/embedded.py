"""The embedded engine: mistral.rs, in this process."""

import json
import os
import re
import shlex
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pilot.llm.adapter import Adapter, Arrival, Failure, Feature, Features
from pilot.llm.errors import ModelError
from pilot.llm.fallbacks import schemas
from pilot.llm.fallbacks.shaping import alternating
from pilot.llm.local import weights
from pilot.llm.local.quantisation import first_shard
from pilot.llm.messages import Reply, Request, Usage
from pilot.llm.observer import Observer

if TYPE_CHECKING:
    import mistralrs

REQUIREMENTS = ("huggingface-hub>=2.8", "mistralrs>=0.9.5")
"""The `local` extra."""

# Attention memory grows with the prompt, so a model's whole window is no use on a laptop.
_USUAL_WINDOW = 8_192

_engine_lock = threading.Lock()
_runners: dict[Path, "mistralrs.Runner"] = {}


def is_installed() -> bool:
    return all(find_spec(package) for package in ("mistralrs", "huggingface_hub"))


def install_command() -> str:
    """Installs the engine for the running interpreter. The environments that uv makes have no pip."""
    python = sys.executable
    installer = ["uv", "pip", "install", "--python", python]
    if find_spec("pip") or not shutil.which("uv"):
        installer = [python, "-m", "pip", "install"]
    return shlex.join([*installer, *REQUIREMENTS])


def describe_default() -> str:
    return (
        f"{weights.DEFAULT} runs on this machine. It downloads 8 GB from huggingface.co once, and needs 11 GB of "
        f"disk and about 6 GB of memory, more during its first start. If it cannot be had, Pilot uses "
        f"{weights.FALLBACK}: a 3.4 GB download, 5 GB of disk and 4 GB of memory, 10 GB during its first start."
    )


class LocalAdapter(Adapter):
    place = "The embedded engine"
    concurrent = False
    in_process = True
    schema_use = "grammar"
    lacks = frozenset(Feature) - {Feature.SCHEMA, Feature.SYSTEM_ROLE, Feature.TEMPERATURE}

    def __init__(self, model: str) -> None:
        self._model = model
        self._path = weights.path_named(model)
        self._runner: mistralrs.Runner | None = None

    def window(self) -> int | None:
        trained = self._runner.max_sequence_length() if self._runner else None
        return min(trained or _USUAL_WINDOW, _USUAL_WINDOW)

    def lacks_for(self, request: Request) -> Features:
        return self.lacks | {Feature.SCHEMA} if request.tools else self.lacks

    def prepare(self, observer: Observer) -> None:
        if self._runner:
            return
        if not is_installed():
            raise ModelError(f"The embedded engine is not installed. Run: {install_command()}")
        with _engine_lock:
            name, source = (self._model, self._path) if self._path else weights.fetch(self._model, observer)
            if source not in _runners:
                _runners[source] = _load(name, source, observer)
            self._runner = _runners[source]

    def stream(self, request: Request, lacking: Features, observer: Observer) -> Reply:
        import mistralrs

        assert self._runner, "prepare() comes first"
        arrival = Arrival(observer)
        call = mistralrs.ChatCompletionRequest(
            model="default",
            messages=[{"role": message.role, "content": message.text} for message in alternating(request.messages)],
            max_tokens=request.max_output_tokens,
            temperature=request.temperature,
            stream=True,
            enable_thinking=False,
            **_grammar(request, lacking),
        )
        with _engine_lock:
            chunks: Any = None
            try:
                chunks = self._runner.send_chat_completion_request(call)
                while arrival.stop == "cut" and not observer.is_cancelled and (chunk := next(chunks, None)):
                    _take(chunk, arrival, request)
            except (ValueError, RuntimeError) as error:
                raise Failure(" ".join(str(error).split())[:400], status=400) from None
            finally:
                # The engine generates for as long as the iterator lives, and a traceback would keep it alive.
                del chunks
        return arrival.reply()


def _grammar(request: Request, lacking: Features) -> dict[str, Any]:
    if request.decision and Feature.SCHEMA not in lacking:
        # With free whitespace, a small model can pad its JSON until the tokens run out.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        shape = schemas.for_grammar(request.decision) | {"x-guidance": layout}
        return {"grammar_type": "json_schema", "grammar": json.dumps(shape)}
    if request.opening:
        literal = re.sub(r"[\x00-/:-@\[-`{-\x7f]", lambda mark: f"\\x{ord(mark[0]):02x}", request.opening)
        return {"grammar_type": "regex", "grammar": f"{literal}(?s:.*)"}
    return {}


def _take(chunk: "mistralrs.ChatCompletionChunkResponse", arrival: Arrival, request: Request) -> None:
    choice = chunk.choices[0]
    delta = choice.delta.content or ""
    arrival.think(choice.delta.reasoning_content)
    if chunk.usage:
        arrival.usage = Usage(input=chunk.usage.prompt_tokens, output=chunk.usage.completion_tokens)
    # The engine's own stop sequences would match inside the opening, and are left out of the text.
    end = None if request.decision else _end_of_stop(arrival.text + delta, request)
    arrival.write(delta if end is None else delta[: end - len(arrival.text)])
    if end is not None or choice.finish_reason == "stop":
        arrival.stop = "done"
    elif choice.finish_reason == "length":
        arrival.stop = "length"


def _end_of_stop(text: str, request: Request) -> int | None:
    starts = {stop: text.find(stop, len(request.opening)) for stop in request.stop if stop}
    return min((start + len(stop) for stop, start in starts.items() if start >= 0), default=None)


def _load(name: str, source: Path, observer: Observer) -> "mistralrs.Runner":
    shard = None if source.is_file() else first_shard(name, source, observer)
    observer.notice(f"Loading {name}.")
    with _quiet_engine():
        from mistralrs import Runner, Which

        which: Any
        if shard:
            which = Which.Plain(model_id=str(source), from_uqff=str(shard))
        else:
            # The engine cannot rebuild every tokenizer from a GGUF file alone.
            tokenizer = source.with_name("tokenizer.json")
            which = Which.GGUF(
                quantized_model_id=str(source.parent),
                quantized_filename=source.name,
                tokenizer_json=str(tokenizer) if tokenizer.exists() else None,
            )
        try:
            # On a CPU the prefix cache is never emptied, whatever its size is set to: it would keep every call.
            return Runner(which=which, token_source="none", max_seqs=1, prefix_cache_n=0)
        except (ValueError, RuntimeError) as error:
            remedy = f"Delete {shard.parent} to prepare it afresh" if shard else "Put its tokenizer.json beside it"
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(
                f"The embedded engine cannot load {name} ({cause}). {remedy}, or change --model."
            ) from error


@contextmanager
def _quiet_engine() -> Iterator[None]:
    """The engine reads its log level once. It is put back, or the apps that Pilot runs would inherit it."""
    earlier = os.environ.get("RUST_LOG")
    os.environ["RUST_LOG"] = "off"
    try:
        yield
    finally:
        if earlier is None:
            del os.environ["RUST_LOG"]
        else:
            os.environ["RUST_LOG"] = earlier
