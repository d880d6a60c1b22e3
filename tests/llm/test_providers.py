import stat
import subprocess
import sys

import pytest

from pilot.base.errors import UsageError
from pilot.base.paths import settings_folder
from pilot.llm.messages import Usage
from pilot.llm.presets import PRESETS
from pilot.llm.prices import cost_of
from pilot.llm.profile import FULL, SMALL, guess_profile
from pilot.llm.providers.endpoints import endpoint_for
from pilot.llm.providers.registry import KEY_VARIABLES, detect, known_keys, open_model, store_key
from pilot.llm.tokens import estimate_tokens, fewest_tokens
from pilot.schema.settings import Settings
from tests.llm import streams
from tests.llm.support import ask, model_at


@pytest.fixture(autouse=True)
def own_ollama(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    for name in ("YANDEX_CLOUD_FOLDER", *KEY_VARIABLES):
        monkeypatch.delenv(name, raising=False)


def test_opening_a_model_imports_nothing_heavy():
    script = (
        "import sys; from pilot.llm.providers.registry import open_model; from pilot.schema.settings import Settings\n"
        "for spec in ('anthropic', 'openai', 'ollama:m', 'local'):\n"
        "    assert open_model(spec, Settings(base_url=sys.argv[1])).profile\n"
        "print({'openai', 'anthropic', 'mistralrs', 'huggingface_hub', 'httpx2', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, "http://127.0.0.1:1"], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("spec", "settings", "says"),
    [
        ("antropic:x", {}, "Did you mean anthropic"),
        ("gpt-4o", {}, "PROVIDER:NAME"),
        ("", {}, "PROVIDER:NAME"),
        ("anthropic", {}, "Set ANTHROPIC_API_KEY"),
        ("compatible:m", {}, "--base-url"),
        ("compatible:m", {"base_url": "localhost:8000"}, "http"),
        ("compatible:m", {"base_url": "http://localhost:port"}, "http"),
        ("compatible:m", {"base_url": "http://me:secret@localhost"}, "password"),
        ("compatible:m", {"base_url": "http://localhost", "key_variable": "UNSET_KEY"}, "not set"),
        ("compatible:m", {"base_url": "http://localhost", "key_variable": "sk-secret"}, "not the key"),
        ("compatible:m", {"base_url": "http://localhost", "key_variable": "OPENAI_API_KEY"}, "only ever sent"),
        ("compatible:m", {"base_url": "http://localhost", "headers": {"a": "secret\n"}}, "one line"),
        ("yandex:m", {"base_url": "http://localhost"}, "YANDEX_CLOUD_FOLDER"),
        ("local:./no/such/folder", {}, "not a model"),
    ],
)
def test_bad_usage_names_its_remedy(spec, settings, says):
    with pytest.raises(UsageError, match=says) as raised:
        open_model(spec, Settings(**settings))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("spec", "reply"),
    [
        ("anthropic", streams.anthropic),
        ("openai", streams.responses),
        ("groq", streams.chat),
        ("compatible:m", streams.chat),
    ],
)
def test_no_providers_credentials_go_to_another_address(server, observer, monkeypatch, spec, reply):
    for name in (*KEY_VARIABLES, "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "secret")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Authorization: Bearer secret\nX-Token: secret")
    store_key("openai", "secret")
    server.script(reply("Hi"))
    model_at(server, spec).send(ask(), observer)
    assert not any("secret" in str(headers) for headers in server.headers)


def test_a_gateway_gets_its_own_key_and_headers(server, observer, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", " abc\n")
    server.script(streams.responses("Hi"))
    model_at(server, "openai:deployment", key_variable="GATEWAY_KEY", headers={"X-Team": "a"}).send(ask(), observer)
    assert (server.headers[-1]["authorization"], server.headers[-1]["x-team"]) == ("Bearer abc", "a")


def test_azure_is_reached_under_its_own_path_with_its_own_header(server, observer):
    server.prefix = "/openai"
    server.script(streams.responses("Hi"))
    settings = Settings(base_url=f"{server.url}/openai/v1/", headers={"api-key": "abc"})
    assert open_model("openai:deployment", settings).send(ask(), observer).message.text == "Hi"
    assert (server.bodies[0]["model"], server.headers[-1]["api-key"]) == ("deployment", "abc")


def test_an_address_in_the_environment_gets_the_key_beside_it_but_never_a_stored_one(server, observer, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    store_key("anthropic", "stored")
    server.script(streams.anthropic("Hi"), streams.anthropic("Hi"))
    open_model("anthropic", Settings()).send(ask(), observer)
    assert server.headers[-1]["authorization"] == "Bearer none"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "paired")
    open_model("anthropic", Settings()).send(ask(), observer)
    assert server.headers[-1]["authorization"] == "Bearer paired"


@pytest.mark.parametrize(
    "models",
    [
        {"model": "openai:m", "models": {"debugger": "anthropic"}},
        {"model": "anthropic", "models": {"debugger": "compatible:m"}},
        {"models": {"debugger": "anthropic"}},
    ],
)
def test_a_base_url_does_not_capture_a_second_provider(server, models):
    with pytest.raises(UsageError, match="Set ANTHROPIC_API_KEY"):
        model_at(server, "anthropic", **models)


def test_yandex_models_are_named_within_their_folder(server, observer, monkeypatch):
    monkeypatch.setenv("YANDEX_CLOUD_FOLDER", "b1g")
    server.script(streams.chat("Hi"))
    model_at(server, "yandex:yandexgpt/rc").send(ask(), observer)
    assert (server.bodies[0]["model"], server.headers[-1]["openai-project"]) == ("gpt://b1g/yandexgpt/rc", "b1g")


def test_an_entered_key_is_private_and_found_again(monkeypatch):
    store_key("groq", "old")
    store_key("openai", " sk-entered\n")
    assert stat.S_IMODE((settings_folder() / "keys.json").stat().st_mode) == 0o600
    assert detect(Settings()) == open_model("openai", Settings()).name
    assert endpoint_for("openai", Settings(), configured=True).key == "sk-entered"
    monkeypatch.setenv("GEMINI_API_KEY", "from-environment")
    assert detect(Settings()).startswith("gemini:")
    settings = Settings(headers={"Authorization": "Bearer in-header", "X-Team": "blue"})
    assert known_keys(settings) == ["from-environment", "sk-entered", "in-header", "old"]


@pytest.mark.parametrize(("provider", "key"), [("openai", ""), ("openai", "sk a"), ("openai", "sk…"), ("ollama", "k")])
def test_a_key_that_cannot_work_is_not_stored(provider, key):
    with pytest.raises(UsageError):
        store_key(provider, key)
    assert known_keys(Settings()) == []


def test_detection_falls_to_an_ollama_model_that_can_chat(server):
    assert detect(Settings()) is None
    names = ["pilot-window/coder:8192", "bge:latest", "coder:7b"]
    server.pages["/api/tags"] = {"models": [{"name": name} for name in names]}
    server.pages["/api/show"] = lambda body: {"capabilities": ["embedding" if "bge" in body["model"] else "completion"]}
    assert detect(Settings()) == "ollama:coder:7b"
    assert detect(Settings(base_url=server.url)) == "compatible:default"


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9000", "http://127.0.0.1:9000/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("https://localhost/", "https://localhost/v1"),
        ("localhost:9000/ollama", "http://localhost:9000/ollama/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert endpoint_for("ollama", Settings(), configured=True).address == address


@pytest.mark.parametrize(
    "name", ["SmolLM2-135M", "smollm2:latest", "Qwen3-4B-Instruct-2507", "qwen2.5:0.5b", "gemma3n:e4b", "llama3.2"]
)
def test_small_models_are_known_by_name(name):
    assert guess_profile(name) == SMALL
    assert open_model(f"ollama:{name}", Settings(profile="full")).profile == FULL


@pytest.mark.parametrize(
    "name", ["gpt-5.4-mini", "qwen3:30b-a3b", "Qwen2.5-7B-Instruct-1M", "mixtral:8x7b", "llama3.2-vision", "m-4bit"]
)
def test_other_models_get_the_full_profile(name):
    assert guess_profile(name) == FULL


def test_cached_tokens_are_priced_at_their_own_rates():
    usage = Usage(input=100_000, cache_read=80_000, cache_write=10_000, output=1_000, reasoning=500)
    dollars = (10_000 * 3 + 80_000 * 0.3 + 10_000 * 3.75 + 1_000 * 15) / 1e6
    assert cost_of("anthropic:claude-sonnet-4-5", usage) == pytest.approx(dollars)


def test_prices_are_never_invented():
    usage = Usage(input=1000, output=1000)
    assert {cost_of(name, usage) for name in ("openai:unheard-of", "compatible:gpt-4o", "nonsense")} == {None}
    assert {cost_of(f"{name}:gpt-4o", usage) for name in ("local", "ollama", "lmstudio", "llamacpp")} == {0.0}
    assert all(cost_of(f"{name}:{each.default_model}", usage) for name, each in PRESETS.items() if each.price_list)


@pytest.mark.parametrize(
    ("text", "tokens"), [("", 0), ("The quick brown fox jumps.", 6), ("3141592653", 10), ("请写一个计算器", 7)]
)
def test_estimates_err_on_their_own_side(text, tokens):
    assert fewest_tokens(text) <= tokens <= estimate_tokens(text) <= 2 * tokens
