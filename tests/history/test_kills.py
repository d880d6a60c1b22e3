"""A job is killed over and over, resumed each time, and must end as an unbroken one does.

With KILL_EVERYWHERE=1 it is killed at every point that there is, some 900, which takes minutes.
"""

import os
import shutil
from functools import partial

import pytest

from pilot.schema.steps import MOVES
from tests.history.crashing import KILLED, Crashes
from tests.support import calculator as calc
from tests.support import notes
from tests.support import replies as say
from tests.support.driver import Pilot
from tests.support.scripted import Reply

EVERYWHERE = bool(os.environ.get("KILL_EVERYWHERE"))
INTERRUPTED = "This command was interrupted. It changed no file, but may have done other work. Run it again?"
EFFECTS = {
    "develop": ("model", "command begun", "command", "check begun", "check"),
    "commit": ("commit begun", "commit"),
}
EFFECTS |= {"check": ("check begun",), "try_fix": ("check", "note"), "backtrack": ("model", "question", "note")}
EFFECTS |= {"approve_plan": ("question begun", "question", "grant"), "approve_task": ("question",)}
EFFECTS |= {"approve_revision": ("question",), "carry": ("write begun", "write")}
GIT_WRITES = ("init", "commit-tree", "update-ref", "update-index")


def some_points(step, kind, detail, place):
    if EVERYWHERE:
        # Each run starts with the same queries to git, and a command that is run again gets a new place.
        recurs = detail in ("rev-parse", "config", "command begun") or (kind, detail) == ("program", "command")
        return step, kind, detail, "" if recurs else place
    is_chosen = {
        "record": detail in ("open", *EFFECTS.get(step, ())) or step in ("new", "revise", *MOVES),
        "git": detail in GIT_WRITES,
        "reply": step in ("plan", "develop"),
    }
    return (step, kind, detail) if is_chosen.get(kind, True) else None


def never(**_):
    return None


def winding_script():
    """Three tasks, by way of a wrong turn, a dead end, a debugged task and the human's feedback."""
    planned = calc.three_tasks_planned(("Whole numbers only?", "Yes", "No"))
    wrong = say.edit("calc.py", "}\n", '    "sub": lambda a, b: b - a,\n}\n')
    # The first finish shows the failure, and the second hands it over.
    failing = [say.develops(wrong), say.develops(), say.hunks(1)]
    dead_end = [say.diagnosis("It is not signed.", "Add"), say.fix("calc.py", "b - a", "b + a")]
    cure = [say.diagnosis("It is backwards.", "Swap"), say.fix("calc.py", "b - a", "a - b"), say.hunks(1), say.review()]
    trial = say.developer(say.call("run_command", command="echo made > made.txt"))
    dispute = say.call("dispute_check", check="C3", why="It looks odd.")
    ruling = say.decision("Task Reviewer", verdict="stands", reason="It is right.", quote="")
    return [
        *planned,
        *say.built(say.write("calc.py", calc.CALC)),
        *failing,
        *dead_end,
        say.wrong_turn("language", "JavaScript"),
        notes.consequences(("T1", "Note how it was made.")),
        *[trial, say.develops(), say.hunks(1), say.review()],
        *dead_end,
        say.wrong_turn(),
        *cure,
        *[say.develops(calc.MULTIPLY, dispute), say.hunks(1), ruling, say.review()],
        say.requests("question: Does it divide?"),
        Reply("", "It does not."),
        say.interview(("What did you see?", "The product", "An error")),
    ]


def human(question, times_asked):
    if question.text == "Commit “Multiply numbers”?":
        return ["Does it divide?", "run", "approve"][times_asked]
    if question.text == "Add any arguments.":
        return "python3 calc.py mul 2 2"
    return "yes" if question.text == INTERRUPTED else question.recommended


def to_the_end(pilot, crashes, script, first, again):
    """`again` gives the command that goes on after a kill."""
    pilot.model.say(script)
    words, asked_before, lost = first, len(pilot.model.requests), 0
    while (status := crashes.run(*words)) == KILLED:
        # A reply that was not yet on record is asked for again. Any other repeat breaks the script.
        if crashes.points[-1][1] == "reply":
            pilot.model.replies.appendleft(script[-len(pilot.model.replies) - 1])
            lost += 1
        words = again()
    assert not pilot.model.faults
    assert not pilot.model.replies
    # The scripted model makes up a reply where a finish is repeated, so count the requests too.
    assert len(pilot.model.requests) - asked_before == len(script) + lost
    return status


def outcome(pilot, crashes):
    return {
        "files": pilot.files(),
        "commits": pilot.subjects(),
        "tree": pilot.git("rev-parse", "HEAD^{tree}"),
        "uncommitted": pilot.git("status", "--porcelain"),
        "asked": [text for text in crashes.asked if text != INTERRUPTED],
        "calls": pilot.query("SELECT agent FROM calls"),
        "steps": pilot.query("SELECT name, status FROM steps"),
        "markers": pilot.query("SELECT name, step_id FROM markers"),
        "lessons": pilot.query("SELECT text FROM lessons"),
    }


def build(pilot, name_of):
    crashes = Crashes(pilot, pilot.root.with_suffix(".log"), name_of, human)
    new = ("new", calc.DESCRIPTION, "--dir", pilot.root)

    def again():
        return ("resume", "-C", pilot.root) if pilot.query("SELECT 1 FROM steps") else new

    assert to_the_end(pilot, crashes, winding_script(), new, again) == 0
    return crashes


@pytest.mark.usefixtures("built")  # A build in this process imports all that the forked ones need.
def test_a_build_killed_at_every_kind_of_step_ends_as_an_unbroken_one(model, tmp_path, monkeypatch):
    monkeypatch.setenv("PILOT_FIX_ATTEMPTS", "1")
    unbroken, broken = Pilot(tmp_path / "unbroken", model), Pilot(tmp_path / "broken", model)
    expected = outcome(unbroken, build(unbroken, never))
    assert expected["commits"] == [
        "Add numbers",
        'Revert "Add numbers"',
        "Add numbers",
        "Subtract numbers",
        "Multiply numbers",
    ]
    crashes = build(broken, some_points)
    assert outcome(broken, crashes) == expected
    points = {point[:3] for point in crashes.points}
    assert len(points) >= 50
    assert {step for step, _, _ in points} >= {name for name, _ in expected["steps"]}
    assert points >= {
        ("revision", "file", "calc.py"),
        ("revision", "git", "update-ref"),
        ("carry", "file", "calc.py"),
        ("commit", "git", "update-ref"),
    }
    assert points >= {("develop", "program", "command"), ("develop", "program", "check")}
    cut_short = [each for each in crashes.points if each[1:3] in (("record", "command begun"), ("program", "command"))]
    assert crashes.asked.count(INTERRUPTED) == len(cut_short)


def further_jobs(pilot, name_of):
    """Every other entrance, and every move. `built` has just been copied, so its commands are allowed anew."""
    crashes = Crashes(pilot, pilot.root.with_suffix(".log"), name_of, human)
    reply = pilot.root.with_suffix(".md")
    reply.write_text("NOTES.md\n```\nA note.\n```\n")
    divide = say.edit("calc.py", "}\n", '    "div": lambda a, b: a // b,\n}\n')
    in_vain = [say.diagnosis("It is missing.", "Guess"), say.fix("calc.py", "a // b", "a / b")]
    jobs = [
        (["change", "Divide."], [say.requests("change: Divide."), *say.built(divide)]),
        (["fix", "--check", "false", "--yes"], in_vain),
        (["apply", reply], []),
        (["revise", "--drop", "Divide", "--yes"], []),
    ]
    for number, (words, script) in enumerate(jobs, 2):
        first, resume = [*words, "-C", pilot.root], ["resume", "-C", pilot.root, *words[3:]]
        begun = partial(pilot.query, "SELECT 1 FROM jobs WHERE id = ?", number)
        to_the_end(pilot, crashes, script, first, lambda: resume if begun() else first)  # noqa: B023
    for number, words in enumerate([("rewind", "task-2"), ("undo",), ("rewind", "task-3"), ("switch", "main-3")], 2):
        while not pilot.query("SELECT 1 FROM moves WHERE id = ? AND finished", number):
            assert crashes.run(*words, "-C", pilot.root, "--yes") in (0, KILLED)
    return crashes


def test_other_jobs_and_moves_survive_kills_too(built, model, tmp_path, monkeypatch):
    def later_points(**point):
        is_new = point["step"] in ("baseline", "reproduce", "give_up", "apply_edits", "revise", "return", *MOVES)
        return (is_new or EVERYWHERE) and some_points(**point)

    monkeypatch.setenv("PILOT_FIX_ATTEMPTS", "1")
    unbroken, broken = (Pilot(shutil.copytree(built.root, tmp_path / name), model) for name in ("unbroken", "broken"))
    expected = outcome(unbroken, further_jobs(unbroken, never))
    assert expected["commits"][3:] == ["Divide", "Revert 3 commits"]
    crashes = further_jobs(broken, later_points)
    assert outcome(broken, crashes) == expected
    # The undo takes a commit off the branch, and the switch replaces one.
    assert {(step, "git", "update-ref") for step in ("undo", "switch")} <= {point[:3] for point in crashes.points}
    assert {point[0] for point in crashes.points} >= {
        "baseline",
        "reproduce",
        "give_up",
        "apply_edits",
        "revision",
        "undo",
        "switch",
    }
