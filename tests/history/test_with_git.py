"""Other people's commits, pulls, checkouts and merges, around a build and around a rewind."""

import subprocess

import pytest

from pilot.project.project import reading
from pilot.shell.sandbox.grants import Grants, save_grants
from tests.history.crashing import kill_at
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.driver import Pilot


def pull(pilot, files):
    colleague = Pilot(pilot.root.with_name("colleague"), None)
    pilot.git("clone", "-q", ".", str(colleague.root))
    colleague.put(files)
    colleague.git("add", "-A")
    colleague.git("commit", "-qm", "By a colleague")
    pilot.git("pull", "-q", "--ff-only", str(colleague.root), "main")


@pytest.fixture
def at_review(built, model):
    """The third task, waiting for approval."""
    built("undo", "--yes")
    model.say(say.built(calc.MULTIPLY))
    built("resume", status=3)
    assert built.answer("always").question["text"] == "Commit “Multiply numbers”?"
    return built


@pytest.mark.parametrize("noticed_first", [False, True])
def test_the_users_commit_stays_through_every_move(built, noticed_first):
    built("undo", "--yes")
    built("undo", "--yes")
    built("switch", "main", "--yes")
    built.put({"calc.py": "# Mine.\n" + built.read("calc.py")})
    if noticed_first:
        built("mark", "edited")
    built.git("commit", "-qam", "Mine")
    mine = built.git("rev-parse", "HEAD").strip()
    for words in [("rewind", "task-3"), ("switch", "main-3"), ("switch", "main-2"), ("rewind", "task-2")]:
        built(*words, "--yes")
        assert (built.read("calc.py")[:8], built.git("status", "--porcelain")) == ("# Mine.\n", "")
    assert built.read("calc.py") == "# Mine.\n" + calc.CALC
    assert mine in built.git("rev-list", "HEAD")


def test_a_colleagues_work_stays(built):
    pull(built, {"theirs.txt": "Theirs.\n", "calc.py": "# Theirs.\n" + built.read("calc.py")})
    assert built("rewind", "task-2", "--yes").events("hand_edit") == []
    assert (built.read("calc.py"), built.read("theirs.txt")) == ("# Theirs.\n" + calc.CALC, "Theirs.\n")
    assert built.git("status", "--porcelain") == ""
    assert built.subjects()[-2:] == ["By a colleague", "Revert 2 commits"]


@pytest.mark.parametrize("whose", ["a colleague's", "the user's"])
def test_a_rewind_stops_at_a_conflict_with_a_commit(built, whose):
    files = {"calc.py": built.read("calc.py").replace("a * b", "b * a")}
    if whose == "the user's":
        built.put(files)
        built("mark", "edited")
        built.git("commit", "-qam", "Mine")
    else:
        pull(built, files)
    before = built.files(), built.subjects()
    assert "same lines of calc.py" in built("rewind", "task-3", "--yes", status=1).event("error")["message"]
    assert (built.files(), built.subjects()) == before


def test_a_rewind_on_another_branch_asks_and_a_detour_leaves_no_trace(built):
    built.git("checkout", "-q", "-b", "old", "HEAD~2")
    built.put({"calc.py": "print('other')\n"})
    built.git("commit", "-qam", "Other")
    built("mark", "away")
    built.git("checkout", "-q", "-b", "copy", "main")
    assert "git branch main" in built("rewind", "task-3", "--yes", status=1).event("error")["message"]
    assert built("rewind", "task-3", status=3).question["recommended"] == "no"
    built.git("checkout", "-q", "main")
    built("rewind", "task-2", "--yes")
    assert (built.read("calc.py"), built.git("status", "--porcelain")) == (calc.CALC, "")


def test_nothing_moves_in_the_middle_of_a_merge_and_its_files_are_no_hand_edits(adopted):
    for branch in ("other", "ours"):
        adopted.git("checkout", "-q", "-b", branch, "main")
        adopted.put({"a.txt": f"{branch}\n"})
        adopted.git("commit", "-qam", branch)
    with pytest.raises(subprocess.CalledProcessError):
        adopted.git("merge", "other")
    ran = adopted("rewind", "start", "--yes", status=1)
    assert "middle of a merge" in ran.event("error")["message"]
    assert ran.events("hand_edit") == []
    assert "<<<<<<<" in adopted.read("a.txt")


def test_pending_work_is_checked_again_after_a_pull(at_review):
    pull(at_review, {"theirs.txt": "Theirs.\n"})
    ran = at_review("resume", "--yes")
    assert (ran.steps[-4:], ran.events("hand_edit")) == (["check", "approve_task", "commit", "finish"], [])
    assert at_review.git("show", "--format=", "--name-only") == "calc.py\n"


def test_a_checkout_while_the_model_thinks_is_asked_about_before_any_write(built, model):
    built("undo", "--yes")
    save_grants(built.root, Grants(commands=("python3 calc.py",)))
    before = built.files()
    trial = say.developer(calc.MULTIPLY, say.call("run_checks"))
    model.say(trial.during(lambda: built.git("checkout", "-q", "-b", "other")))
    assert "now other is out" in built("resume", status=3).question["text"]
    built("resume", "--yes", status=3)
    assert built.files() == before
    built.git("checkout", "-q", "main")
    model.say(say.develops(), say.hunks(1), say.review())
    built("resume", "--yes")
    assert built.git("log", "-1", "--format=%s", "main") == "Multiply numbers\n"


def test_a_commit_that_a_kill_kept_off_the_record_is_still_pilots(at_review):
    kill_at(at_review, ("commit", "git", "update-ref"), "resume", "-C", at_review.root, "--yes")
    at_review("rewind", "task-2", "--yes")
    assert (at_review.git("show", "HEAD:calc.py"), at_review.git("status", "--porcelain")) == (calc.CALC, "")
    at_review("undo", "--yes")
    at_review("resume", "--yes")
    assert at_review.subjects()[-2:] == ['Revert "Multiply numbers"', "Multiply numbers"]
    assert at_review.git("status", "--porcelain") == ""


def test_a_pull_after_a_kill_in_the_commit_is_checked_too(at_review):
    kill_at(at_review, ("commit", "record", "commit begun"), "resume", "-C", at_review.root, "--yes")
    pull(at_review, {"theirs.txt": "Theirs.\n"})
    assert "check" in at_review("resume", "--yes").steps
    at_review("undo", "--yes")
    assert at_review.read("theirs.txt") == "Theirs.\n"


@pytest.mark.parametrize(
    "change", [("pack-refs", "--all"), ("checkout", "-q", "--detach"), ("switch", "--orphan", "x")]
)
def test_gits_position_is_read_however_git_keeps_it(adopted, change):
    adopted.git(*change)
    adopted("mark", "here")
    branch = adopted.git("branch", "--show-current").strip() or None
    head = None if branch == "x" else adopted.git("rev-parse", "HEAD").strip()
    assert adopted.query("SELECT git_branch, git_head FROM steps ORDER BY id DESC")[0] == (branch, head)


def test_a_project_in_a_subfolder_leaves_out_what_git_ignores_there(pilot, tmp_path):
    rules = "*.log\n!keep.log\n/apps/*/dist/\n/top.txt\n/other/x\n**/cache/tmp\n"
    pilot.existing({".gitignore": rules, ".git/info/exclude": "*.tmp\n"})
    (tmp_path / "rules").write_text("*.swp\n")
    pilot.git("config", "core.excludesFile", str(tmp_path / "rules"))
    inner = Pilot(pilot.root / "apps" / "web", pilot.model)
    names = ["a.log", "keep.log", "dist/x", "src/dist/x", "top.txt", "x", "src/cache/tmp", "a.swp", "a.tmp"]
    inner.put(dict.fromkeys(names, "Text.\n"))
    inner("init")
    with reading(inner.root) as project:
        recorded = sorted(project.record.content.tree(project.record.history.head.tree))
    assert recorded == inner.git("ls-files", "--others", "--exclude-standard").split()
    assert recorded == ["keep.log", "src/dist/x", "top.txt", "x"]
