import json
import threading

import pytest

from pilot.llm.prices import cost_of
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.scripted import Reply


@pytest.fixture
def priced(monkeypatch):
    """The scripted model, at the price of a hosted one."""
    for module in ("context.budget", "context.attempt", "agents.human.plan"):
        monkeypatch.setattr(f"pilot.{module}.cost_of", lambda _, usage: cost_of("openai:gpt-4o", usage))


def test_a_cap_on_money_stops_before_it_is_passed_and_the_build_goes_on_later(pilot, model, priced):
    model.say(calc.three_tasks())
    ran = pilot.new("--yes", "--max-cost", "0.08", status=1)
    assert "pilot resume -C app --max-cost N" in ran.err
    assert 0 < ran.event("call")["total"]["cost"] <= 0.08
    plan = ran.event("plan")
    assert (plan["model"], plan["cap"][:5]) == ("compatible:scripted", "$0.08")
    assert 0 < plan["cost_range"][0] < plan["cost_range"][1]
    assert pilot("resume", "--yes", status=1).events("call") == []
    assert pilot("resume", "--yes", "--max-cost", "5").event("done")["total"]["calls"] == 12


def test_a_cap_covers_the_request_across_forks(pilot, model):
    model.say(calc.one_task_planned())
    pilot.new("--yes", "--max-calls", "3", status=1)
    pilot("rewind", "1", "--yes")
    assert "--max-calls N" in pilot("resume", "--yes", status=1).err


def test_a_model_without_a_price_is_capped_by_tokens(pilot, model):
    model.say(say.questions())
    total = pilot.new("--yes", "--max-tokens", "10000", status=1).event("call")["total"]
    assert total["unpriced_calls"] == 1
    limit = model.requests[0].get("max_tokens", model.requests[0].get("max_completion_tokens"))
    assert total["input_tokens"] + limit <= 10_000


def test_reviews_can_use_another_model(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_MODELS", json.dumps({"Hunk Reviewer": "compatible:cheap"}))
    model.say(calc.one_task())
    pilot.new("--yes")
    assert [request["model"] for request in model.requests] == [*["scripted"] * 4, "cheap", "scripted"]


def test_every_prompt_fits_a_window_of_8192_tokens(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_WINDOW", "8192")
    large = "".join(f"def helper_{n}(prices):\n    return len(prices) + {n}\n\n\n" for n in range(2000))
    lock = "".join(f'"discount-{n}": "LOCKED",\n' for n in range(110_000))
    pilot.existing(
        shop.FILES | {"large.py": large + "def discount(amount):\n    return 42\n", "package-lock.json": lock}
    )
    pilot("init")
    reads = [say.call("read_file", path="large.py", first_line=n) for n in (1, 900, 1800)]
    generated = [say.call("read_file", path="package-lock.json"), say.call("search", text="discount-1")]
    added = "".join(f"RATE_{n} = {n}  # the discount for the customers of region {n}\n" for n in range(300))
    model.say(say.requests("change: Mend the discount"), say.developer(*generated), *map(say.developer, reads))
    model.say(say.develops(say.write("rates.py", added)), [say.hunks(1)] * 3, [say.review()] * 3)
    pilot("change", "Mend the discount", "--yes")
    first, *_, last = model.prompts("Developer")
    assert "return 42" in first
    assert "What you have done so far" in last
    assert max(len(json.dumps(request)) for request in model.requests) < 8192 * 3
    assert "LOCKED" not in "".join(model.prompts())
    assert all(f"RATE_{n} " in "".join(model.prompts("Hunk Reviewer")) for n in range(300))


def test_each_retry_after_an_overflow_is_smaller_until_it_cannot_be(pilot, model):
    pilot.existing({f"part_{n}.py": f"# The discount, part {n}\n" * 150 for n in range(5)})
    overflow = Reply("answer a question", "This model's maximum context length is exceeded.", status=400)
    model.say([overflow] * 20)
    assert "Even at its shortest" in pilot("ask", "What is the discount?", status=1).err
    sizes = list(map(len, model.prompts()))
    assert len(sizes) > 1
    assert sizes == sorted(set(sizes), reverse=True)
    model.replies.clear()


def test_portions_are_reviewed_at_once_and_one_failure_wastes_no_other(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    text = "".join(f"The discount for the customers of region {n}\n" for n in range(350))
    both_asked = threading.Barrier(2, timeout=60).wait
    model.say(say.requests("change: List them"), say.develops(say.write("a.txt", text), say.write("b.txt", text)))
    model.say(Reply("Hunk Reviewer", "Bad key", status=401).during(both_asked), say.hunks(1).during(both_asked))
    pilot("change", "List them", "--yes", status=1)
    model.say(say.hunks(1), say.review().during(both_asked), say.review().during(both_asked))
    pilot("resume", "--yes")
    assert len(model.prompts("Hunk Reviewer")) == 3
    assert pilot.subjects() == ["Theirs", "List them"]


def test_retries_that_are_billed_count_against_the_cap_and_others_do_not(pilot, model, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    pilot.existing(shop.FILES)
    model.say(Reply("answer a", "Busy", status=503), Reply("answer a", "Yes."))
    assert pilot("ask", "Well?", "--max-calls", "1").event("call")["total"]["calls"] == 1
    model.say(Reply("answer a", ""))
    assert "--max-calls N" in pilot("ask", "Well?", "--max-calls", "1", status=1).err


def test_a_large_change_that_is_sent_back_is_not_paid_for_again(pilot, model):
    table = "".join(f"SQUARE_OF_{number} = {number * number}\n" for number in range(400))
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.CALC), say.write("table.py", table)))
    model.say(say.hunks("rework: It takes no fractions.", "apply: Fine."))
    model.say(
        say.develops(
            say.edit("calc.py", "int(a), int(b)", "*map(Fraction, (a, b))"),
            say.edit("calc.py", "import sys", "import sys\nfrom fractions import Fraction"),
        ),
        say.hunks(1),
    )
    model.say(
        say.review("table.py needs a heading."), say.built(say.edit("table.py", "SQUARE_OF_0 =", "# Squares.\nZERO ="))
    )
    pilot.new("--yes")
    first, *later = model.prompts()[4:]
    shared = first.partition("# Your role")[0]
    assert "SQUARE_OF_399" in shared
    assert len(later) == 6
    assert all(each.startswith(shared) and each.count("SQUARE_OF_399") == 1 for each in later)
    assert "## New hunk 1: calc.py" in later[1]
    assert all("+from fractions import Fraction" in each for each in later[1:])
    assert "+# Squares." in later[-1]
    assert "Fraction" in pilot.git("show", "HEAD:calc.py")


def test_a_third_review_of_a_file_sees_what_the_second_accepted(pilot, model):
    table = "".join(f"SQUARE_OF_{number} = {number * number}\n" for number in range(400))
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.CALC), say.write("table.py", table)))
    model.say(say.hunks(2), say.review("Explain the import."))
    model.say(say.develops(say.edit("calc.py", "import sys", "import sys  # First.")), say.hunks(1))
    model.say(say.review("And the arguments."), say.built(say.edit("calc.py", "argv[1:]", "argv[1:]  # Second.")))
    pilot.new("--yes")
    assert "+import sys  # First." in model.prompts("Hunk Reviewer")[-1]
