"""The real screens, through a pseudo-terminal of 80 columns."""

import os

import pexpect
import pyte
import pytest

from tests.support.driver import BUILDING

DOWN, UP, ENTER = "\x1b[B", "\x1b[A", "\r"


class Screen:
    def __init__(self, *words, **variables):
        environment = {**os.environ, "TERM": "xterm", "PAGER": "cat", **variables}
        self.process = pexpect.spawn(
            BUILDING[0], [*BUILDING[1:], *map(str, words)], env=environment, dimensions=(200, 80)
        )
        self.process.delaybeforesend = None
        self.raw = b""
        self._screen = pyte.Screen(80, 200)
        self._lines = [""] * self._screen.lines
        self._screen.write_process_input = self.process.send
        self._stream = pyte.ByteStream(self._screen)

    @property
    def text(self):
        # Drawing the whole screen for every look would cost more than the program that is watched.
        for row in self._screen.dirty:
            cells = self._screen.buffer[row]
            self._lines[row] = "".join(cells[column].data for column in range(self._screen.columns)).rstrip()
        self._screen.dirty.clear()
        return "\n".join(self._lines).rstrip()

    def until(self, holds):
        while not holds():
            try:
                data = self.process.read_nonblocking(65536, timeout=90)
            except (pexpect.EOF, pexpect.TIMEOUT):
                pytest.fail(f"It never came:\n{self.text[-800:]}")
            self.raw += data
            self._stream.feed(data)

    def see(self, text):
        self.until(lambda: text in self.text)

    def choose(self, label):
        self.until(lambda: "»" in self.text and label in self.text[self.text.rindex("\n? ") :])
        while not (pointed := self.text[self.text.rindex("»") :].splitlines()[0]).startswith(f"» {label}"):
            self.process.send(DOWN)
            self.until(lambda pointed=pointed: "»" in self.text and f"{pointed}\n" not in f"{self.text}\n")
        self.process.send(ENTER)
        self.until(lambda: f"» {label}" not in self.text)

    def type(self, prompt, text):
        self.until(lambda: self.text.endswith(prompt))
        self.process.send(text + ENTER)

    def end(self):
        self.process.expect(pexpect.EOF, timeout=90)
        self.raw += self.process.before
        self._stream.feed(self.process.before)
        self.process.close()
        return self.process.exitstatus
