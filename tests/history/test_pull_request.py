"""`pilot pr`: the branch, and its description."""

from pathlib import Path

import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.driver import Pilot
from tests.support.scripted import Reply


@pytest.fixture
def project(pilot):
    """A clone, on a branch of the user's."""
    pilot.existing(shop.FILES)
    pilot.git("clone", "-q", "--bare", ".", "../origin.git")
    pilot.git("remote", "add", "origin", "../origin.git")
    pilot.git("fetch", "-q", "origin")
    pilot.git("switch", "-qc", "feat/x")
    pilot("init")
    return pilot


def turn(pilot, name, edit=None):
    edit = edit or say.write(f"{name}.py", f"{name} = 1\n")
    pilot.model.say(say.developer(edit), Reply("Developer", "Done."))
    pilot.model.say(say.decision("Hunk Reviewer", verdicts=[], commit_message=f"Add {name}"))
    pilot("chat", f"we need {name}", "--yes")


def mine(pilot, subject, files):
    pilot.put(files)
    pilot.git("add", "--", *files)
    pilot.git("commit", "-qm", subject)


def pr(pilot, *words):
    return pilot("pr", *words).event("pr")


def log(pilot, made, since="origin/main"):
    return pilot.git("log", "--reverse", "--format=%s", f"{since}..{made['branch']}").splitlines()


def test_the_branch_has_what_stands_and_nothing_else_changes(project):
    turn(project, "rate")
    turn(project, "fee")
    project("undo", "--yes")
    mine(project, "Note it", {"NOTES": "Mine.\n", "pilot.toml": "review_rounds = 2\n", "SPEC.md": "# Spec\n"})
    turn(project, "tip")
    project.put({"NOTES": "Staged.\n"})
    project.git("add", "NOTES")
    project.put({"NOTES": "Unstaged.\n"})

    def everything():
        refs = project.git("for-each-ref", "refs/heads/feat", "refs/heads/main", "refs/remotes")
        return refs, [(project.root / ".git" / name).read_bytes() for name in ("HEAD", "index")], project.files()

    before = everything()
    made = pr(project)
    assert (made["branch"], made["base"], made["status"]) == ("pilot/add-rate", "origin/main", "created")
    assert log(project, made) == [each["subject"] for each in made["commits"]] == ["Add rate", "Note it", "Add tip"]
    assert project.git("log", "--format=%an %(trailers)", made["branch"]).split() == ["Pilot", "User", "Pilot", "User"]
    assert project.git("diff", "--name-only", "HEAD", made["branch"]).split() == made["left_out"]
    assert made["left_out"] == ["SPEC.md", "pilot.toml"]
    assert made["warnings"] == ["Your uncommitted changes are not in the branch."]
    assert everything() == before
    assert project.git("ls-remote", "--heads", "origin").split()[1:] == ["refs/heads/main"]
    assert project.read(made["file"]) == made["description"]
    assert "fee" not in made["description"]
    shown = project.text("pr").out
    assert "is up to date" in shown
    assert "git push -u origin pilot/add-rate\n  gh pr create --base main --head pilot/add-rate --title" in shown


def test_a_second_run_only_ever_adds_and_a_name_that_is_taken_is_left_alone(project):
    assert "nothing to send" in project("pr", status=1).err
    turn(project, "rate")
    for flag, value, why in [
        ("--branch", "main", "exists"),
        ("--branch", "feat", "feat/x exists"),
        ("--branch", "a..b", "cannot name"),
        ("--base", "--all", "names no"),
    ]:
        assert why in project("pr", f"{flag}={value}", status=2).err
    first = pr(project, "--branch", "rates")
    project.put({first["file"]: "My own words."})
    assert (pr(project)["status"], project.read(first["file"])) == ("unchanged", "My own words.")
    turn(project, "fee")
    stacked = pr(project, "--base", "rates")
    assert (stacked["branch"], log(project, stacked, "rates")) == ("pilot/add-fee", ["Add fee"])
    assert [each["subject"] for each in stacked["commits"]] == ["Add fee"]
    second = pr(project, "--branch", "rates")
    assert (second["status"], second["commits"][0]) == ("extended", first["commits"][0])
    project("undo", "--yes")
    project.git("branch", "pilot/add-rate", "main")
    assert (pr(project)["branch"], log(project, second)) == ("pilot/add-rate-2", ["Add rate", "Add fee"])
    project("undo", "--yes")
    assert "nothing to send" in project("pr", status=1).err


def test_work_that_was_merged_and_then_undone_is_reverted(project):
    turn(project, "rate")
    project.git("push", "-q", "origin", "HEAD:main")
    project("undo", "--yes")
    turn(project, "fee")
    made = pr(project)
    assert log(project, made) == ['Revert "Add rate"', "Add fee"]
    assert (project.git("diff", "HEAD", made["branch"]), made["warnings"]) == ("", [])


@pytest.mark.parametrize("how", [("rebase", "-q"), ("merge", "-q", "--no-edit")], ids=lambda words: words[0])
def test_it_follows_a_base_that_has_moved_on(project, how):
    turn(project, "rate", say.edit("prices.py", "amount * 2\n", "amount * 2\nRATE = 1\n"))
    turn(project, "fee")
    project("undo", "--yes")
    project.git("switch", "-q", "main")
    mine(project, "Upstream", {"prices.py": f"# Theirs\n{shop.PRICES}"})
    project.git("push", "-q", "origin", "main")
    project.git("switch", "-q", "feat/x")
    project.git(*how, "main")
    made = pr(project)
    assert (log(project, made), made["warnings"]) == (["Add rate"], [])
    assert project.git("diff", "HEAD", made["branch"]) == ""


def test_a_conflict_that_the_user_resolved_in_a_merge_stays_resolved(project):
    turn(project, "rate")
    project.git("switch", "-q", "main")
    mine(project, "Upstream", {"rate.py": "rate = 2\n"})
    project.git("switch", "-q", "feat/x")
    project.git("merge", "-q", "--no-commit", "-s", "ours", "main")
    mine(project, "Merge main", {"rate.py": "rate = 3\n"})
    made = pr(project, "--base", "main")
    assert (log(project, made, "main"), project.git("diff", "HEAD", made["branch"])) == (["Add rate"], "")
    assert "as HEAD has them: rate.py" in made["warnings"][0]


def test_an_undo_that_a_hook_kept_out_of_git_is_not_sent(project):
    turn(project, "rate")
    turn(project, "fee")
    project.put({".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    project("undo", "--yes", status=1)
    assert "“Add fee” was undone" in project("pr", status=1).err
    project.git("commit", "-qnam", "By hand")
    assert log(project, pr(project)) == ["Add rate"]


def test_an_app_of_pilots_own_is_described_with_its_requirements_evidence_and_decisions(built):
    built("undo", "--yes")
    made = pr(built)
    assert built.git("log", "--format=%s", made["branch"]).splitlines() == ["Subtract numbers", "Add numbers"]
    assert built.git("diff", "HEAD", made["branch"]) == ""
    for line in (
        "- It subtracts. (shown by 1 example)",
        "- The example “sub 7 4” passed",
        "- Whole numbers only? — Yes",
        "- Language: Python. It is the plainest. Also considered: JavaScript.",
    ):
        assert line in made["description"].splitlines()
    assert "multipl" not in made["description"].lower()


def test_a_fix_is_described_by_its_cause_and_the_test_that_now_passes(project, model):
    mine(project, "Break it", {"prices.py": shop.BUGGY})
    project.git("push", "-q", "origin", "HEAD:main")
    model.say(say.diagnosis("It takes the largest.", "Sum"), say.fix("prices.py", "max(", "sum("), say.hunks(1))
    model.say(say.review(commit_message="Add prices up\n\nIt took\nthe largest."))
    project("fix", "--commit", "--yes")
    made = pr(project)
    assert (made["title"], made["description"].partition("\n")[0]) == ("Add prices up", "It took the largest.")
    assert "discover` passed: 2 passed\n- Failed before this work, and now passing: `test_" in made["description"]
    assert "addresses" not in made["description"]
    assert "Not verified" not in made["description"]


def test_a_report_is_quoted_once_without_its_attachments_path_and_a_bare_subject_gets_the_cause(
    project, model, tmp_path
):
    mine(project, "Break it", {"prices.py": shop.BUGGY})
    (tmp_path / "trace.log").write_text("AssertionError\n")
    model.say(say.requests("bug: The total is wrong, see @../trace.log"), say.diagnosis("It takes the largest.", "Sum"))
    model.say(say.fix("prices.py", "max(", "sum("), say.hunks(1), say.review(commit_message="Add prices up"))
    project("change", "The total is wrong, see @../trace.log", "--yes")
    description = pr(project)["description"]
    assert description.count("The total is wrong") == description.count("wrong, see `trace.log`”") == 1
    assert "addresses: It takes the largest." in description


def test_a_description_owns_up_to_gaps_and_gives_nothing_away(pilot, model):
    pilot.existing({"shop/notes.txt": "Old.\n", "shop/.gitignore": ".env\n", "other.txt": "Other.\n"})
    inner = Pilot(pilot.root / "shop", model)
    inner.put({".env": "DB_PASSWORD=hunter2-Xy9z-77\n"})
    inner("init")
    body = f"See {inner.root}/notes.txt, {Path.home()}/todo, /home/ada/x.log and /api/users, @ada. <img> ![a](b)"
    model.say(
        say.requests("change: Renew the notes"),
        say.spec(["The notes are new."]),
        say.plan(say.task("Renew", "R1"), run=""),
    )
    model.say(
        say.develops(say.write("notes.txt", "New.\n")), say.hunks(1), say.review(commit_message=f"Renew\n\n{body}")
    )
    inner("change", "Renew the notes", "--yes", status=1)
    inner.answer("waive", status=0)
    mine(pilot, "Use hunter2-Xy9z-77", {"other.txt": "Mine.\n"})
    made = pr(inner)
    text = " ".join(made["description"].split())
    assert (made["base"], log(pilot, made, "main~2")[0]) == (None, "Renew")
    assert pilot.git("diff", "HEAD", made["branch"]) == ""
    assert r"See notes.txt, ~/todo, x.log and /api/users, `@ada`. \<img> !\[a](b)" in text
    assert "No check shows this: The notes are new." in text
    assert "Waived by the author: No check shows that this works." in text
    assert "No check ran after the commit “Use " in text
    assert "hunter2" not in text
