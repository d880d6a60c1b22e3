"""Whatever an agent's commands do, and whenever Pilot dies, what the user wrote stays theirs.

SEQUENCES=50 tries that many.
"""

import os
import random
import signal
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from pilot.checks.runner import Checker
from pilot.context import commands
from tests.history.crashing import KILLED, LASTING, Crashes, forked, interrupt_command
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.scripted import Reply

NAMES = ("notes.txt", "docs/plan.txt", "report.py", "requirements.txt")
# It makes one file of its own, and wrecks everything else.
WRECKING = "echo {0} > agent-{0}.txt; for f in *.log live.db .env {1}; do echo wrecked > $f; done; rm -rf docs"


def any_reply(model, request):
    """Kills repeat requests, so no fixed script will do. The reviewer keeps only the agent's own file."""
    last = request["messages"][-1]
    if "Hunk Reviewer" in model.role_of(request):
        headings = [line for line in model.text_of(request).splitlines() if line.startswith("## Hunk ")]
        return say.hunks(*("apply: Its own." if " agent-" in line else "drop: Unrelated." for line in headings))
    if last["role"] == "tool":
        return Reply("", "Done.")
    number = model.text_of(request).rpartition("Turn ")[2].split()[0].strip(".")
    return say.developer(say.call("run_command", command=WRECKING.format(number, " ".join(NAMES[2:]))))


class Day:
    def __init__(self, pilot, seed, monkeypatch):
        self.pilot, self.chance, self.patch, self.numbers = pilot, random.Random(seed), monkeypatch, count(1)
        pilot.existing({".gitignore": "*.log\n", "main.py": "print(1)\n"})
        pilot("init")
        self.mine = dict.fromkeys(NAMES)
        self.unrecorded = {"app.log": "USER-log\n", ".env": "TOKEN=USER-0123456789\n"}
        pilot.put(self.unrecorded)
        self.database, self.rows = sqlite3.connect(pilot.root / "live.db", isolation_level=None), 0
        self.database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rows (text)")
        self.marks = {}

    def an_edit(self):
        name = self.chance.choice(NAMES)
        return name, None if self.mine[name] and self.chance.random() < 0.3 else f"USER-{next(self.numbers)}\n"

    def write(self, name, text):
        self.pilot.put({name: text}) if text else (self.pilot.root / name).unlink()

    def on_disk(self):
        return {name: self.pilot.read(name) if (self.pilot.root / name).exists() else None for name in NAMES}

    def save(self):
        name, self.mine[name] = self.an_edit()
        self.write(name, self.mine[name])
        self.database.execute("INSERT INTO rows VALUES ('USER-row')")
        self.rows += 1

    def turn(self):
        """The user saves a file while the command runs. Pilot may be killed there and then, or later."""
        (name, text), death, run = self.an_edit(), self.chance.choice([None, "at once", "later"]), commands.run_as_agent
        later = iter(range(self.chance.randrange(1, 25), 0, -1))
        has_run = []

        def meanwhile(*arguments):
            self.write(name, text)
            outcome = run(*arguments)
            has_run.append(True)
            return os.kill(os.getpid(), signal.SIGKILL) if death == "at once" else outcome

        def point(**_):
            return death == "later" and has_run and next(later) == 1 and (str(next(self.numbers)),)

        words = ("chat", f"Turn {next(self.numbers)} please.", "--yes", "-C", self.pilot.root)
        with self.patch.context() as patch:
            patch.setattr(commands, "run_as_agent", meanwhile)
            status = Crashes(self.pilot, self.pilot.root.with_suffix(".log"), point).run(*words)
        assert status in (0, KILLED)
        self.mine[name] = text
        if status == KILLED:
            self.save()
            assert forked(lambda: self.pilot("resume", "--yes", status=None).status) == 0

    def mark(self):
        name = f"m{next(self.numbers)}"
        self.pilot("mark", name)
        self.marks[name] = dict(self.mine)

    def rewind(self):
        if not self.marks:
            self.mark()
        target = self.chance.choice(sorted(self.marks))
        preview = self.pilot("rewind", target, "--yes").event("preview")
        gone = {name for name, text in self.on_disk().items() if text != self.mine[name]}
        assert self.on_disk() == self.marks[target]
        assert gone <= {*preview["left_behind"], *(each["path"] for each in preview["files"])}
        self.pilot("undo", "--yes")

    def rewind_keeping_mine(self):
        if not self.marks:
            self.mark()
        target = self.chance.choice(sorted(self.marks))
        preview = self.pilot("rewind", target, "--keep-mine", "--yes").event("preview")
        changed = {name for name in NAMES if self.mine[name] != self.marks[target][name]}
        assert changed <= set(preview["kept"]) <= set(NAMES)
        assert preview["left_behind"] == []
        self.marks = {}

    def undo(self):
        self.pilot("undo", "--yes", status=None)
        self.marks = {}

    def holds(self):
        assert self.on_disk() == self.mine
        assert {name: self.pilot.read(name) for name in self.unrecorded} == self.unrecorded
        with closing(sqlite3.connect(self.pilot.root / "live.db")) as database:
            assert database.execute("SELECT count(*) FROM rows").fetchone() == (self.rows,)
        history = self.pilot.git("log", "--all", "--patch", "--text")
        assert "USER-" not in history
        assert "wrecked" not in history


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEQUENCES", "3"))))
def test_a_user_works_beside_commands_kills_and_moves(pilot, model, monkeypatch, seed):
    monkeypatch.setattr(model, "reply_to", lambda request: any_reply(model, request))
    day = Day(pilot, seed, monkeypatch)
    actions = [
        day.save,
        day.mark,
        day.turn,
        day.turn,
        day.turn,
        day.rewind,
        day.rewind_keeping_mine,
        day.undo,
        day.save,
    ]
    with closing(day.database):
        for action in [day.mark, *day.chance.sample(actions, len(actions))]:
            action()
            day.holds()


def test_a_seed_script_leaves_the_users_data_alone_until_they_accept_it(pilot, model):
    data = {"app.db": "mine\n", "big.csv": "x" * 12_000_000}
    pilot.existing({".gitignore": "app.db\n", "main.py": "print(1)\n"})
    pilot.put(data)
    model.say(say.developer(say.call("run_command", command="wc -c big.csv; echo seeded | tee app.db big.csv")))
    model.say(Reply("Developer", "Seeded."))
    assert "Yours are untouched" in pilot("chat", "Seed it.", "--yes").notes
    assert "12000000 big.csv" in model.prompts()[-1]
    assert {name: pilot.read(name) for name in data} == data

    [waiting] = pilot("accept").event("set_aside")["changes"]
    backup = pilot("accept", waiting["id"]).event("accepted")["backup"]
    assert {pilot.read(name) for name in data} == {"seeded\n"}
    assert {name: pilot.read(f"{backup}/{name}") for name in data} == data
    assert "No changes are waiting" in pilot("accept", waiting["id"], status=2).err


def test_a_placeholder_reaches_no_file_of_the_users(pilot, model):
    secret, placeholder = "DB_PASSWORD=correct-horse-9\n", "DB_PASSWORD=[[REDACTED:DB_PASSWORD]]"
    pilot.existing({".gitignore": ".env\n", "run.sh": secret})
    pilot.put({".env": secret})
    writing = f"echo '{placeholder}' | tee .env copy.txt run.sh; echo true >> run.sh"
    model.say(say.developer(say.call("run_command", command=writing)), Reply("Developer", "Done."), say.hunks(1))
    pilot("chat", "Tidy up.", "--yes")
    assert "The change to copy.txt was not kept" in model.prompts("Developer")[-1]
    [waiting] = pilot("accept").event("set_aside")["changes"]
    assert "Nothing was changed" in pilot("accept", waiting["id"], status=1).err
    assert pilot.files() == {".gitignore": b".env\n", ".env": secret.encode(), "run.sh": f"{secret}true\n".encode()}


def test_a_file_saved_while_the_checks_run_is_the_users_also_after_undo(pilot, model, monkeypatch):
    run_all = Checker.run_all
    monkeypatch.setattr(Checker, "run_all", lambda *given: pilot.put({"idea.txt": "Mine\n"}) or run_all(*given))
    model.say(calc.one_task())
    pilot.new("--yes")
    assert pilot.git("status", "--short") == "?? idea.txt\n"
    pilot("undo", "--yes")
    assert pilot.read("idea.txt") == "Mine\n"


def test_files_written_between_ctrl_c_and_resume_stay_the_users(pilot, model):
    pilot.existing({"main.py": "print(1)\n", "requirements.txt": "# None yet\n"})
    model.say(say.developer(say.call("run_command", command=LASTING)))
    assert interrupt_command(pilot, signal.SIGINT, "chat", "Count on.", "--yes", "-C", pilot.root) == 130
    mine = {"report.py": "print('mine')\n", "requirements.txt": "# Mine\n"}
    pilot.put(mine)

    model.say(
        say.developer(say.edit("main.py", "1", "2"), say.write("stray.txt", "Stray\n")), Reply("Developer", "Done.")
    )
    model.say(say.hunks("apply: It counts.", "drop: Unrelated."))
    pilot("resume", "--yes")
    assert "report.py" not in model.prompts("Hunk Reviewer")[0].partition("# The change on review")[2]
    assert pilot.git("show", "--format=", "--name-only") == "main.py\n"
    assert pilot.git("status", "--short") == " M requirements.txt\n?? report.py\n"
    pilot("undo", "--yes")
    assert {name: pilot.read(name) for name in (*mine, "main.py")} == {**mine, "main.py": "print(1)\n"}
