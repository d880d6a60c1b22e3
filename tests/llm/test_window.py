import pytest

from pilot.llm.errors import PromptTooLong
from pilot.llm.tokens import estimate_request
from tests.llm.server import Whole, error
from tests.llm.streams import chat
from tests.llm.support import ask, model_at

TEN_THOUSAND_TOKENS = "the quick brown fox jumps over the lazy dog. " * 1000


@pytest.mark.parametrize(
    "entry", [{"meta": {"n_ctx": 5000}}, {"max_model_len": 5000}, {"context_length": 5000}, {"context_window": 5000}]
)
def test_the_endpoint_is_asked_unless_the_window_is_set(server, entry):
    server.pages["/v1/models"] = {"data": [{"id": "other", "context_length": 99_999}, {"id": "coder", **entry}]}
    assert model_at(server).window == 5000
    assert model_at(server, window=3000).window == 3000


def test_otherwise_the_window_is_looked_up_or_assumed(server):
    assert model_at(server, "openai:gpt-4o").window == 128_000
    assert model_at(server).window == 32_768
    assert model_at(server, "compatible:coder-1b").window == 8_192


def test_the_reply_is_limited_to_what_the_window_leaves(server, observer):
    server.script(chat("Hi"))
    model_at(server, window=4096).send(ask(max_output_tokens=16_000), observer)
    assert server.bodies[0]["max_tokens"] == 4096 - estimate_request(ask())


def test_a_prompt_beyond_the_window_is_never_sent(server, observer):
    with pytest.raises(PromptTooLong, match="8,192") as raised:
        model_at(server, window=8192).send(ask(TEN_THOUSAND_TOKENS), observer)
    assert raised.value.allowed_tokens == 6144
    assert not server.bodies


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "exceeds the available context size", type="exceed_context_size_error", n_ctx=8000),
        error(400, "This model's maximum context length is 8000 tokens. However, you requested 14000 tokens"),
        error(400, "prompt is too long: 10000 tokens > 8000 maximum"),
        error(400, "The input token count (10000) exceeds the maximum number of tokens allowed (8000)."),
        error(
            429, "Request too large for m on tokens per min (TPM): Limit 8000, Requested 14000.", {"retry-after": "1"}
        ),
        error(413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 14000"),
        error(429, "This request would exceed your rate limit of 8,000 input tokens per minute."),
    ],
)
def test_an_overflow_says_how_far_to_shrink_and_is_remembered(server, observer, waits, answer):
    server.script(answer)
    model = model_at(server)
    with pytest.raises(PromptTooLong) as raised:
        model.send(ask(TEN_THOUSAND_TOKENS), observer)
    assert (raised.value.allowed_tokens, model.window, waits) == (6000, 8000, [])


def test_the_next_prompt_must_be_smaller_even_if_the_estimate_said_that_it_fits(server, observer):
    server.script(error(400, "prompt is too long: 40000 tokens > 32768 maximum"))
    request = ask(TEN_THOUSAND_TOKENS)
    with pytest.raises(PromptTooLong) as raised:
        model_at(server).send(request, observer)
    assert raised.value.allowed_tokens < estimate_request(request)


def test_an_overflow_may_name_no_limit(server, observer):
    server.script(Whole(413, "<h1>Too large</h1>"))
    with pytest.raises(PromptTooLong) as raised:
        model_at(server).send(ask(), observer)
    assert raised.value.allowed_tokens is None


@pytest.mark.parametrize(
    "answer",
    [
        error(413, "Request too large on tokens per minute (TPM): Limit 8192, Requested 16020"),
        error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
        error(400, "`max_tokens` must be less than or equal to `8192`, which is less than the `context_window`"),
        error(400, "max_tokens: 16000 > 8192, which is the maximum allowed number of output tokens for m-20241022"),
    ],
)
def test_where_only_the_reply_limit_is_too_high_it_is_lowered_for_good(server, observer, answer):
    server.script(answer, chat("One"), chat("Two"))
    model = model_at(server)
    for _ in range(2):
        model.send(ask(max_output_tokens=16_000), observer)
    assert all(8000 < body["max_tokens"] <= 8192 for body in server.bodies[1:])


@pytest.mark.parametrize("read", [2048, 2050, 8192])
def test_silent_truncation_is_noticed(server, observer, read):
    server.script(chat("Sure", read=read))
    model = model_at(server)
    with pytest.raises(PromptTooLong, match="silently") as raised:
        model.send(ask(TEN_THOUSAND_TOKENS), observer)
    assert raised.value.allowed_tokens < model.window == read
    assert observer.failures[0][1].input == read


@pytest.mark.parametrize(
    ("text", "read"),
    [(TEN_THOUSAND_TOKENS, 10_011), (TEN_THOUSAND_TOKENS, 10), (f"{' ' * 60}x{'=' * 79}\n" * 400, 2_100)],
    ids=["prose", "placeholder count", "padding"],
)
def test_a_whole_prompt_is_not_taken_for_a_truncated_one(server, observer, text, read):
    server.script(chat("Sure", read=read))
    assert model_at(server).send(ask(text), observer).usage.input == read


def test_a_power_of_two_is_no_window_once_more_has_been_read(server, observer):
    server.script(chat("Sure", read=10_011), chat("Sure", read=8192))
    model = model_at(server)
    assert [model.send(ask(TEN_THOUSAND_TOKENS), observer).usage.input for _ in range(2)] == [10_011, 8192]
