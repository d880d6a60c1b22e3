"""Results hold while their files do."""

import socket
import threading

import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.projects import DISCOUNT, a_change, a_cure

COUNTED = """import socket
import unittest


class Counted(unittest.TestCase):
    def test_counted(self):
        self.assertEqual(socket.create_connection({}).recv(1), b"y")
"""


class Counter:
    """No run sees the files that another wrote, so a server counts the runs of one test, and says how each ends."""

    def __init__(self, server):
        self.runs, self.endings = 0, []
        self.files = shop.FILES | {"test_counted.py": COUNTED.format(server.getsockname()), ".gitignore": "*.csv\n"}
        threading.Thread(target=self._serve, args=(server,), daemon=True).start()

    def _serve(self, server):
        while True:
            try:
                connection, _ = server.accept()
            except OSError:
                return
            with connection:
                self.runs += 1
                connection.sendall(self.endings.pop(0) if self.endings else b"y")


@pytest.fixture
def counter():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield Counter(server)
        server.shutdown(socket.SHUT_RDWR)


def test_after_a_cure_the_whole_suite_does_not_run_again(pilot, model, counter):
    pilot.existing(counter.files | {"prices.py": shop.BUGGY})
    model.say(a_cure("prices.py"))
    pilot("fix", "--commit", "--yes")
    assert counter.runs == 3, "twice to reproduce, and once for the cure"


def test_a_cure_that_was_luck_is_still_found_out(pilot, model, counter):
    pilot.existing(counter.files)
    counter.endings = [b"n", b"n", b"y", b"n"]
    model.say(a_cure("prices.py", "amount * 2", "2 * amount")[:3])
    assert "Not fixed" in pilot("fix", "--attempts", "1", status=1).err


def test_neither_an_old_failure_nor_a_command_makes_it_run_again(pilot, model, counter):
    pilot.existing(counter.files | {"prices.py": shop.BUGGY})
    pilot("init")
    model.say(say.requests("change: Add a discount"), say.developer(DISCOUNT, say.call("run_checks")))
    model.say(say.built(say.call("run_command", command="ls")))
    pilot("change", "Add a discount", "--yes")
    assert counter.runs == 2, "before the change, and after it"


@pytest.mark.parametrize(("meanwhile", "runs"), [({}, 2), ({"rates.csv": "changed"}, 3)])
def test_they_hold_in_a_later_run_unless_data_has_changed(pilot, model, counter, meanwhile, runs):
    pilot.existing(counter.files | {"rates.csv": "ignored"})
    pilot("init")
    model.say(a_change())
    assert "its cap" in pilot("change", "Add a discount", "--yes", "--max-calls", "2", status=1).err
    assert counter.runs == 2
    pilot.put(meanwhile)
    pilot("resume", "--yes", "--max-calls", "9")
    assert counter.runs == runs
