"""An example's first word may be the program's name, or the start of its input."""

import pytest


def example_arguments(pilot):
    return [list(check.how.runs[0].args) for check in pilot.state().checks]


@pytest.fixture(autouse=True)
def small_profile(private_settings, monkeypatch):
    monkeypatch.setenv("PILOT_PROFILE", "small")


def test_initials_keep_both_words(pilot):
    pilot.new(description="Print the initials. For example, `ada lovelace` prints `AL`", status=3)
    pilot.answer("approve")
    assert example_arguments(pilot) == [["ada lovelace"]]


@pytest.mark.parametrize(("answer", "args"), [("input", ["len hello"]), ("program", ["hello"])])
def test_a_doubtful_first_word_is_asked_about_even_under_yes(pilot, answer, args):
    ran = pilot.new("--yes", description="Count the h's. For example, `len hello` prints `1`", status=1)
    assert ran.question["text"] == "In your example `len hello`, what is `len`?"
    pilot.answer(answer, "approve")
    assert example_arguments(pilot) == [args]
