"""The tool with which agents read git's log and diffs."""

import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.driver import Pilot
from tests.support.scripted import Reply

KEY_LINES = [f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cK{n}" for n in range(10)]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----\n"])


def commit(pilot, subject, files):
    pilot.put(files)
    pilot.git("add", "-Af", "--", *files)
    pilot.git("commit", "-qm", subject)


def results(pilot, *calls):
    pilot.model.say(Reply("answer a", calls=[say.call("read_git", **each) for each in calls]), Reply("answer a", "So."))
    pilot("ask", "What changed?")
    return [each["content"] for each in pilot.model.requests[-1]["messages"] if each["role"] == "tool"]


@pytest.fixture
def project(pilot):
    pilot.existing(shop.FILES)
    return pilot


def test_the_log_and_diffs_of_a_project_in_a_subfolder(pilot):
    pilot.existing({"shop/prices.py": shop.PRICES, "other/x.py": "x = 1\n"})
    commit(pilot, "Take the largest\n\nIt is quicker.", {"shop/prices.py": shop.BUGGY, "other/x.py": "x = 2\n"})
    commit(pilot, "Elsewhere", {"other/x.py": "x = 3\n"})
    pilot.put({"shop/prices.py": f"# Mine\n{shop.BUGGY}", "shop/new.py": "y = 1\n"})
    log, one, span, uncommitted, of_path = results(
        Pilot(pilot.root / "shop", pilot.model),
        {"show": "log"},
        {"show": "diff", "revision": "HEAD~1"},
        {"show": "diff", "revision": "HEAD~2..main"},
        {"show": "diff"},
        {"show": "diff", "path": "new.py"},
    )
    assert [line.partition(": ")[2] for line in log.splitlines()] == ["Take the largest", "Theirs"]
    assert one.endswith(f"It is quicker.\n\n{span}")
    assert "-    return sum(prices)\n+    return max(prices)" in span
    assert "x = " not in span
    assert "+# Mine" in uncommitted
    assert of_path == "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1,1 @@\n+y = 1\n"
    assert of_path in uncommitted


def test_secrets_in_history_stay_hidden(project):
    hidden = {".env": "OLD=former-value\n", "private/notes.txt": "diary\n", ".pilotignore": "private/\n"}
    commit(project, "Oops", hidden | {"key.txt": KEY})
    commit(
        project, "Use hunter2-Xy9z-77", {".env": "DB_PASSWORD=hunter2-Xy9z-77\n", "key.txt": KEY.replace("K5", "L5")}
    )
    shown = results(
        project,
        {"show": "diff", "revision": "HEAD~1"},
        {"show": "diff", "revision": "HEAD"},
        {"show": "log"},
        {"show": "diff", "revision": "HEAD", "path": ".env"},
        {"show": "diff", "revision": "HEAD~1", "path": "private"},
    )
    assert ".env: secret or ignored" in shown[0]
    assert "+++ b/key.txt" in shown[1]
    assert "is secret or ignored" in shown[3]
    stored = str(project.query("SELECT result FROM effects WHERE request LIKE '[\"git\"%'"))
    assert "key.txt" in stored
    for secret in ("former-value", "diary", "hunter2", "MIIEvQ"):
        assert secret not in "".join([*shown, stored])


def test_a_revision_is_never_an_option_or_a_file_and_output_is_bounded(project, tmp_path):
    commit(project, "Many", {f"part{n:02}.txt": "A line of it.\n" * 300 for n in range(50)})
    odd = [f"--output={tmp_path}/made", "HEAD..--all", "HEAD:prices.py", "nowhere"]
    *refusals, outside, large = results(
        project,
        *({"show": "diff", "revision": each} for each in odd),
        {"show": "log", "path": "../x"},
        {"show": "diff", "revision": "HEAD"},
    )
    assert all("names no commit" in each for each in refusals)
    assert not (tmp_path / "made").exists()
    assert "outside" in outside
    assert len(large) < 19_000
    assert "47 more files; ask by path: part03.txt" in large


def test_every_role_that_works_on_code_can_read_the_log(project, model):
    look = say.call("read_git", show="log")
    project("init")
    wrong = say.edit("prices.py", "sum(", "max(")
    model.say(say.requests("change: Tidy"), say.developer(look), say.develops(wrong))
    model.say(Reply("Hunk Reviewer", calls=[look]), say.hunks(1), say.debugger(look))
    model.say(say.diagnosis("Largest.", "Sum"), say.fix("prices.py", "max(", "0 + sum("), say.hunks(1))
    model.say(Reply("Task Reviewer", calls=[look]), say.review())
    project("change", "Tidy", "--yes")
    model.say(say.developer(look), Reply("Developer", "Tidied."))
    project("chat", "What happened?", "--plan", "--yes")
    for role in ("Developer", "Hunk Reviewer", "Debugger", "Task Reviewer", "pairing"):
        assert any("User: Theirs" in prompt for prompt in model.prompts(role)), role
