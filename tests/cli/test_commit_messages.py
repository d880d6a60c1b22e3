"""Who writes a commit's message, in what form, and how the user changes it."""

import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.scripted import Reply

RATE = say.edit("prices.py", "amount * 2\n", "amount * 2\nRATE = 1\n")
COMPLAINT = "when I add up 1 and 2 the total is 2 and not 3, see test_total, which is really annoying"
SIGNED = "Signed-off-by: Ada <ada@example.com>"
WRITTEN = "fix(prices): add prices up\n\nThe total was the largest price."


@pytest.fixture
def project(pilot):
    pilot.existing(shop.FILES)
    pilot("init")
    return pilot


def typed(pilot):
    for subject in ("feat(tax): double the amount (#12)", "fix: round down"):
        pilot.git("commit", "-q", "--allow-empty", "-m", subject)


def message(pilot):
    return pilot.git("log", "-1", "--format=%B").rpartition("Pilot-Step")[0].strip()


def hook(pilot, body):
    pilot.put({".git/hooks/commit-msg": f"#!/bin/sh\n{body}\n"})
    (pilot.root / ".git/hooks/commit-msg").chmod(0o755)


def adds_a_rate(text):
    return [say.requests("change: Add a rate"), say.develops(RATE), say.hunks(1), say.review(commit_message=text)]


def mends_the_total(**review):
    cure = [say.diagnosis("It takes the largest price.", "Sum the prices"), say.fix("prices.py", "max(", "sum(")]
    return [*cure, say.hunks(1), say.review(**review)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (WRITTEN, WRITTEN),
        ("```\nAdd prices up.\n\nSigned-off-by: A Model <a@b.c>\n```", "fix: add prices up"),
        ("", "fix: sum the prices\n\nReported: when I add up"),
    ],
    ids=["written", "untidy", "none"],
)
def test_a_reported_bug_gets_a_message_in_the_projects_convention(pilot, model, written, expected):
    pilot.existing(shop.FILES | {"prices.py": shop.BUGGY})
    typed(pilot)
    pilot("init")
    model.say(say.requests(f"bug: {COMPLAINT}"), mends_the_total(commit_message=written))
    pilot("change", COMPLAINT, "--yes")
    assert message(pilot).startswith(expected)
    assert not written or message(pilot) == expected
    assert "fix: round down\nfeat(tax): double the amount\n" in model.prompts("Task Reviewer")[0]
    assert "commit_message" not in model.prompts("Hunk Reviewer")[0]


def test_a_fix_follows_the_rules_at_the_top_of_the_repository(pilot, model):
    guide = "# Notes\n\nUse tabs.\n\n## Commits\n\nName the package first.\n"
    files = {f"shop/{name}": text for name, text in (shop.FILES | {"prices.py": shop.BUGGY}).items()}
    pilot.existing(files | {".commitlintrc": "extends: ['@commitlint/config-conventional']", "CONTRIBUTING.md": guide})
    model.say(mends_the_total(commit_message="Add prices up"))
    pilot.bare("fix", "--commit", "--yes", "-C", pilot.root / "shop")
    assert message(pilot) == "fix: add prices up"
    assert "Name the package first." in model.prompts("Task Reviewer")[0]
    assert "Use tabs" not in model.prompts("Task Reviewer")[0]


def test_the_user_edits_the_message_and_it_follows_a_rework(project, model):
    model.say(adds_a_rate("Name the rate\n\nIt was a bare number."))
    project("change", "Add a rate", status=3)
    question = project.answer("approve").question
    assert (question["text"], question["detail"]) == (
        "Commit “Name the rate”?",
        "Name the rate\n\nIt was a bare number.",
    )
    assert project.answer("message").question["draft"] == "Name the rate\n\nIt was a bare number.\n"
    assert project.answer(f"SHOP-7 Name the rate\n{SIGNED}").question["text"] == "Commit “SHOP-7 Name the rate”?"
    model.say(say.requests("change: Add a fee"), say.develops(say.write("fee.py", "FEE = 1\n")), say.hunks(1))
    model.say(say.review(commit_message=f"SHOP-7 Name the rate and the fee\n\n{SIGNED}"))
    assert project.answer("Add a fee", "approve").question["detail"] == f"SHOP-7 Name the rate and the fee\n\n{SIGNED}"
    assert "The user wrote this one" in model.prompts("Task Reviewer")[-1]
    assert "edited since this message" in project.answer("hunks", "n", "y").question["detail"]
    mine = f"SHOP-7 $(x) \x1b[2Jrate.\n\n{SIGNED}"
    project.answer("message", mine, "approve", status=0)
    assert message(project) == mine.replace("\x1b", "")
    assert project.git("log", "-1", "--format=%(trailers:key=Signed-off-by)").startswith("Signed-off-by: Ada")


def test_a_chat_turn_has_its_message_from_the_hunk_reviewer(project, model):
    rework = [{"hunk": 1, "verdict": "rework", "reason": "Too low."}]
    model.say(say.developer(RATE, say.write("fee.py", "FEE = 0\n")), Reply("Developer", "Sure! Done."))
    model.say(say.decision("Hunk Reviewer", verdicts=rework, commit_message="Name the rate"))
    model.say(say.develops(say.write("fee.py", "FEE = 1\n")))
    model.say(say.decision("Hunk Reviewer", verdicts=[], commit_message="Name the rate and the fee"))
    project("chat", "hmm, could we get rid of those magic numbers somehow?", status=3)
    assert project.answer("once").question["detail"] == "Commit message: Name the rate and the fee"
    assert "which had this one:\n```\nName the rate\n" in model.prompts("Hunk Reviewer")[-1]
    project.answer("message", "Name two numbers", "commit")
    assert message(project) == "Name two numbers"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("ok, can you name the tax rate please?", "Name the tax rate"),
        ("I hate that 2. Do something", "Update prices.py\n\nAsked for: I hate that 2. Do something"),
    ],
)
def test_talk_never_becomes_a_subject(project, model, said, expected):
    model.say(say.developer(RATE), Reply("Developer", "Sure! Done."), say.hunks(1))
    project("chat", said, "--yes")
    assert message(project) == expected


def test_a_message_that_the_hook_refuses_is_reworded_and_shown_again(project, model):
    hook(project, "grep -q '^shop: ' $1 || { echo Begin with the package; exit 1; }")
    model.say(adds_a_rate("Name the rate"), Reply("Task Reviewer", "shop: Name the rate"))
    project("change", "Add a rate", status=3)
    assert project.answer("approve", "approve").question["detail"] == "shop: Name the rate"
    assert "Begin with the package" in model.prompts()[-1]
    project.answer("approve", status=0)
    assert message(project) == "shop: Name the rate"


@pytest.mark.parametrize("answers", [("message", "SHOP-7 Name the rate"), ("keep",)])
def test_a_hook_that_no_model_can_satisfy_stops_at_the_user(project, model, answers):
    hook(project, "grep -q SHOP- $1 || { echo Name a ticket; exit 1; }")
    model.say(adds_a_rate("Name the rate"), Reply("Task Reviewer", "Name the rate"))
    assert project("change", "Add a rate", "--yes", status=1).question["detail"] == "Name the rate\n\nName a ticket"
    done = project.answer(*answers, status=0).event("done")
    assert project.subjects() == ["Theirs", *answers[1:]]
    assert "RATE" in project.read("prices.py")
    assert any("is not committed" in remark for remark in done["remarks"]) == (answers == ("keep",))


def test_a_moves_commit_keeps_to_the_convention_too(project, model):
    typed(project)
    hook(project, "grep -Eq '^(feat|revert): ' $1")
    model.say(adds_a_rate("Name the rate"))
    project("change", "Add a rate", "--yes")
    project("undo", "--yes")
    assert message(project) == "revert: feat: name the rate"
