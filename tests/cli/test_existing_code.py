import pytest

from tests.support import replies as say
from tests.support import shop

DISCOUNT = say.write("discount.py", "def discount(amount):\n    return amount - 1\n")


def a_change(*calls):
    return [say.requests("change: Add a discount"), say.built(*(calls or [DISCOUNT]))]


@pytest.mark.parametrize("git", [True, False])
def test_init_adopts_a_folder_as_it_is_and_finds_its_tests(pilot, git):
    pilot.existing(shop.FILES, git=git)
    before = pilot.files()
    adopted = pilot("init").event("adopted")
    assert "unittest" in adopted["stack"]["test"]
    assert adopted["git"] == git == (pilot.root / ".git").exists()
    assert pilot.files() == before


def test_init_creates_a_repository_when_told_to_and_commits_no_secret(pilot):
    pilot.put({**shop.FILES, ".env": "TOKEN=s3cr3t-Value-91827364\n"})
    pilot("init", "--yes")
    assert pilot.git("ls-files").split() == [".gitignore", "prices.py", "test_prices.py"]


def test_a_change_follows_the_projects_rules_and_leaves_the_users_work_uncommitted(pilot, model):
    rules = {"AGENTS.md": "Use tabs.\n", ".pilotignore": "private/\n", "private/discount.txt": "Board minutes\n"}
    pilot.existing(shop.FILES | rules)
    pilot.put({"prices.py": f"# Mine, unfinished\n{shop.PRICES}", "staged.txt": "mine\n"})
    pilot.git("add", "staged.txt")
    pilot("init")
    model.say(say.requests("change: Add a discount"), say.developer(say.call("read_file", path="private/discount.txt")))
    model.say(say.built(say.edit("prices.py", "amount * 2", "2 * amount")))
    pilot("change", "Add a discount", "--yes")
    assert "Use tabs." in model.prompts("Developer")[0]
    assert "Board minutes" not in "".join(model.prompts())
    assert pilot.git("show", "HEAD:prices.py") == shop.PRICES.replace("amount * 2", "2 * amount")
    assert pilot.git("status", "--porcelain").splitlines() == [" M prices.py", "A  staged.txt"]
    assert "SPEC.md" not in pilot.files()


def test_tests_that_already_fail_are_named_and_not_blamed(pilot, model):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY})
    pilot("init")
    model.say(a_change())
    ran = pilot("change", "Add a discount", "--yes")
    assert "Fails already" in ran.notes
    assert "test_total" in ran.notes
    assert "test_tax" not in ran.notes
    assert pilot.subjects() == ["Theirs", "Add a discount"]


def test_a_broken_environment_stops_before_any_model_call(pilot):
    pilot.existing(shop.FILES | {"prices.py": f"import os\nURL = os.environ['DATABASE_URL']\n{shop.PRICES}"})
    pilot("init")
    assert "DATABASE_URL is not set" in pilot("change", "Add a discount", "--yes", status=1).err
    assert "DATABASE_URL is not set" in pilot("fix", "--yes", status=1).err


def test_with_a_slow_suite_attempts_run_the_affected_tests_and_the_commit_all(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_SLOW_SUITE", "0.000001")
    other = (
        "import unittest\n\n\nclass Other(unittest.TestCase):\n    def test_other(self):\n        self.assertTrue(2)\n"
    )
    pilot.existing(shop.FILES | {"test_other.py": other})
    pilot("init")
    model.say(a_change(say.edit("prices.py", "amount * 2", "2 * amount")))
    ran = pilot("change", "Add a discount", "--yes")
    before, at_finish, after_review, at_commit = (each["result"] for each in ran.events("check"))
    assert [each["summary"] for each in (before, at_finish, at_commit)] == ["3 passed", "2 passed", "3 passed"]
    assert after_review == at_finish, "the same result, to its duration: it did not run again"


def test_yes_does_not_let_a_plan_narrow_the_test_command(pilot, model):
    pilot.existing(shop.FILES)
    command = pilot("init").event("adopted")["stack"]["test"]
    model.say(say.requests("feature!: Add a discount"), say.questions(), say.spec(["It discounts."]))
    model.say(say.plan(say.task("Add a discount", "R1"), run="", test=f"{command} -k tax"), say.built(DISCOUNT))
    assert pilot("change", "Add a discount", "--yes").event("review")["results"][0]["summary"] == "2 passed"
    assert pilot.state().stack.test == command


def test_yes_does_not_let_the_developer_weaken_the_users_tests(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    model.say(
        a_change(DISCOUNT, say.edit("test_prices.py", "    def test_tax", "    @unittest.skip('no')\n    def test_tax"))
    )
    assert "weakens the user's tests" in pilot("change", "Add a discount", "--yes").event("review")["notes"][0]
    assert pilot.read("test_prices.py") == shop.TESTS


def test_a_failing_hook_is_shown_and_commits_nothing(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_REVIEW_ROUNDS", "0")
    pilot.existing(shop.FILES)
    pilot.put({".git/hooks/pre-commit": "#!/bin/sh\necho lint says no\nexit 1\n", "staged.txt": "mine\n"})
    (pilot.root / ".git/hooks/pre-commit").chmod(0o755)
    pilot.git("add", "staged.txt")
    pilot("init")
    model.say(a_change())
    assert "lint says no" in pilot("change", "Add a discount", "--yes", status=1).err
    assert pilot.subjects() == ["Theirs"]
    assert "A  staged.txt" in pilot.git("status", "--porcelain")


@pytest.mark.parametrize(("path", "unverified"), [("test_prices.py", []), ("prices.py", ["R1 Nothing costs nothing."])])
def test_tests_that_a_change_brings_are_evidence_for_it(pilot, model, path, unverified):
    pilot.existing(shop.FILES)
    pilot("init")
    wanted = [{"id": "R1", "sentences": "1"}]
    model.say(say.decision("between a user", requirements=wanted, task="Allow no prices"))
    added = "    def test_none(self):\n        self.assertEqual(total([]), 0)\n\n    def test_tax"
    edit = ("    def test_tax", added) if path == "test_prices.py" else ("sum(prices)", "sum(prices, 0)")
    model.say(say.built(say.edit(path, *edit)))
    assert pilot("change", "Nothing costs nothing.", "--yes").event("done")["unverified"] == unverified


def test_reviewers_see_the_whole_function_that_a_hunk_edits_in_a_long_file(pilot, model):
    filler = "".join(f"def tidy_{n}(rate):\n    return rate + {n}\n\n\n" for n in range(2000))
    steps = "".join(f"    total += {n}\n" for n in range(20))
    pilot.existing({"big.py": f"{filler}def other(total):\n{steps}    return total\n"})
    pilot("init")
    model.say(say.requests("change: Tidy the rate"), say.built(say.edit("big.py", "return total", "return -total")))
    pilot("change", "Tidy the rate", "--yes", "--check", "true")
    seen = [f"def other(total):\n{steps}" in model.prompts(role)[0] for role in ("Developer", "Hunk Rev", "Task Rev")]
    assert seen == [False, True, True]
