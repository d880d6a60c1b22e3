"""Edits, hand edits, commands and secrets, as a build meets them. The engines have their own tests."""

import json

import pytest

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop

KEY = "Zq8rT2mV9xK4pL7wN3bH"

NOTED = say.built(say.write("notes.md", "Tidy\n"))


@pytest.fixture
def changing(pilot, model):
    """Runs `pilot change` on the user's project, with these replies from the Developer on."""
    pilot.existing(shop.FILES)
    pilot("init")

    def change(*replies, flags=("--yes",), status=0):
        model.say(say.requests("change: Tidy up"), *replies)
        return pilot("change", "Tidy up", *flags, status=status)

    return change


def everything_kept(pilot, model, ran):
    dump = "\n".join(
        str(pilot.query(f"SELECT * FROM {table}")) for table in ("messages", "effects", "events", "documents")
    )
    return "\n".join([json.dumps(model.requests), ran.out, ran.err, dump])


def test_apply_keeps_the_files_format_and_is_reviewed_hunk_by_hunk(pilot, tmp_path):
    pilot.put({"old.txt": "x\n"})
    (pilot.root / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    reply = (
        "**a.txt**\n```\n<<<<<<< SEARCH\none\n=======\n1\nuno\n>>>>>>> REPLACE\n```\n\n`b/[id].txt`\n```\nnew\n```\n"
    )
    (tmp_path / "reply.md").write_text(reply)
    assert pilot("apply", "reply.md", status=3).question["kind"] == "hunks"
    pilot.answer("y", "n", status=0)
    assert pilot.files() == {"old.txt": b"x\n", "a.txt": b"\xef\xbb\xbf1\r\nuno\r\ntwo"}
    pilot("undo", "--yes")
    assert pilot.files()["a.txt"] == b"\xef\xbb\xbfone\r\ntwo"


@pytest.mark.parametrize(
    "path", ["../x", "/srv/x.txt", ".git/config", ".pilot/x", "link/x", ".env", "big.bin", "ignored.log"]
)
def test_apply_is_all_or_nothing_and_stays_inside_the_project(pilot, tmp_path, path):
    pilot.existing({".gitignore": "*.log\n", "ignored.log": "mine\n", "big.bin": "\0" * 70_000})
    (tmp_path / "outside").mkdir()
    (pilot.root / "link").symlink_to(tmp_path / "outside")
    (tmp_path / "reply.md").write_text(f"fine.txt\n```\nfine\n```\n\n{path}\n```\nevil\n```\n")
    before = pilot.files()
    ran = pilot("apply", "reply.md", "--yes", status=None)
    assert ran.status in (1, 2)
    assert "Nothing was written" in ran.err
    assert pilot.files() == before
    assert not list((tmp_path / "outside").iterdir())


def test_after_repeated_misses_the_model_is_asked_for_the_whole_file(changing, model):
    miss = say.developer(say.edit("prices.py", "return amount * 3", "return 0"))
    other_miss = say.developer(say.edit("prices.py", "return amount * 4", "return 0"))
    changing(miss, other_miss, say.built(say.write("prices.py", shop.PRICES + "# Tidy\n")))
    assert "return amount * 2" in model.requests[2]["messages"][-1]["content"]
    assert "Write the whole file instead" in model.requests[3]["messages"][-1]["content"]


def test_an_edit_saved_while_the_model_thinks_is_merged_and_not_committed(changing, pilot):
    rewrite = say.develops(say.write("prices.py", shop.PRICES + "# Tidy\n"))
    ran = changing(
        rewrite.during(lambda: pilot.put({"prices.py": f"# Mine\n{shop.PRICES}"})), say.hunks(1), say.review()
    )
    assert ran.event("hand_edit")["paths"] == ["prices.py"]
    assert pilot.read("prices.py") == f"# Mine\n{shop.PRICES}# Tidy\n"
    assert pilot.git("show", "HEAD:prices.py") == f"{shop.PRICES}# Tidy\n"


def test_where_a_hand_edit_clashes_it_wins_and_is_shown_to_the_model(changing, pilot, model):
    mine = shop.PRICES.replace("amount * 2", "amount + amount")
    clash = say.hunks(1).during(lambda: pilot.put({"prices.py": mine}))
    changing(say.develops(say.edit("prices.py", "amount * 2", "2 * amount")), clash, NOTED)
    assert pilot.read("prices.py") == mine
    assert "+    return amount + amount" in model.prompts("Developer")[1]
    assert "The user has edited these by hand" in model.prompts("Developer")[1]


def test_a_hand_edit_that_clashes_with_a_draft_keeps_the_developer_from_finishing(changing, pilot, model):
    mine = shop.PRICES.replace("amount * 2", "amount + amount")
    drafting = say.develops(say.edit("prices.py", "amount * 2", "2 * amount"))
    changing(drafting.during(lambda: pilot.put({"prices.py": mine})), NOTED)
    assert "The user has just edited the same lines of prices.py" in model.prompts("Developer")[1]
    assert (pilot.read("prices.py"), pilot.git("show", "HEAD:prices.py")) == (mine, shop.PRICES)


def test_a_command_can_be_approved_edited_or_declined(changing, pilot, model):
    commands = [say.call("run_command", command=f"echo {word}") for word in ("one", "two", "three", "one")]
    changing(say.developer(*commands), flags=(), status=3)
    assert pilot.answer("approve").question["detail"] == "echo one"
    model.say(NOTED)
    pilot.answer("always", "edit", "echo deux", "Not now")
    results = [message["content"] for message in model.requests[-3]["messages"][-4:]]
    assert [text.splitlines()[-1] for text in results] == ["one", "deux", "The command was not run. Not now", "one"]
    assert "echo one" in pilot("grant").event("grants")["commands"]


@pytest.mark.parametrize("command", ["git reset --hard", "git clean -fd"])
def test_destructive_commands_are_refused_under_yes(changing, pilot, model, command):
    pilot.put({"untracked.txt": "mine\n"})
    ran = changing(say.developer(say.call("run_command", command=command)), NOTED)
    assert "The command was not run" in ran.event("tool")["error"] + ran.events("tool")[0]["error"]
    assert "was not run" in pilot.text("run", "--yes", "--", command, status=1).err
    assert pilot.read("untracked.txt") == "mine\n"


def test_without_a_sandbox_yes_approves_only_the_declared_commands(changing, monkeypatch):
    monkeypatch.setenv("PILOT_SANDBOX", "off")
    ran = changing(say.developer(say.call("run_command", command="echo hi"), say.call("run_checks")), NOTED)
    assert [bool(each["error"]) for each in ran.events("tool")[:2]] == [True, False]


def test_backticks_in_a_commit_message_and_a_file_name_stay_text(changing, pilot):
    review = say.review(commit_message="`touch c` $(touch d)")
    changing(say.develops(say.write("a$(touch b).txt", "x\n")), say.hunks(1), review)
    assert "`touch c` $(touch d)" in pilot.git("log", "-1")
    assert set(pilot.files()) == {*shop.FILES, "a$(touch b).txt"}


def test_run_gives_a_commands_status_and_hides_the_provider_keys(pilot, monkeypatch):
    pilot.put({"a.txt": "x"})
    monkeypatch.setenv("OPENAI_API_KEY", f"sk-{KEY}")
    monkeypatch.setenv("DATABASE_HOST", "granted-host")
    ran = pilot.text("run", "--", "sh", "-c", r"env; printf '\033]0;owned\007' >&2; exit 7", status=7)
    assert "OPENAI_API_KEY" not in ran.out
    assert "\x1b" not in ran.err
    assert "DATABASE_HOST" not in ran.out
    pilot("grant", "--variable", "DATABASE_HOST")
    assert "DATABASE_HOST=" in pilot.text("run", "--", "env").out
    assert pilot("grant", "--revoke", "--variable", "DATABASE_HOST").event("grants")["variables"] == []
    assert "provider's key" in pilot("grant", "--variable", "OPENAI_API_KEY", status=2).err
    assert (
        pilot("run", "--timeout", "0.5", "--", "echo begun; sleep 600 & wait", status=124).event("ran")["stdout"]
        == "begun\n"
    )


def test_a_secret_reaches_no_prompt_log_or_record(changing, pilot, model):
    pilot.put({".env": f"API_TOKEN={KEY}\nDB_PASSWORD=postgres\n", "config.py": f"TOKEN = '{KEY}'  # postgres\n"})
    reaching = [
        say.call("read_file", path=".env"),
        say.call("search", text="TOKEN"),
        say.call("run_command", command="cat .env"),
    ]
    ran = changing(say.developer(*reaching), NOTED)
    assert KEY not in everything_kept(pilot, model, ran)
    assert "]]' # postgres" in model.prompts("Developer")[1]


def test_a_placeholder_is_restored_in_its_own_file_and_refused_elsewhere(changing, pilot):
    pilot.put({".env": f"API_TOKEN={KEY}\n", "config.py": f"TOKEN = '{KEY}'\n"})
    pilot.git("add", "config.py")
    pilot.git("commit", "-qm", "Their key")
    placeholder = pilot.text("run", "--", "cat config.py").out.split("'")[1]
    calls = [
        say.write("README.md", f"{placeholder}\n"),
        say.write("config.py", f"TOKEN = '{placeholder}'\nDEBUG = 0\n"),
    ]
    changing(say.developer(*calls), say.develops(), say.hunks(1), say.review())
    assert pilot.read("config.py") == f"TOKEN = '{KEY}'\nDEBUG = 0\n"
    assert "README.md" not in pilot.files()


def test_a_commit_that_would_add_a_secret_is_blocked(changing, pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_REVIEW_ROUNDS", "0")
    pilot.put({".env": f"API_TOKEN={KEY}\n"})
    leak = say.call("run_command", command="cut -d= -f2 .env > README.md")
    ran = changing(say.develops(leak), say.hunks(1), say.review(), status=1)
    assert "would add a secret" in ran.err
    assert pilot.subjects() == ["Theirs"]
    assert KEY not in everything_kept(pilot, model, ran)


def test_pilot_asks_for_an_apps_secret_and_writes_it_itself(pilot, model):
    needy = f"import os\nassert os.environ['WEATHER_KEY']\n{calc.CALC}"
    model.say(calc.one_task_planned(secrets=["WEATHER_KEY"]), say.built(say.write("calc.py", needy)))
    pilot.new(status=3)
    assert pilot.answer("approve", "approve").question["kind"] == "secret"
    ran = pilot("resume", "--answer", KEY, "--yes")
    assert KEY in pilot.read(".env")
    assert (pilot.root / ".env").stat().st_mode & 0o077 == 0
    assert KEY not in everything_kept(pilot, model, ran)
    assert ".env" not in pilot.git("ls-files").split()


def test_model_text_cannot_drive_the_terminal(pilot, model, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    evil = "\x1b]52;c;ZXZpbA==\x07\x1b[2J\x9b1m\u202e[/bold][link=x] :smile:"
    model.say(say.questions((evil, evil, "No")), say.spec([evil], calc.ADDING, name=evil))
    model.say(say.plan(say.task(evil, "R1", "C1"), decisions=[say.choice(evil, evil)]))
    model.say(say.develops(say.write("calc.py", calc.CALC), summary=evil), say.hunks(f"apply: {evil}"), say.review())
    shown = pilot.bare("new", calc.DESCRIPTION, "--dir", pilot.root, "--yes").out
    assert "[/bold][link=x] :smile:" in shown
    assert not [each for each in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e") if each in shown + pilot.git("log")]
