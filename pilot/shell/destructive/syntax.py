"""Splits shell text into the simple commands that it would run. It reads anything, and runs nothing."""

import re
from dataclasses import dataclass, field

UNKNOWN = "\0"
"""Stands in a word for the output of a substitution."""

_REDIRECTION = re.compile(r"\d*(<<<|<<-?|>>|>\||>&|<&|<>|>|<)|(&>>?)")
_OPERATOR = re.compile(r"&&|\|\||\|&|[;&|\n()]")
_WORD_END = frozenset(" \t\r\n;&|()<>")


@dataclass
class Simple:
    words: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    """Targets of `>`, which empties them."""
    text_in: str = ""
    """A here-document or here-string."""
    piped_from: "Simple | None" = None
    substitutions: "list[Simple]" = field(default_factory=list)
    subshell: "list[Simple]" = field(default_factory=list)


def parse(text: str) -> list[Simple]:
    return _Parser(text).commands(closer="")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.awaiting_document: list[tuple[Simple, str, bool]] = []

    def commands(self, closer: str) -> list[Simple]:
        found = [Simple()]
        while self.at < len(self.text):
            current = found[-1]
            if self._take(" ", "\t", "\r", "\\\n"):
                continue
            if self._take("#"):
                self.at += len(self._peek_until("\n"))
            elif self._take("<(", ">("):
                current.words.append(self._substitute(current))
            elif match := _REDIRECTION.match(self.text, self.at):
                self.at = match.end()
                self._redirect(match[1] or match[2], current)
            elif match := _OPERATOR.match(self.text, self.at):
                self.at = match.end()
                if match[0] == closer:
                    break
                if match[0] == "\n":
                    self._read_documents()
                if match[0] == "(":
                    current.subshell += self.commands(closer=")")
                if current.words or current.subshell or current.substitutions or current.writes:
                    found.append(Simple())
                if match[0] in ("|", "|&") and len(found) > 1:
                    found[-1].piped_from = found[-2]
            else:
                current.words.append(self._word(current))
        return found

    def _redirect(self, operator: str, command: Simple) -> None:
        while self._take(" ", "\t"):
            pass
        start = self.at
        target = self._word(command)
        if operator == "<<<":
            command.text_in += target
        elif operator.startswith("<<"):
            self.awaiting_document.append((command, target, self.text[start : self.at] == target))
        elif operator in (">", ">|", "&>"):
            command.writes.append(target)

    def _read_documents(self) -> None:
        for command, end, expands in self.awaiting_document:
            lines = []
            while self.at < len(self.text) and (line := self._until("\n")).strip() != end:
                lines.append(line)
            body = "\n".join(lines)
            command.text_in += _Parser(body)._expanding(command, closer=None) if expands else body
        self.awaiting_document = []

    def _word(self, command: Simple) -> str:
        parts = []
        while self.at < len(self.text) and self.text[self.at] not in _WORD_END:
            if self._take("'", "$'"):
                parts.append(self._until("'"))
            elif self._take('"'):
                parts.append(self._expanding(command, closer='"'))
            elif self._take("\\"):
                parts.append(self._next().strip("\n"))
            else:
                parts.append(self._piece(command))
        return "".join(parts)

    def _expanding(self, command: Simple, closer: str | None) -> str:
        parts = []
        while self.at < len(self.text) and not (closer and self._take(closer)):
            escaped = self._take("\\$", "\\`", '\\"', "\\\\", "\\\n")
            parts.append(self.text[self.at - 1].strip("\n") if escaped else self._piece(command))
        return "".join(parts)

    def _piece(self, command: Simple) -> str:
        if self._take("$(pwd)", "`pwd`"):
            return "$PWD"
        if self._take("$("):
            return self._substitute(command)
        if self._take("`"):
            command.substitutions += parse(self._until("`"))
            return UNKNOWN
        return self._next()

    def _substitute(self, command: Simple) -> str:
        if self.text.startswith("(", self.at) and "(" not in (inside := self._peek_until("))"))[1:] and "<<" in inside:
            self._until("))")  # Arithmetic, where << opens no document.
        else:
            command.substitutions += self.commands(closer=")")
        return UNKNOWN

    def _take(self, *options: str) -> bool:
        for option in options:
            if self.text.startswith(option, self.at):
                self.at += len(option)
                return True
        return False

    def _next(self) -> str:
        self.at += 1
        return self.text[self.at - 1 : self.at]

    def _peek_until(self, end: str) -> str:
        stop = self.text.find(end, self.at)
        return self.text[self.at : stop if stop >= 0 else None]

    def _until(self, end: str) -> str:
        text = self._peek_until(end)
        self.at += len(text) + len(end)
        return text
