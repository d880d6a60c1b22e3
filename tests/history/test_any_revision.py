"""Any sequence of revisions, drops, rewinds, undos and hand edits loses nothing.

SEQUENCES=50 tries that many, and ROUNDS=3 makes each three times as long.
"""

import os
import random

import pytest

from tests.support import notes
from tests.support import replies as say

SEQUENCES = int(os.environ.get("SEQUENCES", "2"))
ROUNDS = int(os.environ.get("ROUNDS", "1"))
STORES = {"JSON": notes.STORE, "SQLite": notes.SQLITE}
DROPPABLE = {"do_list.py": "List notes", "do_clear.py": "Clear notes", "do_last.py": "Show the last"}


class Reviser:
    def __init__(self, pilot, seed):
        self.pilot, self.dice = pilot, random.Random(seed)
        self.recorded, self.before_move = {}, None
        self.record()

    def look(self):
        return self.pilot.files(), self.pilot.git("status", "--porcelain")

    def record(self):
        step = self.pilot("mark", f"m{self.dice.getrandbits(32)}").event("marked")["step"]
        self.recorded[step] = self.pilot.files()

    def revised(self, *words):
        """The files that differ afterwards."""
        self.before_move = files, uncommitted = self.look()
        self.pilot("revise", *words, "--yes")
        assert self.look()[1] == uncommitted
        after = self.pilot.files()
        return {path for path in files.keys() | after.keys() if files.get(path) != after.get(path)}

    @property
    def storage(self):
        return next(name for name, text in STORES.items() if self.pilot.read("store.py") == text)

    def revise_to_the_same(self):
        assert self.revised("storage", "--to", self.storage) == set()

    def revise(self):
        [other] = STORES.keys() - {self.storage}
        self.pilot.model.say(notes.consequences(), notes.built(say.write("store.py", STORES[other])))
        assert self.revised("storage", "--to", other) == {"store.py"}

    def drop(self):
        if left := sorted(DROPPABLE.keys() & self.pilot.files().keys()):
            path = self.dice.choice(left)
            assert self.revised("--drop", DROPPABLE[path]) == {path, "SPEC.md"}

    def edit(self):
        path = self.dice.choice(["main.py", "do_add.py", "do_count.py", "mine.txt"])
        text = self.pilot.files().get(path, b"").decode()
        self.pilot.put({path: f"{text}# {self.dice.getrandbits(32)}\n"})
        self.before_move = None

    def rewind(self):
        step, self.before_move = self.dice.choice(sorted(self.recorded)), self.look()
        self.pilot("rewind", step, "--yes")
        assert self.pilot.files() == self.recorded[step]

    def undo(self):
        if self.before_move:
            self.pilot("undo", "--yes")
            assert self.look() == self.before_move
            self.before_move = None


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_nothing_is_lost(six, seed):
    reviser = Reviser(six, seed)
    actions = [
        reviser.revise,
        reviser.drop,
        reviser.revise_to_the_same,
        reviser.rewind,
        *[reviser.edit, reviser.undo] * 2,
    ]
    for action in reviser.dice.sample(actions, len(actions)) * ROUNDS:
        action()
        reviser.record()
    for step, files in reviser.recorded.items():
        six("rewind", step, "--yes")
        assert six.files() == files
