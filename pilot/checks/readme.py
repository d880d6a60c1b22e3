"""Reads from a README the commands that install and start an app, and the address to open."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from markdown_it import MarkdownIt

from pilot.schema.checks import Stack

_SHELLS = ("sh", "bash", "zsh", "shell", "console", "shell-session")
_ADDRESS = re.compile(
    r"http://(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(\d{2,5}|\$\{?PORT\}?)(/[\w/.~%?=&+-]*)?", re.ASCII
)
_PORT_SETTING = re.compile(r"\bPORT=[\"']?(\d+)")
_LEADING_PORT_SETTING = re.compile(r"(?:export +)?PORT=\d+(?: *(?:&&|;) *| +|$)")
_PLAIN_ARGUMENTS = re.compile(r"""(?:[^;&|<>()`$\\'"\n#]|'[^'\n]*'|"[^"`$\\\n]*"|\$PORT\b)*(?:(?<=\s)#[^\n]*)?""")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-? *['\"]?(\w+)")
_OPENS = re.compile(r"(?:^|;) *(?:for|if|while|until|case) ", re.MULTILINE)
_CLOSES = re.compile(r"(?:^|;) *(?:done|fi|esac)\b", re.MULTILINE)
_HIGHEST_PORT = 65535


class Unfollowable(Exception):
    """The README lacks something that a stranger needs. The message says what."""


@dataclass(frozen=True)
class Steps:
    commands: tuple[str, ...]
    port: int = 0
    path: str = "/"
    """With `port`, the address to open."""

    @property
    def sets_port(self) -> bool:
        return _mentions(self.commands, self.port)

    def on_port(self, port: int) -> "Steps":
        commands = (re.sub(_as_a_word(self.port), str(port), command) for command in self.commands)
        return Steps(tuple(commands), port, self.path)


def steps_in(readme: str, stack: Stack) -> Steps:
    """The shell blocks up to the one that starts the app. Where none is known to: a server's first, or else all."""
    blocks = _shell_blocks(readme)
    if not blocks:
        raise Unfollowable("README.md has no shell block that installs and starts the app.")
    starting = (number for number, block in enumerate(blocks) if any(_starts(each, stack) for each in block))
    followed = blocks[: next(starting, 0 if stack.serves else len(blocks)) + 1]
    commands = _after_cloning([command for block in followed for command in block])
    if not stack.serves:
        return Steps(tuple(commands))
    # A server keeps the terminal, so nobody gets to the lines after it.
    last = next((number for number, each in enumerate(commands) if _starts(each, stack)), len(commands))
    return _with_address(tuple(commands[: last + 1]), readme)


def is_bare_run(command: str, stack: Stack) -> bool:
    """Whether it starts the app with no arguments, perhaps spelled a little otherwise than in the stack."""
    given, usual = ([_without_path_or_version(word) for word in _words(each)] for each in (command, stack.run))
    return bool(given) and given in (usual, usual[-1:])


def _without_path_or_version(word: str) -> str:
    return re.sub(r"^python[\d.]+$", "python", PurePosixPath(word).name)


def is_form_of(command: str, approved: str) -> bool:
    """Whether it is `approved`, with at most a PORT setting before it and plain arguments after it."""
    rest = _without_port_setting(command)
    if not approved or not f"{rest} ".startswith(f"{approved} "):
        return False
    return _PLAIN_ARGUMENTS.fullmatch(rest.removeprefix(approved)) is not None


def only_sets_port(command: str) -> bool:
    rest = _without_port_setting(command)
    return "\n" not in rest and rest[:1] in ("", "#")


def _without_port_setting(command: str) -> str:
    setting = _LEADING_PORT_SETTING.match(command)
    return command[setting.end() :] if setting else command


def _starts(command: str, stack: Stack) -> bool:
    after_settings_or_other_commands = rf"(?:^|&&|;|\w=\S* )\s*{re.escape(stack.run)}(?!\S)"
    is_named = re.search(after_settings_or_other_commands, command) is not None
    return command != stack.test and (is_named or is_bare_run(_without_port_setting(command), stack))


def _with_address(commands: tuple[str, ...], readme: str) -> Steps:
    settings = _PORT_SETTING.findall("\n".join(commands))
    given = [(port if port.isdecimal() else "".join(settings[-1:]), path) for port, path in _ADDRESS.findall(readme)]
    found = [
        Steps(commands, int(port), path.rstrip(".?") or "/")
        for port, path in given
        if port and 0 < int(port) <= _HIGHEST_PORT
    ]
    if not found:
        raise Unfollowable("README.md gives no address to open, such as http://127.0.0.1:8000/.")
    steps = next((each for each in found if each.sets_port), found[0])
    if settings and not steps.sets_port:
        raise Unfollowable(f"README.md sets PORT to {settings[-1]}, but its address has the port {steps.port}.")
    return steps


def _mentions(commands: Sequence[str], port: int) -> bool:
    return bool(port) and any(re.search(_as_a_word(port), " ".join(_words(command))) for command in commands)


def _as_a_word(port: int) -> str:
    return rf"(?<![\w.]){port}(?![\w.])"


def _shell_blocks(readme: str) -> list[list[str]]:
    """A block that names no language may be output or a list of files, so it counts only where none names a shell."""
    tokens = [each for each in MarkdownIt().parse(readme) if each.type in ("fence", "code_block")]
    blocks = [(each.info.strip().lower().partition(" ")[0], each.content) for each in tokens]
    texts = [text for name, text in blocks if name in _SHELLS] or [text for name, text in blocks if not name]
    return [commands for text in texts if (commands := list(_commands(text)))]


def _commands(block: str) -> Iterator[str]:
    """In a block with `$` prompts, the lines without one are output."""
    lines, command = block.splitlines(), ""
    has_prompts = any(line.startswith("$ ") for line in lines)
    for line in lines:
        if command:
            command += f"\n{line}"
        elif line.startswith("$ ") or not has_prompts:
            text = line.removeprefix("$ ").strip()
            command = "" if text.startswith("#") else text
        if command and _is_whole(command):
            yield command
            command = ""
    if command:
        yield command


def _is_whole(command: str) -> bool:
    if document := _HERE_DOCUMENT.search(command):
        return command.rpartition("\n")[2].strip() == document[1]
    goes_on = command.endswith(("\\", "&&", "|")) or len(_OPENS.findall(command)) > len(_CLOSES.findall(command))
    return not goes_on and bool(_words(command))


def _words(command: str) -> list[str]:
    """None while a quotation is open."""
    try:
        return shlex.split(command, comments=True)
    except ValueError:
        return []


def _after_cloning(commands: list[str]) -> list[str]:
    """Pilot has made the clone, and stands in it."""
    if not commands[0].startswith("git clone "):
        return commands
    enters_next = " cd " not in commands[0] and "".join(commands[1:2]).startswith("cd ")
    if not (rest := commands[2 if enters_next else 1 :]):
        raise Unfollowable("README.md has no command that starts the app.")
    return rest
