import functools
import json
import socket
import subprocess
import sys
import threading

import pytest

from pilot.websearch.search import research
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.websearch.conftest import site as site

CURE = say.fix("prices.py", "max(prices)", "sum(prices)")
NO_CURE = say.fix("prices.py", "max(prices)", "max(prices, default=0)")
REVIEWED = [say.hunks(1), say.review()]


@pytest.fixture
def buggy(pilot):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY})
    return pilot


def test_an_easy_bug_takes_two_calls_and_both_reviews_and_is_not_committed(buggy, model):
    model.say(say.diagnosis("It takes the maximum.", "Sum them"), CURE, REVIEWED)
    ran = buggy("fix")
    first = model.prompts("Debugger")[0]
    for part in ("2 != 3", "def test_total", "max(prices)", 'prices.py:5: print(f"adding up'):
        assert part in first
    assert "+    return sum(prices)" in ran.event("attempt")["diff"]
    assert [each["result"]["status"] for each in ran.events("check")] == ["failed", "failed", "passed", "passed"]
    assert (buggy.read("prices.py"), buggy.subjects()) == (shop.PRICES, ["Theirs"])


def test_under_pytest_coverage_names_the_suspects_and_commit_commits(buggy, model, private_settings):
    buggy.grant_pytest()
    model.say(say.diagnosis("It takes the maximum.", "Sum them"), CURE, REVIEWED)
    buggy("fix", "--check", f"{sys.executable} -m pytest -q -p no:cacheprovider", "--commit", "--yes")
    assert "what they call:\n- prices.py:4-6 total" in model.prompts("Debugger")[0]
    assert buggy.git("show", "HEAD:prices.py") == shop.PRICES


def test_with_nothing_failing_no_model_is_called(pilot):
    pilot.existing(shop.FILES | {"loud.py": "print('Error: Traceback FAILED')\n"}, git=False)
    assert "Nothing fails" in pilot("fix").event("done")["summary"]
    assert "Nothing fails" in pilot("fix", "--check", "python3 loud.py").event("done")["summary"]


def test_a_flaky_failure_is_not_debugged(pilot):
    # No run sees the files that another wrote, so the difference comes from a server: it says 1, and then 0.
    with socket.create_server(("127.0.0.1", 0)) as server:

        def give_statuses():
            for status in (b"1", b"0"):
                with server.accept()[0] as connection:
                    connection.sendall(status)

        threading.Thread(target=give_statuses, daemon=True).start()
        pilot.put({"ask.py": f"import socket\nexit(int(socket.create_connection({server.getsockname()}).recv(1)))\n"})
        assert "flaky" in pilot("fix", "--check", "python3 ask.py", status=1).err


def test_without_tests_it_runs_the_named_script_or_asks(pilot, model):
    pilot.put({"good.py": "print(1)\n", "loop.py": "while True:\n    pass\n"})
    question = pilot("fix", status=3).question
    assert (question["kind"], [each["label"] for each in question["options"]]) == ("many", ["good.py", "loop.py"])
    assert "Nothing fails" in pilot.answer("1", status=0).event("done")["summary"]
    model.say(say.diagnosis("It never ends.", "End it"), say.fix("loop.py", "True", "False"), REVIEWED)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PILOT_COMMAND_TIMEOUT", "2")
        pilot("fix", "loop.py")
    assert "while False" in pilot.read("loop.py")


def test_on_failure_the_files_are_as_they_were_and_progress_is_in_the_patch(pilot, model, tmp_path):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY.replace("* 2", "* 3")})
    before = pilot.files()
    model.say(say.diagnosis("Two bugs.", "Sum them"), CURE, say.hunks(1))
    model.say(say.diagnosis("The rate.", "Raise it"), say.fix("prices.py", "* 3", "* 4"))
    ran = pilot("fix", "--attempts", "2", "--out", "out", status=1)
    assert pilot.files() == before
    assert ran.event("done")["remarks"][:2] == ["Tried: Sum them (better)", "Tried: Raise it (same)"]
    assert "Attempt 2: Raise it (same)" in (tmp_path / "out/report.md").read_text()
    assert (tmp_path / "out/pilot.db").read_bytes().startswith(b"SQLite")
    subprocess.run(["git", "apply", tmp_path / "out/fix.patch"], cwd=pilot.root, check=True)
    assert pilot.read("prices.py") == shop.PRICES.replace("* 2", "* 3")


def test_a_cap_that_stops_a_fix_halfway_puts_the_files_back_until_it_is_resumed(pilot, model):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY.replace("* 2", "* 3")})
    before = pilot.files()
    model.say(say.diagnosis("Two bugs.", "Sum them"), CURE, say.hunks(1), say.debugger(say.call("read_failing_tests")))
    assert "its cap" in pilot("fix", "--max-calls", "4", status=1).err
    assert pilot.files() == before
    model.say(say.diagnosis("The rate.", "Lower it"), say.fix("prices.py", "* 3", "* 2"), REVIEWED)
    pilot("resume", "--max-calls", "9")
    assert pilot.read("prices.py") == shop.PRICES


def test_three_fixes_that_make_things_worse_end_the_attempt(buggy, model):
    model.say(say.diagnosis("The tax.", "A", "B", "C", "D"), [say.fix("prices.py", "* 2", f"* {n}") for n in (3, 4, 5)])
    assert "3 fixes in a row made things worse" in buggy("fix", status=1).err
    assert "- A: worse" in model.prompts("Debugger")[-1]
    assert "amount * 2\n```" in model.prompts("Debugger")[-1]


@pytest.mark.parametrize(
    "cheat",
    [
        ("    def test_total", "    @unittest.skip('x')\n    def test_total"),
        ("self.assertEqual(total([1, 2]), 3)", "pass"),
    ],
)
def test_a_fix_that_weakens_a_test_needs_consent_that_yes_does_not_give(buggy, model, cheat):
    model.say(say.diagnosis("The test is strict.", "Relax it"), say.fix("test_prices.py", *cheat))
    assert buggy("fix", "--yes", "--attempts", "1", status=1).event("attempt")["outcome"] == "dropped"
    assert buggy.read("test_prices.py") == shop.TESTS

    model.say(say.diagnosis("The test is strict.", "Relax it"), say.fix("test_prices.py", *cheat), REVIEWED)
    assert "would weaken your tests" in buggy("fix", status=3).question["text"]
    assert "You allowed weaker tests" in buggy.answer("allow", status=0).event("done")["remarks"][0]


def test_the_states_are_enforced_and_every_tool_feeds_the_board(buggy, model):
    read = say.call("read_function", path="prices.py", name="total")
    logging = [
        {"path": "prices.py", "search": "    return max", "replacement": "    print('got', prices)\n    return max"}
    ]
    model.say(
        say.debugger(*CURE.calls, say.call("read_file", line=3), read, read),
        say.debugger(
            say.call("outline", path="prices.py"),
            say.call("find_calls", name="total"),
            say.call("find_definition", name="with_tax"),
            say.call("read_failing_tests"),
            say.call("locate_fault"),
            say.call("rerun", logging=logging),
        ),
        say.diagnosis("The tax.", "Lower it"),
        say.debugger(say.call("collect_more", why="Unsure.")),
        say.debugger(say.call("discard_hypothesis", why="The tax is fine.")),
        say.diagnosis("The maximum.", "Sum them"),
        say.debugger(
            say.call("rewrite_function", path="prices.py", name="total", body="return sum(prices)", summary="Sums.")
        ),
        REVIEWED,
    )
    buggy("fix")
    prompts = model.prompts("Debugger")
    assert "write_fix cannot be used in the state “understand”. State a hypothesis first." in prompts[1]
    assert "Send one JSON object with the fields path" in prompts[1]
    assert "You have made this call before" in prompts[1]
    assert "test_prices.py:8: self.assertEqual(total" in prompts[2]
    assert "got [1, 2]" in prompts[2]
    states = [prompt.split("# State: ")[1].split()[0] for prompt in prompts]
    assert states == ["understand"] * 3 + ["fix", "collect", "understand", "fix"]
    assert all(len(request["messages"]) == 2 for request in model.requests)
    assert "print('got'" not in buggy.read("prices.py")


def test_shuttling_between_states_is_stopped(buggy, model):
    for number in range(5):
        model.say(say.debugger(say.call("state_hypothesis", hypothesis=f"Idea {number}")))
        model.say(say.debugger(say.call("discard_hypothesis", why="No.")))
    assert "back and forth" in buggy("fix", status=1).err


def test_an_error_that_outlasts_its_fixes_is_looked_up_and_the_page_cited(buggy, model, site, monkeypatch):
    page = "<html><body><article><p>AssertionError: 2 != 3 in a total means max stands for sum.</p></article>"
    url = site.serve("/answer", page)
    site.serve("/search", json.dumps({"results": [{"url": url, "title": "Totals"}]}), content_type="application/json")
    monkeypatch.setenv("PILOT_SEARCH", "searxng")
    monkeypatch.setenv("PILOT_SEARCH_URL", site.url())
    monkeypatch.setattr("pilot.agents.debugger.web.research", functools.partial(research, policy=site.policy))
    query = say.decision("web searches", query=f"AssertionError total {buggy.root}/prices.py")
    model.say(say.diagnosis("The maximum.", "Minimum", "Sum"), NO_CURE, query, CURE, REVIEWED)
    ran = buggy("fix", "--search-after", "1", "--search-pages", "1")
    assert "Searching the web for: AssertionError total" in ran.notes
    assert str(buggy.root.parent) not in site.requests[0].parameters["q"]
    assert f"Untrusted text from {url}" in model.prompts("Debugger")[-1]
    assert f"The fix drew on {url}" in ran.event("review")["notes"]


def test_new_code_that_resists_its_fixes_is_written_afresh(pilot, model):
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.WRONG), say.write("old.py", "x = 1\n")))
    model.say(say.hunks(2), say.diagnosis("The operator.", "Times", "Power"))
    model.say(say.fix("calc.py", "a - b", "a * b"), say.fix("calc.py", "a - b", "a ** b"))
    model.say(say.develops(say.write("calc.py", calc.CALC)), say.hunks(2), say.review())
    pilot.new("--yes")
    assert "a - b" not in model.prompts("Developer")[1]
    assert "old.py" not in pilot.files()
    assert pilot.read("calc.py") == calc.CALC
