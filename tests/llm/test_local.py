import hashlib
import os
import shlex
import sys
import tomllib

import psutil
import pytest

from pilot.base.paths import cache_folder
from pilot.llm.decisions import parse_decision, schema_of
from pilot.llm.errors import ModelError
from pilot.llm.local import embedded, weights
from pilot.llm.probe import Weather
from pilot.llm.profile import SMALL
from pilot.llm.providers.registry import open_model
from pilot.schema.settings import Settings
from tests.llm.server import Whole, error
from tests.llm.support import Recorder, ask

needs_engine = pytest.mark.skipif(not embedded.is_installed(), reason="needs the `local` extra")
TINY_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = {"config.json": "{}", "tokenizer.json": "{ }", "model.safetensors": "w" * 1000, "onnx/model.onnx": "unwanted"}


@pytest.fixture
def hub(server, monkeypatch, tmp_path):
    """A hub that refuses the default model and has the fallback."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    server.pages[f"/api/models/{weights.DEFAULT}"] = error(403, "Forbidden")
    listing = {"id": weights.FALLBACK, "siblings": [{"rfilename": name} for name in FILES]}
    server.pages[f"/api/models/{weights.FALLBACK}"] = listing
    for name, content in FILES.items():
        headers = {"etag": hashlib.sha1(content.encode()).hexdigest(), "x-repo-commit": "a" * 40}
        server.pages[f"/{weights.FALLBACK}/resolve/main/{name}"] = Whole(200, content, headers)
    return server


@needs_engine
def test_a_refused_default_falls_back_and_says_so(hub, observer, capfd):
    name, folder = weights.fetch("default", observer)
    assert name == weights.FALLBACK
    assert sorted(file.name for file in folder.iterdir()) == ["config.json", "model.safetensors", "tokenizer.json"]
    assert all(part in observer.notices[0] for part in (weights.DEFAULT, "403", weights.FALLBACK))
    assert observer.downloads == sorted(observer.downloads)
    assert observer.downloads[-1] == (1005, 1005)
    assert capfd.readouterr() == ("", "")


@needs_engine
def test_a_downloaded_model_needs_no_hub_but_half_of_one_does(hub, observer):
    _, folder = weights.fetch(weights.FALLBACK, observer)
    hub.pages.clear()
    hub.headers.clear()
    assert weights.fetch(weights.FALLBACK, observer)[1] == folder
    assert not hub.headers
    assert weights.fetch("default", observer)[1] == folder

    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match=r"Cannot download .*404"):
        weights.fetch(weights.FALLBACK, observer)


@needs_engine
def test_a_broken_model_leaves_nothing_in_the_cache(tmp_path, observer):
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(ModelError, match="cannot prepare"):
        open_model(f"local:{tmp_path}", Settings()).send(ask(), observer)
    assert not [entry for entry in (cache_folder() / "models").iterdir() if entry.is_dir()]


def test_a_missing_engine_says_how_to_install_it(observer, monkeypatch):
    monkeypatch.setattr(embedded, "find_spec", lambda _: None)
    model = open_model("local", Settings())
    assert (model.profile, model.concurrent, model.sees_images, model.window) == (SMALL, False, False, 8192)
    with pytest.raises(ModelError, match="not installed") as raised:
        model.send(ask(), observer)
    assert str(raised.value).endswith(embedded.install_command())


@pytest.mark.parametrize(
    ("has_pip", "installer"),
    [(True, [sys.executable, "-m", "pip", "install"]), (False, ["uv", "pip", "install", "--python", sys.executable])],
)
def test_the_install_command_names_the_extras_own_packages(monkeypatch, pytestconfig, has_pip, installer):
    monkeypatch.setattr(embedded, "find_spec", lambda _: has_pip)
    monkeypatch.setattr(embedded.shutil, "which", lambda name: f"/bin/{name}")
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    assert shlex.split(embedded.install_command()) == [*installer, *project["optional-dependencies"]["local"]]


@needs_engine
@pytest.mark.real_model
def test_a_real_model_keeps_to_its_constraints_and_memory_and_is_quantised_once(observer, capfd, monkeypatch):
    # The engine's threads spin while they wait for each other, which is ruinous beside other tests.
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")
    monkeypatch.delenv("RUST_LOG", raising=False)
    model = open_model(TINY_MODEL, Settings())

    opening = "héllo.py (*)\n```python\n"
    code = ask("Write hello world in Python.", opening=opening, stop=("\n",), temperature=0, max_output_tokens=60)
    reply = model.send(code, observer)
    assert reply.stop == "done"
    assert reply.message.text == "".join(observer.deltas)
    assert reply.message.text.startswith(opening)
    assert reply.message.text.removeprefix(opening).count("\n") == 1

    reply = model.send(ask("How is the sky?", decision=schema_of(Weather)), observer)
    assert parse_decision(reply.message.text, Weather).sky in ("clear", "cloudy")
    assert reply.usage.input > 10

    assert model.send(ask("Tell a long story.", temperature=0, max_output_tokens=3), observer).stop == "length"

    before = psutil.Process().memory_info().rss
    for number in range(8):
        model.send(ask(f"Count from {number}.", max_output_tokens=1), observer)
    assert psutil.Process().memory_info().rss - before < 40e6, "a call that the engine keeps takes 12 MB"

    [shard] = cache_folder().glob("models/*/*.uqff")
    written, second_start = shard.stat().st_mtime_ns, Recorder()
    monkeypatch.setattr(embedded, "_runners", {})
    open_model(TINY_MODEL, Settings()).send(ask(max_output_tokens=1), second_start)
    assert [notice.split()[0] for notice in second_start.notices] == ["Loading"]
    assert shard.stat().st_mtime_ns == written
    assert capfd.readouterr() == ("", "")
    assert "RUST_LOG" not in os.environ
