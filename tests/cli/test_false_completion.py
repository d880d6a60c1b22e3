"""Ways in which work could pass for done, or be lost, although every single step did its part."""

import pytest

from pilot.tools.verification import verify
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.scripted import Reply

CURE = say.fix("prices.py", "max(prices)", "sum(prices)")


@pytest.fixture
def buggy(pilot):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY})
    pilot("init")
    return pilot


def test_a_command_cannot_weaken_the_users_tests_unseen(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    gut = "import glob, pathlib; p = pathlib.Path(glob.glob('test_*')[0]); p.write_text('import unittest')"
    calls = [
        say.call("run_command", command=f'python3 -c "{gut}"'),
        say.call("run_command", command="sed -i s/2$/1*2/ p*"),
    ]
    model.say(say.requests("change: Tidy"), say.develops(*calls), say.hunks(2), say.review())
    pilot("change", "Tidy", "--yes")
    assert pilot.read("test_prices.py") == shop.TESTS
    assert "1*2" in pilot.git("show", "HEAD:prices.py")


def test_a_failing_test_that_the_user_names_must_pass(buggy, model):
    model.say(say.requests("bug: test_total fails"), say.diagnosis("The maximum.", "Minimum", "Sum"))
    model.say(say.fix("prices.py", "max(", "min("), CURE, say.hunks(1), say.review())
    ran = buggy("change", "test_total fails", "--yes")
    assert [each["outcome"] for each in ran.events("attempt")] == ["same", "cured"]
    assert ran.event("done")["remarks"] == []


def test_a_fix_that_no_test_confirms_is_named_with_what_still_fails(buggy, model):
    model.say(say.requests("bug: The sum is off"), say.diagnosis("The maximum.", "Minimum"))
    model.say(say.fix("prices.py", "max(", "min("), say.hunks(1), say.review())
    doubt, failing = buggy("change", "The sum is off", "--yes").event("done")["remarks"]
    assert "2 != 3" in model.prompts("Debugger")[0]
    assert doubt.startswith("No test shows that this is mended")
    assert "test_total" in failing


def test_a_test_that_was_mended_may_not_break_again(buggy, model):
    model.say(say.requests("change: Sum", "change: Undo that"), say.built(say.edit("prices.py", "max(", "sum(")))
    model.say(say.develops(say.edit("prices.py", "sum(", "max(")), say.hunks(1), [Reply("Debugger", "Hm.")] * 3)
    buggy("change", "Sum, then undo that", "--yes", status=1)
    assert buggy.subjects() == ["Theirs", "Sum"]


def test_a_task_that_changed_nothing_is_not_done(buggy, model):
    model.say(say.requests("change: Add a discount"), say.develops(), say.review())
    assert "This task changed nothing" in buggy("change", "Add a discount", "--yes", status=1).err


def test_fix_with_a_check_must_not_break_what_passed(pilot, model):
    model.say(calc.one_task())
    pilot.new("--yes")
    model.say(say.diagnosis("It adds.", "Multiply"), say.fix("calc.py", "a + b", "a * b"))
    ran = pilot("fix", "--check", "python3 calc.py add 3 3 | grep -x 9", "--attempts", "1", "--commit", status=1)
    assert ran.event("attempt")["outcome"] == "worse"


def test_skipping_the_last_task_does_not_skip_the_need_for_a_check(pilot, model):
    model.say(
        say.questions(), say.spec(["It adds.", "It greets."]), say.plan(say.task("Add", "R1"), say.task("Greet", "R2"))
    )
    model.say(say.built(say.write("calc.py", "syntax error\n")), say.built(say.write("greet.py", "print()\n")))
    pilot.new(status=3)
    assert "No check shows" in pilot.answer("approve", "approve", "approve", "skip", status=1).err


def test_a_task_that_rests_on_uncommitted_work_is_not_committed_in_part(buggy, model):
    buggy.put({"prices.py": shop.BUGGY.replace("* 2", "* 2.0")})
    model.say(
        say.requests("change: Tidy"), say.built(say.edit("prices.py", "2.0", "2.00"), say.write("new.py", "x = 1\n"))
    )
    assert "is not committed" in buggy("change", "Tidy", "--yes").event("done")["remarks"][0]
    assert buggy.subjects() == ["Theirs"]


def test_temporary_logging_never_reaches_the_users_files(buggy, model, monkeypatch):
    def interrupt(*arguments, **options):
        assert "DEBUG" in verify(*arguments, **options)[0].evidence
        raise KeyboardInterrupt

    logging = [{"path": "prices.py", "search": "    return max", "replacement": "    print('DEBUG')\n    return max"}]
    model.say(say.debugger(say.call("rerun", logging=logging)))
    with monkeypatch.context() as patch:
        patch.setattr("pilot.agents.debugger.tools.verify", interrupt)
        buggy("fix", status=130)
    assert buggy.read("prices.py") == shop.BUGGY
    model.say(say.diagnosis("The maximum.", "Sum"), CURE, say.hunks(1), say.review())
    buggy("fix")
    assert buggy.read("prices.py") == shop.PRICES


def test_a_question_on_the_side_leaves_a_fix_waiting(buggy, model):
    model.say(
        say.diagnosis("The maximum.", "Sum"), CURE, say.hunks(1), say.review(), Reply("answer a question", "Yes.")
    )
    buggy("fix", "--commit", status=3)
    buggy("ask", "Is this right?")
    buggy("resume", "--yes")
    assert buggy.git("show", "HEAD:prices.py") == shop.PRICES


def test_writing_afresh_keeps_what_the_user_added_by_hand(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_BACKTRACKS", "0")
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.WRONG)), say.hunks(1))
    model.say([Reply("Debugger", "Hm.")] * 3)
    pilot.new("--yes", status=1)
    pilot.answer("hand")
    pilot.put({"mine.py": "x = 1\n"})
    model.say(
        say.diagnosis("The operator.", "Times", "Power"), [say.fix("calc.py", "a - b", new) for new in ("a * b", "a")]
    )
    model.say(say.built(say.write("calc.py", calc.CALC)))
    pilot.answer("1")
    assert pilot.read("mine.py") == "x = 1\n"


def test_a_secret_in_a_check_is_refused_before_it_is_stored(buggy):
    buggy.put({".env": "TOKEN=Zq8rT2mV9xK4pL7wN3bH\n"})
    assert "holds a secret" in buggy("fix", "--check", "T=Zq8rT2mV9xK4pL7wN3bH true", status=2).err
    assert "Zq8r" not in str(buggy.query("SELECT * FROM documents"))


def test_resume_keeps_the_model_that_the_job_began_with(buggy, model, monkeypatch):
    monkeypatch.delenv("PILOT_MODEL")
    buggy.put({"pilot.toml": "model = 'compatible:projects'\n"})
    model.say(say.requests("change: Sum"), say.built(say.edit("prices.py", "max(", "sum(")), Reply("answer a", "Yes."))
    buggy("change", "Sum", "--model", "compatible:mine", status=3)
    buggy("resume", "--yes")
    buggy("ask", "Done?")
    assert [request["model"] for request in model.requests] == [*["mine"] * 4, "projects"]
