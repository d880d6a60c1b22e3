"""Finds a model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import json
import logging
import re
import shutil
from pathlib import Path
from typing import Any

from pilot.base.errors import UsageError
from pilot.llm.errors import ModelError
from pilot.llm.observer import Observer

DEFAULT = "Qwen/Qwen3-4B-Instruct-2507"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_WANTED = re.compile(
    r"(model[^/]*\.safetensors(\.index\.json)?|(generation_)?config\.json|(tokenizer|special_tokens|chat_template)[^/]*\.(json|jinja))"
)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class _Unavailable(ModelError):
    """The hub will not hand over this model; it may hand over another."""


def path_named(model: str) -> Path | None:
    """The folder or GGUF file that `model` names, or None if it names a model on the hub."""
    path = Path(model).expanduser() if model.startswith("~/") else Path(model)
    if model != "default" and (_is_complete(path) or (path.suffix == ".gguf" and path.is_file())):
        return path.absolute()
    if model == "default" or (_HUB_ID.fullmatch(model) and path.suffix != ".gguf"):
        return None
    raise UsageError(
        f"{model!r} is not a model. After `local:`, write a Hugging Face id such as {FALLBACK}, a GGUF file, "
        "or a folder with config.json, tokenizer.json and safetensors weights."
    )


def fetch(model: str, observer: Observer) -> tuple[str, Path]:
    """Return the id that `model` came to mean, and its folder. A model that is already here needs no network."""
    if model != "default":
        return model, _cached(model) or _download(model, observer)
    try:
        return DEFAULT, _cached(DEFAULT) or _download(DEFAULT, observer)
    except _Unavailable as error:
        observer.notice(f"{str(error).partition('. ')[0]}. Using {FALLBACK} instead.")
        return FALLBACK, _cached(FALLBACK) or _download(FALLBACK, observer)


def _cached(model: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(model, "config.json")
    return Path(config).parent if isinstance(config, str) and _is_complete(Path(config).parent) else None


def _is_complete(folder: Path) -> bool:
    """An interrupted download leaves some of the files."""
    index = folder / "model.safetensors.index.json"
    try:
        shards = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
        return all((folder / name).is_file() for name in ("config.json", "tokenizer.json", *shards))
    except (OSError, ValueError, KeyError):
        return False


def _download(model: str, observer: Observer) -> Path:
    import httpx2
    from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        listed = HfApi().model_info(model, files_metadata=True, timeout=15).siblings or []
        # A mirror of the hub may list no sizes.
        sizes = {
            file.rfilename: file.size or get_hf_file_metadata(hf_hub_url(model, file.rfilename)).size or 0
            for file in listed
            if _WANTED.fullmatch(file.rfilename)
        }
        has_weights = any(name.endswith(".safetensors") for name in sizes)
        if not (has_weights and sizes.keys() >= {"config.json", "tokenizer.json"}):
            raise ModelError(f"{model} has no safetensors weights with a tokenizer.json. Choose another model.")
        meter = _Meter(f"Downloading {model}", sum(sizes.values()), observer)
        meter.require_space(Path(constants.HF_HUB_CACHE))
        # config.json comes last, because it is what marks the model as cached.
        for name in sorted(sizes, key=lambda name: (name == "config.json", sizes[name])):
            file = Path(hf_hub_download(model, name, tqdm_class=meter.bar_class()))
            meter.finish_file(file.stat().st_size)
    except (httpx2.HTTPError, OSError, ValueError, RuntimeError) as error:
        raise _Unavailable(f"Cannot download {model} ({_cause(error)}). {_remedy(error)}") from error
    return file.parent


def _status(error: Exception) -> int | None:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return getattr(response, "status_code", None)


def _cause(error: Exception) -> str:
    if status := _status(error):
        return f"the hub answered {status}"
    return str(error).strip().partition("\n")[0].partition(". ")[0][:200] or type(error).__name__


def _remedy(error: Exception) -> str:
    if _status(error) in (401, 403, 404):
        return "Check its id, set HF_TOKEN if it is gated, or choose another model."
    return "Check the network and the free disk space, or name a folder with --model local:PATH."


class _Meter:
    """Reports the files of one model as a single download."""

    def __init__(self, label: str, total: int, observer: Observer) -> None:
        self._label = label
        self._total = total
        self._observer = observer
        self._finished = 0

    def require_space(self, cache: Path) -> None:
        free = shutil.disk_usage(next(folder for folder in (cache, *cache.parents) if folder.exists())).free
        if free < self._total:
            raise OSError(f"it needs {self._total / 1e9:.1f} GB in {cache}, where {free / 1e9:.1f} GB are free")

    def finish_file(self, size: int) -> None:
        self._finished += size
        self.report(0)

    def report(self, of_this_file: int) -> None:
        self._observer.progress(self._label, self._finished + of_this_file, self._total or None)

    def bar_class(self) -> Any:
        """The hub's client reports progress only to a tqdm class."""
        from huggingface_hub.utils.tqdm import tqdm

        meter = self

        class Bar(tqdm):
            def __init__(self, *_: object, initial: int = 0, **__: object) -> None:
                super().__init__(disable=True)  # type: ignore[no-untyped-call]
                self._received = initial

            def update(self, n: float | None = 1) -> None:
                self._received += int(n or 0)
                meter.report(self._received)

        return Bar
