"""A move that follows another replaces its commit, unless something else holds that."""

import pytest

from tests.history.crashing import kill_at
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.scripted import Reply

TASKS = ["Add numbers", "Subtract numbers", "Multiply numbers"]
UNDONE = 'Revert "Multiply numbers"'


def log(pilot):
    return pilot.git("log", "--reverse", "--format=%s").splitlines()


def test_moves_that_end_where_they_began_leave_no_commit_and_all_of_the_users_work(pilot, model):
    pilot.existing({"calc.py": calc.CALC, "README.md": "Theirs.\n"})
    pilot.git("switch", "-qc", "feat/x")
    pilot("init")
    pilot("mark", "start")
    for subject, edit in zip(TASKS[1:], (calc.SUBTRACT, calc.MULTIPLY), strict=True):
        model.say(say.developer(edit), Reply("Developer", "Done."), say.hunks(1))
        pilot("chat", subject, "--yes")
    pilot.put({"staged.txt": "Staged.\n", "README.md": "Staged too.\n"})
    pilot.git("add", "-A")
    pilot.put({"staged.txt": "Then edited.\n"})

    def everything():
        return pilot.git("rev-parse", "HEAD"), pilot.git("ls-files", "--stage"), pilot.files()

    before = everything()
    first = pilot("undo", "--yes")
    assert (first.event("preview")["replaces"], log(pilot)) == (None, ["Theirs", *TASKS[1:], UNDONE])
    second = pilot.text("rewind", "start", "--yes").out
    assert f"unpushed commit, {first.event('commit')['commit'][:7]}, is replaced by a new one" in second
    assert pilot.git("log", "-1", "--format=%B").startswith("Revert 2 commits\n\nRevert:\n- Subtract numbers\n- Mul")
    assert (log(pilot)[:-1], pilot.git("show", "HEAD:calc.py")) == (["Theirs", *TASKS[1:]], calc.CALC)
    last = pilot.text("switch", "main", "--yes").out
    assert "is taken off git's branch" in last
    assert "Pilot's line of history “main”" in last
    assert "new commit" not in last
    assert everything() == before
    assert pilot.query("SELECT name FROM steps WHERE git_commit IS NOT NULL") == [("commit",)] * 2


@pytest.mark.parametrize(
    "holder",
    [
        ("tag", "v1"),
        ("update-ref", "refs/remotes/origin/main", "HEAD"),
        ("worktree", "add", "-q", "--detach", "../other"),
        ("commit", "-q", "--allow-empty", "-m", "Mine"),
    ],
    ids=lambda words: words[0],
)
def test_a_commit_that_something_else_holds_stays(built, holder):
    made = built("undo", "--yes").event("commit")["commit"]
    built.git(*holder)
    preview = built("switch", "main", "--yes").event("preview")
    assert (preview["commits"], preview["replaces"]) == (True, None)
    assert made in built.git("rev-list", "HEAD")
    assert (log(built)[-1], built.git("status", "--porcelain")) == ("Multiply numbers", "")


def test_a_commit_that_is_pushed_while_a_killed_move_waits_stays(built):
    built("undo", "--yes")
    kill_at(built, ("switch", "file", "calc.py"), "switch", "main", "-C", built.root, "--yes")
    assert "switch was interrupted" in built("pr", status=1).err
    built.git("update-ref", "refs/remotes/origin/main", "HEAD")
    built("switch", "main", "--yes")
    assert (log(built), built.git("status", "--porcelain")) == ([*TASKS, UNDONE, "Multiply numbers"], "")
