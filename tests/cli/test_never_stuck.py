"""No rule of Pilot's traps a growing project: tests follow requirements, and every agent has a way out."""

import pytest

from pilot.checks.runner import Checker
from tests.cli import growing as team
from tests.cli.growing import greeter, users_greeter
from tests.support import replies as say

__all__ = ["greeter", "users_greeter"]
UPDATING = say.fix("test_greet.py", '"Hello, "', '"Hello, stranger"')
OUTDATED = say.diagnosis("The test is outdated.", "Update the test")


def strangers_specified():
    return team.specifies(("R2", "3"), task="Greet strangers")


def test_a_test_that_pilot_wrote_follows_the_new_requirement(greeter, model):
    model.say(strangers_specified(), team.builds(team.GREETS_STRANGERS, team.TEST_FOLLOWS, grounds="Tests may change."))
    model.say(team.assesses(grounds="3"))
    ran = greeter("change", team.STRANGERS, "--yes")
    assert "Give the sentences that call for it" in model.prompts("Task Reviewer")[-1]
    assert "greet a stranger" in ran.event("review")["notes"][0]
    assert "Hello, stranger" in greeter.git("show", "HEAD:test_greet.py")


def test_the_debugger_may_update_it_too_and_grounds_may_hold_brackets(greeter, model):
    words = "If argv[1] is empty, greet a stranger."
    model.say(strangers_specified(), say.develops(team.GREETS_STRANGERS), team.no_faults(), OUTDATED, UPDATING)
    model.say(team.no_faults(), team.assesses(grounds=words))
    assert words in greeter("change", words, "--yes").event("done")["remarks"][0]


def test_no_grounds_are_needed_for_a_test_that_was_put_back(greeter, model):
    dropping = say.edit("test_greet.py", 'self.assertEqual(greet(""), "Hello, ")', "pass")
    model.say(team.specifies(("R2", "3"), task="Answer hey"), say.develops(team.word_for("hey"), dropping))
    model.say(
        team.no_faults(), team.assesses("Put the test back."), team.builds(say.write("test_greet.py", team.TESTS))
    )
    assert greeter("change", "Answer hey.", "--yes").event("review")["notes"] == []


def test_no_grounds_are_needed_for_a_fix_that_was_rolled_back(greeter, model):
    model.say(team.specifies(("R2", "3"), task="Answer hey"), say.develops(team.word_for("hey"), team.GREETS_STRANGERS))
    model.say(team.no_faults(), say.diagnosis("They disagree.", "Change the test", "Change the code"))
    model.say(say.fix("test_greet.py", '"Hello, "', '"Hi"'), say.fix("greet.py", " or 'stranger'", ""))
    model.say(team.no_faults(), team.assesses())
    assert "weakened" not in str(greeter("change", "Answer hey.", "--yes").event("review")["notes"])


@pytest.mark.parametrize("debugger", [[OUTDATED, UPDATING], [team.is_blocked("Debugger")]], ids=["tries", "is blocked"])
def test_unattended_the_users_test_is_protected_and_the_stop_says_how_to_allow_it(
    users_greeter, model, monkeypatch, debugger
):
    monkeypatch.setenv("PILOT_FIX_ATTEMPTS", "1")
    model.say(team.small_change(), say.develops(team.GREETS_STRANGERS, team.TEST_FOLLOWS), team.no_faults(), debugger)
    stop = users_greeter("change", team.STRANGERS, "--yes", status=1).question["text"]
    assert "your tests in test_greet.py" in stop
    assert "pilot resume --answer allow" in stop
    assert users_greeter.read("test_greet.py") == team.TESTS

    model.say(
        team.builds(team.TEST_FOLLOWS) if len(debugger) > 1 else [OUTDATED, UPDATING, team.no_faults(), team.assesses()]
    )
    users_greeter("resume", "--answer", "allow", "--yes")
    assert "Hello, stranger" in users_greeter.git("show", "HEAD:test_greet.py")
    assert "have not agreed" not in model.prompts("Task Reviewer")[-1]


def test_one_answer_about_the_users_test_settles_it(users_greeter, model):
    model.say(team.small_change(), say.develops(team.GREETS_STRANGERS), team.no_faults(), OUTDATED, UPDATING)
    users_greeter("change", team.STRANGERS, status=3)
    question = users_greeter.answer("approve").question
    assert "would weaken your tests" in question["text"]
    assert '+        self.assertEqual(greet(""), "Hello, stranger")' in question["detail"]

    model.say(team.no_faults(), team.assesses())
    ran = users_greeter.answer("allow")
    assert ran.event("attempt")["outcome"] == "cured"
    assert ran.question["text"].startswith("Commit")
    assert "The user has agreed to this" in model.prompts("Task Reviewer")[0]
    assert "have not agreed" not in ran.out + "".join(model.prompts())


def test_every_agent_can_ask_and_all_who_follow_know_the_answer(greeter, model):
    roles = ("Spec Writer", "Architect", "Developer", "Hunk Reviewer", "Task Reviewer")
    work = [team.specifies(("R2", "3")), team.plans(say.task("Answer hey", "R2")), *team.builds(team.word_for("hey"))]
    for number, (role, reply) in enumerate(zip(roles, work, strict=True)):
        model.say(team.asks(role, f"Question {number}?", "This", "That"), reply)
    greeter("change", "Answer hey.", "--yes")
    assert [(each.question, each.answer) for each in greeter.state().answers] == [
        (f"Question {number}?", "This") for number in range(5)
    ]
    assert all(f"Question {number}? → This" in model.prompts("Task Reviewer")[-1] for number in range(5))


def test_an_agent_waits_for_the_answer_to_its_question_and_says_that_it_is_blocked(users_greeter, model):
    model.say(team.small_change(), team.asks("Developer", "How loud?", "Very", "Hardly"))
    users_greeter("change", "Answer hey.", status=3)
    question = users_greeter.answer("approve").question
    assert question["text"] == "The Developer asks: How loud?"
    assert [option["label"] for option in question["options"]] == ["Very", "Hardly"]

    model.say(team.is_blocked("Developer", "I need the word list."))
    ran = users_greeter("resume", "--answer", "2", "--yes", status=1)
    assert "How loud? → Hardly" in model.prompts()[-1]
    assert ran.question["text"] == "The Developer is blocked: I need the word list."

    model.say(team.builds(team.word_for("hey")))
    users_greeter("resume", "--answer", "One word will do.", "--yes")
    assert all("One word will do." in prompt for prompt in model.prompts()[-3:])


def test_the_next_change_sets_a_stuck_request_aside(greeter, model):
    before = greeter.files()
    model.say(team.specifies(("R2", "3"), examples=[team.example_of("ho", "R2")], task="Answer ho"))
    model.say(say.develops(say.write("half.py", "# Half done\n")), team.no_faults(), team.is_blocked("Debugger"))
    greeter("change", "Answer ho, yodelling.", "--yes", status=1)
    model.requests.clear()

    model.say(team.specifies(("R3", "3"), examples=[team.example_of("hey", "R3")], task="Answer hey"))
    model.say(team.builds(team.word_for("hey")))
    notes = greeter("change", "Answer hey.", "--yes").notes
    assert greeter.subjects() == ["Greet", "Answer hey"]
    assert (greeter.files().keys(), greeter.git("status", "--porcelain")) == (before.keys(), "")
    assert "yodelling" not in greeter.read("SPEC.md") + "".join(model.prompts())
    greeter("rewind", notes.partition("`pilot rewind ")[2].partition("`")[0], "--yes")
    assert greeter.read("half.py") == "# Half done\n"


def test_what_a_stuck_task_was_to_amend_is_as_before_once_it_is_set_aside(greeter, model):
    amendment = {"of": ["C1"], "search": "Hello", "replacement": "Howdy"}
    model.say(team.specifies(("R2", "3"), ("R1", "4"), amendments=[amendment]))
    model.say(team.plans(say.task("Answer ho", "R2"), say.task("Say howdy", "R1", "C1")))
    model.say(team.builds(team.word_for("ho")), team.is_blocked("Developer"))
    greeter("change", "Answer ho. Greet with Howdy.", "--yes", status=1)

    model.say(team.specifies(("R3", "5"), task="Answer hey"), team.builds(team.word_for("hey")))
    ran = greeter("change", "Answer hey.", "--yes")
    assert [each["status"] for each in ran.event("review")["results"] if each["check"] == "C1"] == ["passed"]
    assert [each.text for each in greeter.state().spec.requirements] == [
        "It greets whoever is named.",
        "Answer ho.",
        "Answer hey.",
    ]


def test_a_developer_that_repeats_itself_is_warned_and_gets_to_finish(users_greeter, model):
    model.say(team.small_change(), [say.developer(say.call("run_checks"))] * 3)
    model.say(say.develops(team.word_for("hey"), summary="It answers hey."), team.no_faults(), team.assesses())
    ran = users_greeter("change", "Answer hey.", "--yes")
    first, *_, before_last, last = model.prompts("Developer")
    assert "You have up to 40 replies." in first
    assert ("this is your last reply" in before_last, "this is your last reply" in last) == (False, True)
    assert ran.event("review")["account"]["summary"] == "It answers hey."


def test_the_debugger_leaves_a_flake_at_once_and_no_call_is_dropped_silently(users_greeter, model, monkeypatch):
    run_all = Checker.run_all

    def flaky(*given):
        is_failing = model.prompts("Developer") and len(model.prompts("Debugger")) < 2
        return (each.but(status="failed") if is_failing else each for each in run_all(*given))

    monkeypatch.setattr(Checker, "run_all", flaky)
    guessing = say.call("state_hypothesis", hypothesis="A flake."), say.call("read_file", path="test_greet.py")
    leaving = say.call("declare_success", why="It was a flake."), say.call("read_file", path="greet.py")
    model.say(team.small_change(), say.develops(team.word_for("hey")), team.no_faults())
    model.say(say.debugger(*guessing), say.debugger(*leaving), team.assesses())
    ran = users_greeter("change", "Answer hey.", "--yes")
    assert "# State: collect" in model.prompts("Debugger")[1]
    assert 'read_file {"path":"test_greet.py"}' in model.prompts("Debugger")[1]
    assert "not carried out" in ran.event("tool")["error"]
    assert ran.event("done")["remarks"] == ["The Debugger found nothing to mend: It was a flake."]
