import re
import shutil
import socket

import pytest

from pilot.base.paths import cache_folder
from pilot.checks.browser import chromium
from pilot.checks.environment import Unrunnable
from pilot.engine.doctor import examine
from pilot.llm.errors import ModelError
from pilot.llm.fallbacks import retries
from pilot.llm.local import embedded, weights
from pilot.schema.settings import Settings
from pilot.shell.sandbox import bubblewrap
from tests.llm.server import Server, error
from tests.llm.streams import call_piece, chat, chunk
from tests.llm.support import Recorder

SMALL_MODEL = (chat("OK"), chat('{"sky": "clear"}'))
FULL_MODEL = (*SMALL_MODEL, [call_piece(0, '{"city": "Oslo"}', "LookUp", "c1"), chunk("tool_calls")])
USUAL_BROWSERS = chromium._PROGRAMS


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """It stands in for Ollama too, and the machine has no browser."""
    monkeypatch.setattr(chromium, "_PROGRAMS", ())
    monkeypatch.setattr(retries, "sleep", lambda _: None)
    with Server() as running:
        monkeypatch.setenv("OLLAMA_HOST", running.url)
        yield running
    assert not running.unscripted


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    asked = []

    def fetch(model, _):
        asked.append(model)
        raise ModelError("Cannot download it (the hub answered 403). Choose another model.")

    monkeypatch.setattr(weights, "fetch", fetch)
    monkeypatch.setattr(embedded, "is_installed", lambda: True)
    return asked


@pytest.fixture
def about(tmp_path):
    def findings(*subjects, **settings):
        found = list(examine(tmp_path, Settings(**settings), Recorder()))
        assert all(finding.remedy for finding in found if not finding.ok)
        return [finding for finding in found if not subjects or finding.subject in subjects]

    return findings


def test_a_sound_set_up_has_no_failure_and_nothing_is_left_behind(server, about, tmp_path):
    server.script(*FULL_MODEL)
    findings = about(model="compatible:coder", base_url=f"{server.url}/v1")
    subjects = ["git", "sandbox", "browser", "model", "endpoint", "key", "schemas", "tools", "window", "profile"]
    assert [finding.subject for finding in findings] == subjects
    assert [finding for finding in findings if finding.status == "failed"] == []
    assert findings[0].detail.startswith("git version")
    assert [*tmp_path.iterdir(), *cache_folder().glob("projects/*")] == []


def test_missing_git_fails_and_the_rest_is_still_examined(about, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    git, model = about("git", "model")
    assert (git.status, git.remedy.split()[0], model.subject) == ("failed", "Install", "model")


@pytest.mark.parametrize(
    ("setting", "status", "remedy"),
    [("auto", "missing", "(?i)bubblewrap|Linux"), ("required", "failed", '"auto"'), ("off", "missing", '"auto"')],
)
def test_a_weaker_sandbox_fails_only_where_the_full_one_is_required(about, monkeypatch, setting, status, remedy):
    def find(*_, **__):
        raise bubblewrap.Unavailable("bubblewrap is not installed")

    monkeypatch.setattr(bubblewrap, "find", find)
    [sandbox] = about("sandbox", sandbox=setting)
    assert sandbox.status == status
    assert re.search(remedy, sandbox.remedy)


def test_a_sandbox_in_which_no_command_runs_fails(about, monkeypatch):
    monkeypatch.setattr(bubblewrap, "find", lambda *_, **__: shutil.which("false"))
    [sandbox] = about("sandbox")
    assert (sandbox.status, sandbox.detail) == ("failed", "A command cannot run in it (exit status 1).")


@pytest.mark.parametrize(("named", "status"), [(None, "missing"), ("/no/such/browser", "failed")])
def test_a_browser_is_optional_unless_one_is_named(about, named, status):
    [browser] = about("browser", browser=named)
    assert browser.status == status


@pytest.mark.browser
def test_a_real_browser_is_started(about, monkeypatch):
    monkeypatch.setattr(chromium, "_PROGRAMS", USUAL_BROWSERS)
    try:
        program = chromium.find_browser()
    except Unrunnable as remedy:
        pytest.skip(str(remedy))
    [browser] = about("browser")
    assert (browser.status, browser.detail) == ("ok", f"{program} starts.")


@pytest.mark.parametrize("installed", [True, False])
def test_without_a_model_none_is_downloaded(about, monkeypatch, downloads, installed):
    monkeypatch.setattr(embedded, "is_installed", lambda: installed)
    [model] = about("model")
    assert (model.status, downloads) == ("failed", [])
    assert "--model local" in model.remedy
    assert (embedded.install_command() in model.remedy) != installed


def test_a_local_model_that_is_named_is_fetched(about, downloads):
    [endpoint] = about("endpoint", model="local")
    assert (downloads, endpoint.status, endpoint.remedy) == (["default"], "failed", "Choose another model.")


def test_a_running_ollama_is_detected_and_tried(server, about):
    server.pages["/api/tags"] = {"models": [{"name": "coder:1b"}]}
    server.script(*SMALL_MODEL)
    model, schemas = about("model", "schemas")
    assert (model.detail, schemas.status) == ("ollama:coder:1b (detected as the default).", "ok")


def test_each_model_is_tried_once_and_one_failure_hides_no_other(server, about):
    server.script(*FULL_MODEL, *SMALL_MODEL)
    models = {"architect": "ollama:big", "debugger": "anthropic", "hunk_reviewer": "ollama:m-1b"}
    default, keyless, reviewer = about("model", model="ollama:big", models=models)
    assert [body["model"] for body in server.bodies] == ["big"] * 3 + ["m-1b"] * 2
    assert default.detail == "ollama:big (the default, for architect)."
    assert reviewer.detail == "ollama:m-1b (for hunk_reviewer)."
    assert (keyless.status, "debugger" in keyless.detail) == ("failed", True)
    assert keyless.remedy.startswith("Set ANTHROPIC_API_KEY")


def test_a_wrong_key_is_told_from_a_wrong_address_and_is_not_shown(server, about, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "sk-secret")
    server.script(error(401, "Not sk-secret"))
    endpoint, key = about("endpoint", "key", base_url=f"{server.url}/v1", key_variable="GATEWAY_KEY")
    assert (endpoint.status, key.status, key.remedy) == ("ok", "failed", "Check GATEWAY_KEY.")
    assert "secret" not in key.detail

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        [endpoint] = about("endpoint", "key", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert (endpoint.status, endpoint.remedy.split(",")[0]) == ("failed", "Start the server")


def test_a_gateway_without_a_key_is_told_how_to_get_one(server, about):
    server.script(error(401, "No"))
    [key] = about("key", model="groq", base_url=f"{server.url}/v1")
    assert key.remedy.startswith("Put this endpoint's key in a variable")
