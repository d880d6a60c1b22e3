"""Hooks that rewrite or refuse a commit, and work on a detached HEAD."""

import pytest

from tests.history.crashing import KILLED, Crashes
from tests.support import replies as say
from tests.support import shop

EACH_FILE = "for file in $(git diff --cached --name-only); do %s; done"
FORMATS = EACH_FILE % "sed -i 's/RATE=/RATE = /' $file; git add $file"
FORMATS_THE_INDEX = EACH_FILE % (
    "git update-index --cacheinfo 100644,$(git show :$file | sed 's/RATE=/RATE = /' | git hash-object -w --stdin),$file"
)
RATE = say.edit("prices.py", "amount * 2\n", "amount * 2\nRATE=1\n")
FORMATTED = f"{shop.PRICES}RATE = 1\n"


def hook(pilot, body):
    pilot.put({".git/hooks/pre-commit": f"#!/bin/sh\n{body}\n"})
    (pilot.root / ".git/hooks/pre-commit").chmod(0o755)


@pytest.fixture
def project(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    model.say(say.requests("change: Add a rate"), say.built(RATE))
    return pilot


def at_review(pilot):
    ran = pilot("change", "Add a rate", status=3)
    assert pilot.answer("approve").question["text"] == "Commit “Add a rate”?"
    return ran


def git_holds(pilot):
    return pilot.git("show", "HEAD:prices.py"), pilot.git("status", "--porcelain")


@pytest.mark.parametrize("body", [FORMATS, FORMATS_THE_INDEX], ids=["files", "index"])
def test_a_formatters_result_is_checked_and_committed(project, body):
    hook(project, body)
    ran = project("change", "Add a rate", "--yes")
    assert ran.steps[-5:] == ["commit", "check", "approve_task", "commit", "finish"]
    assert (git_holds(project), ran.events("hand_edit")) == ((FORMATTED, ""), [])
    assert project("why", "prices.py:11").event("why")["origin"] == "pilot"
    assert project("undo", "--yes").events("hand_edit") == []
    assert git_holds(project) == (shop.PRICES, "")


def test_a_hook_that_breaks_the_code_commits_nothing(project):
    hook(project, "sed -i 's/sum(/max(/' prices.py; git add prices.py")
    ran = project("change", "Add a rate", "--yes", "--max-calls", "4", status=1)
    assert (ran.event("check")["result"]["status"], project.subjects()) == ("failed", ["Theirs"])


def test_the_users_work_that_a_hook_stages_stays_out(project):
    project.put({"prices.py": f"# Mine\n{shop.PRICES}", ".gitignore": "__pycache__/\n# Mine\n", "new.txt": "Mine\n"})
    hook(project, f"{FORMATS}; git add -A")
    project("change", "Add a rate", "--yes")
    assert git_holds(project) == (FORMATTED, " M .gitignore\n M prices.py\n?? new.txt\n")
    assert project.read("prices.py") == f"# Mine\n{FORMATTED}"


def test_a_hook_that_never_settles_ends_in_a_commit_of_what_was_checked(project):
    hook(project, "echo '# Stamp' >> prices.py; git add prices.py")
    assert "keeps changing prices.py" in project("change", "Add a rate", "--yes").notes
    assert git_holds(project) == (f"{shop.PRICES}RATE=1\n# Stamp\n", "")
    project("undo", "--yes")
    assert git_holds(project) == (shop.PRICES, "")


@pytest.mark.parametrize("body", [FORMATS, FORMATS_THE_INDEX], ids=["files", "index"])
def test_a_kill_at_any_point_of_the_commit_loses_nothing(project, body, tmp_path):
    def in_the_commit(step, kind, detail, place):
        is_chosen = kind in ("record", "file") or detail in ("apply", "update-ref")
        return (kind, detail) if step == "commit" and is_chosen else None

    hook(project, body)
    at_review(project)
    crashes = Crashes(project, tmp_path / "crashes", in_the_commit)
    while (status := crashes.run("resume", "-C", project.root, "--yes")) == KILLED:
        pass
    assert ("git", "apply") in crashes.points
    assert (status, git_holds(project), project.subjects()) == (0, (FORMATTED, ""), ["Theirs", "Add a rate"])
    assert project("replay").events("hand_edit") == []


@pytest.mark.parametrize("words", [("undo",), ("rewind", "1")])
def test_a_move_whose_commit_is_refused_says_so_and_fails(project, words):
    project("change", "Add a rate", "--yes")
    hook(project, "echo lint says no; exit 1")
    ran = project(*words, "--yes", status=1)
    assert "lint says no" in ran.notes
    assert "not committed" in ran.event("error")["message"]
    assert (project.read("prices.py"), project.subjects()[-1]) == (shop.PRICES, "Add a rate")
    project("mark", "still-usable")


def test_a_detached_head_is_warned_of_and_a_checkout_is_asked_about(project):
    project.git("branch", "release")
    project.git("checkout", "-q", "--detach")
    assert "HEAD is detached" in at_review(project).notes
    project.git("checkout", "-q", "release")
    assert "began on a detached HEAD, and now release is out" in project("resume", status=3).question["text"]
    project("resume", "--yes", status=3)
    assert project.subjects() == ["Theirs"]
    project.git("checkout", "-q", "--detach")
    assert "git switch -c" in project("resume", "--yes").notes
    assert project.git("log", "-1", "--format=%s") == "Add a rate\n"
    project.git("checkout", "-q", "-b", "kept")
    assert "a detached HEAD" in project("rewind", "task-1", "--yes", status=1).err


def test_a_move_to_another_detached_commit_is_asked_about(project):
    project.git("checkout", "-q", "--detach")
    project.git("commit", "-q", "--allow-empty", "-m", "Later")
    at_review(project)
    project.git("checkout", "-q", "HEAD~")
    assert "detached HEAD at" in project("resume", status=3).question["text"]
    project.answer("here")
    project("resume", "--yes")
    assert project.git("log", "--format=%s").splitlines() == ["Add a rate", "Theirs"]
