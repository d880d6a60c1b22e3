"""After any sequence of edits and moves, every state that was recorded comes back exactly.

SEQUENCES=200 tries that many.
"""

import os
import shutil
import stat
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from tests.support.driver import Pilot

SEQUENCES = int(os.environ.get("SEQUENCES", "8"))
ODD = ["two words", "new\nline", "-rf", "é☃", "e\u0301", "*?[x]", "back\\slash", "$(x)", os.fsdecode(b"\xff\xfe")]
PATHS = st.sampled_from(["a", "a/b", "a/b/c", "b", "kept/a"]) | st.sampled_from([*ODD, *(f"{n}/{n}" for n in ODD)])
LINES = st.lists(st.sampled_from([b"one\n", b"two\r\n", b"three\n", b"end"]), max_size=4).map(b"".join)
FILES = st.tuples(st.sampled_from([0o644, 0o755, 0o600, 0o444]), LINES | st.binary(max_size=12))
LINKS = st.tuples(st.just("link"), st.sampled_from([b"a", b"kept", b".", b"../outside", b"no//where/", b"\xff"]))
EDITS = st.lists(st.tuples(PATHS, FILES | LINKS | st.none()), max_size=4)
UNRECORDED = ("kept/app.log", ".env", "kept/node_modules/x.js", "nested/code.py", "nested/.git/HEAD")


def on_disk(root):
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".pilot"]
        for path in (root / folder / name for name in (*folders, *names)):
            if path.is_symlink():
                found[str(path.relative_to(root))] = ("link", os.readlink(os.fsencode(path)))  # noqa: PTH115
            elif path.is_file():
                found[str(path.relative_to(root))] = (stat.S_IMODE(path.stat().st_mode), path.read_bytes())
    return found


def put(root, name, file):
    path = root / name
    for parent in reversed(path.parents):
        if parent.is_relative_to(root) and (parent.is_symlink() or parent.is_file()):
            parent.unlink()
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    if file:
        path.parent.mkdir(parents=True, exist_ok=True)
        if file[0] == "link":
            os.symlink(file[1], os.fsencode(path))  # noqa: PTH211
        else:
            path.write_bytes(file[1])
            path.chmod(file[0])


class Traveller(RuleBasedStateMachine):
    def __init__(self, pilot):
        super().__init__()
        self.pilot, self.root = pilot, pilot.root
        self.recorded, self.tips, self.unrecorded = {}, {}, {}
        self.before_move = None
        self.names = (f"m{number}" for number in count())

    def files(self):
        found = on_disk(self.root)
        assert {name: found.pop(name, None) for name in self.unrecorded} == self.unrecorded
        assert not any((self.root.parent / "outside").iterdir())
        return found

    def edit(self, edits):
        for name, file in edits:
            put(self.root, name, file)

    def move(self, *words, status=0):
        before = self.files()
        ran = self.pilot(*words, "--yes", status=status)
        if ran.status:
            assert "nothing" in ran.event("error")["message"].lower()
            assert self.files() == before
            return
        moved = ran.event("moved")
        self.recorded[moved["from_step"]] = self.tips[moved["from_branch"]] = before
        self.recorded[moved["step"]] = self.files()
        self.tips.pop(moved["branch"], None)
        self.before_move = None if words[0] == "undo" else before

    @initialize(edits=EDITS)
    def start(self, edits):
        self.pilot.put({".gitignore": "*.log\n"})
        for name in UNRECORDED:
            self.edit_unrecorded(name, b"first")
        self.edit(edits)
        self.recorded[1] = self.files()
        self.pilot("init")

    @rule(name=st.sampled_from(UNRECORDED), data=st.binary(max_size=4))
    def edit_unrecorded(self, name, data):
        self.unrecorded[name] = (0o644, data)
        put(self.root, name, self.unrecorded[name])

    @rule(edits=EDITS)
    def mark(self, edits):
        self.edit(edits)
        self.recorded[self.pilot("mark", next(self.names)).event("marked")["step"]] = self.files()
        self.before_move = None if edits else self.before_move

    @rule(edits=EDITS, data=st.data())
    def rewind(self, edits, data):
        self.edit(edits)
        step = data.draw(st.sampled_from(sorted(self.recorded)))
        self.move("rewind", step)
        assert self.files() == self.recorded[step]

    @rule(edits=EDITS, data=st.data())
    def rewind_keeping_mine(self, edits, data):
        self.edit(edits)
        self.before_move = None
        self.move("rewind", data.draw(st.sampled_from(sorted(self.recorded))), "--keep-mine", status=None)

    @precondition(lambda self: self.tips)
    @rule(edits=EDITS, data=st.data())
    def switch(self, edits, data):
        self.edit(edits)
        branch, expected = data.draw(st.sampled_from(list(self.tips.items())))
        self.move("switch", branch)
        assert self.files() == expected

    @precondition(lambda self: self.tips)
    @rule(edits=st.just([]) | EDITS)
    def undo(self, edits):
        self.edit(edits)
        expected = None if edits else self.before_move
        self.move("undo", status=0 if expected is not None else None)
        assert expected in (None, self.files())

    def teardown(self):
        distinct = {repr(sorted(files.items())): step for step, files in self.recorded.items()}
        for step in distinct.values():
            self.move("rewind", step)
            assert self.files() == self.recorded[step]


def test_every_recorded_state_comes_back_and_nothing_is_lost(pilot, model, tmp_path):
    (tmp_path / "outside").mkdir()
    roots = (tmp_path / f"project-{number}" for number in count())
    limits = settings(max_examples=SEQUENCES, stateful_step_count=12)
    run_state_machine_as_test(lambda: Traveller(Pilot(next(roots), model)), settings=limits)
