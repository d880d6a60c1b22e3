import pytest

from pilot.context.budget import Allowance, OverBudget, spending_of
from pilot.llm.messages import Usage
from pilot.llm.prices import cost_of, priced_as
from pilot.schema.settings import Settings
from tests.llm.support import ask

SONNET = "anthropic:claude-sonnet-5-5"


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("anthropic:claude-opus-99-1", "claude-opus-"),
        ("anthropic:claude-haiku-99-20990101", "claude-haiku-"),
        ("openai:gpt-99.1-sol", "-sol"),
        ("gemini:gemini-99-flash-lite-preview", "-flash-lite"),
        ("openrouter:anthropic/claude-sonnet-99", "anthropic/claude-sonnet-"),
    ],
)
def test_an_unlisted_model_costs_what_the_newest_of_its_family_does(name, family):
    relative, usage = priced_as(name), Usage(input=1000, output=1000)
    assert family in relative
    assert cost_of(name, usage) == cost_of(relative, usage) > 0


def test_the_newest_relative_is_taken():
    assert priced_as("anthropic:claude-opus-99") >= "anthropic:claude-opus-5-5"


@pytest.mark.parametrize("name", [SONNET, "anthropic:claude-nonesuch-9", "compatible:claude-opus-99", "ollama:m"])
def test_a_listed_model_and_one_without_a_family_have_no_stand_in(name):
    assert priced_as(name) is None


@pytest.mark.parametrize("unpriced", ["compatible:m", "ollama:m"])
def test_the_default_token_cap_counts_only_what_money_cannot_hold(unpriced):
    usage = Usage(input=6_000_000, cache_read=5_400_000)
    allowance = Allowance(Settings(), [spending_of(SONNET, usage)])
    assert allowance.limited(ask(), unpriced) == ask()
    allowance.pay(spending_of(unpriced, usage))
    assert allowance.limited(ask(), SONNET) == ask()
    with pytest.raises(OverBudget, match="--max-tokens"):
        allowance.limited(ask(), unpriced)
