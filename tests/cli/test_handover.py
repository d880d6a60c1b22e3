"""The ending of a build, and the README that Pilot follows in a fresh clone."""

import re
import socket

import pytest

from pilot.checks.server import free_port
from tests.support import calculator as calc
from tests.support import replies as say

SERVE = "python3 -m http.server -b 127.0.0.1 $PORT"
USAGE = calc.CALC.replace("name, a, b =", 'if len(sys.argv) != 4:\n    sys.exit("usage: calc add A B")\nname, a, b =')
MEND = "Make the README's steps work from a fresh clone"


@pytest.fixture(autouse=True)
def fresh_clone(private_settings, monkeypatch):
    monkeypatch.delenv("PILOT_FRESH_CLONE")
    monkeypatch.setenv("PILOT_SWEEP", "false")


def readme(*lines, then=""):
    return say.write("README.md", "\n".join(["```sh", *lines, "```", then, ""]))


def site(*files, **stack):
    plan = say.plan(say.task("Build it", "R1"), programs=["python3"], **{"serves": True, "run": SERVE, **stack})
    return [say.questions(), say.spec(["It works."]), plan, say.built(say.write("index.html", "Hello\n"), *files)]


def test_the_drafted_readme_of_a_web_app_works_and_the_ending_says_how_to_start_it(pilot, model):
    model.say(site(install="mkdir -p store", test="true", data_paths=["store"], data_variable="STORE"))
    out = pilot.bare("new", "A page.", "--dir", "my app", "--yes", "--check", "true").out
    address = re.search(r"http://127.0.0.1:2\d{4}/", out)[0]
    assert "✓ The README's steps work in a fresh clone." in out
    assert out.endswith(f"\nStart it   cd 'my app' && pilot run\nThen open  {address}\n")
    text = (pilot.root.parent / "my app/README.md").read_text()
    assert f"You need python3.\nIn this folder, run:\n\n```sh\nmkdir -p store\nexport PORT=8000\n{SERVE}\n```" in text
    assert "Your data is kept in `store`." in text


def test_a_readme_that_fails_is_mended_once_and_tried_again_only_when_it_changes(pilot, model):
    model.say(calc.one_task(), say.built(say.write("calc.py", USAGE)))
    ran = pilot.new("--yes")
    assert "not enough values to unpack" in model.prompts("Developer")[1]
    assert pilot.subjects() == ["Add numbers", MEND]
    done = ran.event("done")
    assert (done["readme"]["status"], done["start"], done["address"]) == ("passed", "python3 calc.py", "")

    model.say(say.requests("change: Subtract"), say.built(calc.SUBTRACT))
    ran = pilot("change", "Subtract", "--yes")
    assert "try_readme" not in ran.steps
    assert ran.event("done")["readme"] is None

    wrong = say.edit("README.md", "python3 calc.py\n", "python3 calc.py pow 2 3\n")
    model.say(say.requests("change: Explain"), say.built(wrong), say.built(calc.MULTIPLY))
    ran = pilot("change", "Explain", "--yes")
    assert ran.steps.count("try_readme") == 2
    assert ran.event("done")["readme"]["why"] == "`python3 calc.py pow 2 3` exited with status 1."
    assert "Run this command?" not in [each["asked"] for each in ran.events("answer")]


def test_the_clone_has_nothing_of_the_users_and_its_address_must_answer(pilot, model):
    missing = readme("export PORT=8000", SERVE, then="Open http://localhost:8000/store/page.html.")
    nothing_of_the_users = 'test ! -e .env -a ! -e store -a -z "$STORE$NAME$PORT"'
    port = free_port()
    by_default = say.write("serve.sh", SERVE.replace("$PORT", f"${{PORT:-{port}}}"))
    mended = readme(nothing_of_the_users, "sh serve.sh", then=f"Open http://localhost:{port}/")
    model.say(site(missing, data_paths=["store"], data_variable="STORE"), say.built(mended, by_default))
    pilot.new("--check", "true", status=3)
    pilot.put({"store/page.html": "Mine", ".env": "NAME=value-of-mine\n"})
    ran = pilot("resume", "--yes")
    assert "http://127.0.0.1:8000/store/page.html answered with status 404." in model.prompts("Developer")[1]
    assert ran.event("done")["readme"]["status"] == "passed"


def test_other_commands_are_asked_about_together(pilot, model):
    others = ["cp calc.py copy.py", "python3 calc.py add 1 2; false"]
    model.say(
        calc.one_task_planned(), say.built(say.write("calc.py", USAGE), readme("python3 calc.py add 1 2", *others))
    )
    pilot.new(status=3)
    question = pilot.answer("approve", "approve", "approve").question
    assert question["detail"] == "\n".join(others)
    ran = pilot.answer("decline", status=0)
    assert ran.event("done")["readme"]["status"] == "not_run"
    assert pilot.query("SELECT count(*) FROM effects WHERE kind = 'clone'") == [(0,)]


def test_a_finished_trial_is_not_repeated_after_a_stop(pilot, model, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    model.say(calc.one_task_planned(), say.built(say.write("calc.py", USAGE)))
    with monkeypatch.context() as patch:
        patch.setattr("pilot.agents.routine.readme_trial.Next", interrupted)
        pilot.new("--yes", status=130)
    monkeypatch.setattr("pilot.context.fresh_clone.try_readme", interrupted)
    assert pilot("resume").event("done")["readme"]["status"] == "passed"


def test_a_port_that_is_left_to_the_app_and_is_taken_proves_nothing(pilot, model):
    with socket.create_server(("127.0.0.1", 0)) as other:
        model.say(site(readme(SERVE, then=f"http://127.0.0.1:{other.getsockname()[1]}")))
        trial = pilot.new("--yes", "--check", "true").event("done")["readme"]
    assert (trial["status"], "is in use" in trial["why"]) == ("not_run", True)


def test_an_app_with_secrets_is_never_claimed_to_work(pilot, model):
    model.say(calc.one_task(secrets=["WEATHER_KEY"]))
    out = " ".join(pilot.bare("new", calc.DESCRIPTION, "--dir", "app", "--yes").out.split())
    assert "were not tried in a fresh clone. The app needs WEATHER_KEY" in out
    assert out.endswith("Start it cd app && pilot run --real-data -- python3 calc.py")
    assert "Put your own WEATHER_KEY in a file named `.env`" in pilot.read("README.md")


@pytest.mark.parametrize(
    ("readme", "fault"),
    [
        ("```sh\npython3 --version\n```\n```sh\npython3 calculator.py add 2 3\n```\n", "calculator.py add 2 3` exited"),
        ("```sh\nexport BROKEN=1\npython3 calc.py\n```\n", "`python3 calc.py add 2 3` exited"),
    ],
)
def test_steps_that_never_get_the_app_to_work_prove_nothing(pilot, model, readme, fault):
    code = f'import os, sys\nif "BROKEN" in os.environ:\n    sys.exit("Error: no database")\n{calc.CALC}'
    model.say(calc.one_task_planned(), say.built(say.write("calc.py", code), say.write("README.md", readme)))
    assert fault in pilot.new("--yes", "--max-calls", "6", status=None).notes
