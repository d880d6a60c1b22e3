"""Recognises destructive commands from their text. It catches mistakes; malice is the sandbox's job."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from pilot.shell.destructive.rules import harm_of, has_option, operands
from pilot.shell.destructive.syntax import UNKNOWN, Simple, parse

_KEYWORDS = frozenset({"!", "{", "}", "if", "then", "elif", "else", "do", "while", "until", "export", "local"})
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish"})
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|php")
_DOWNLOADERS = frozenset({"curl", "wget"})
_PROCESS_FINDERS = frozenset({"pgrep", "pidof", "ps", "lsof", "fuser", "ss", "netstat"})
# Programs that run the rest of their line, with those of their options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "bunx", "uvx"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "pipx run", "bundle exec", "npm exec", "pnpm exec", "pnpm dlx"), ""),
    "uv run": "--with --python -p",
    "npx": "-p --package",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "time": "-f -o",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "timeout": "-s -k --signal --kill-after",
    "watch": "-n",
    "xargs": "-I -n -P -L -d -a -s -E",
}
_FIND_FILTERS = re.compile(r"-(i?name|i?path|i?regex|empty|newer|[acm](time|min)|size)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)[^}]*\})")
_HARMLESS_DEVICE = re.compile(r"/dev/(null|zero|stdout|stderr|tty|(fd|shm|tcp|udp)/.*)")
_LONGEST_VALUE = 4096
_ROOT = "/\1/project"
"""Stands for the project's folder, which could be anywhere."""


@dataclass
class _Scope:
    real_root: str | None
    folder: str = _ROOT
    variables: dict[str, str] = field(default_factory=lambda: {"HOME": "~", "TMPDIR": "/tmp"})
    found_processes: bool = False

    def inner(self) -> "_Scope":
        return _Scope(self.real_root, self.folder, dict(self.variables), self.found_processes)

    def expand(self, word: str) -> str:
        known = self.variables | {"PWD": self.folder}
        return _VARIABLE.sub(lambda match: known.get(match[1] or match[2], UNKNOWN), word)

    def locate(self, word: str) -> str:
        path = self.expand(word)
        path = posixpath.normpath(f"/{path}" if path[:1] in ("~", UNKNOWN) else posixpath.join(self.folder, path))
        if self.real_root and f"{path}/".startswith(f"{self.real_root}/"):
            return _ROOT + path.removeprefix(self.real_root)
        if self.real_root and self.real_root.startswith(f"{path}/"):
            return posixpath.dirname(_ROOT)
        return path


def why_destructive(command: str, root: Path | None = None) -> str | None:
    """One sentence naming the part that does harm, or None. Without `root`, an absolute path counts as outside."""
    try:
        return next(_reasons(parse(command), _Scope(str(root) if root else None)), None)
    except RecursionError:
        return "It is nested too deeply to be checked."


def programs_run(command: str) -> list[list[str]]:
    """Each program that the text would start, with its arguments, and without wrappers such as `env` or `python -m`."""

    def found_in(commands: list[Simple]) -> Iterator[list[str]]:
        for each in commands:
            if words := _unwrap(each.words):
                yield words
            for inner in (each.substitutions, each.subshell, *_inner_commands(words, each)):
                yield from found_in(inner)

    try:
        return list(found_in(parse(command)))
    except RecursionError:
        return []


def _reasons(commands: list[Simple], scope: _Scope) -> Iterator[str]:
    for command in commands:
        scope.found_processes |= bool(_programs(command.substitutions) & _PROCESS_FINDERS)
        yield from _reasons(command.substitutions, scope.inner())
        yield from _reasons(command.subshell, scope.inner())
        _note_variables(command, scope)
        words = _unwrap([scope.expand(word) if word.startswith("$") else word for word in command.words])
        if words[:1] in (["cd"], ["pushd"]):
            scope.folder = scope.locate(next(iter(words[1:] if "-" in words else operands(words[1:])), "~"))
        for inner in _inner_commands(words, command):
            yield from _reasons(inner, scope.inner())
        harms = [_harm_of_writing(scope.locate(target)) for target in command.writes]
        if harm := next(filter(None, harms), None) or (words and _harm(words, command, scope)):
            shown = " ".join(" ".join(command.words).replace(UNKNOWN, "$(...)").split())
            yield f"`{shown[:80]}{'...' if len(shown) > 80 else ''}` {harm}."


def _note_variables(command: Simple, scope: _Scope) -> None:
    words = [word for word in command.words if word not in _KEYWORDS]
    temporary = _programs(command.substitutions) == {"mktemp"}
    for match in filter(None, map(_ASSIGNMENT.fullmatch, words)):
        value = "/tmp/made" if temporary else scope.expand(match[2])
        scope.variables[match[1]] = value[:_LONGEST_VALUE]
    if words[:1] == ["for"] and len(words) > 3:
        worst = next((word for word in words[3:] if _harm_of_removing(scope.locate(word), recursive=True)), words[3])
        scope.variables[words[1]] = scope.expand(worst)[:_LONGEST_VALUE]


def _unwrap(words: Sequence[str]) -> list[str]:
    """Strips keywords, assignments and wrappers, down to the program that does the work."""
    rest = list(words)
    while rest:
        name = rest[0] = rest[0] if _ASSIGNMENT.match(rest[0]) else posixpath.basename(rest[0])
        wrapper = next((key for key in (" ".join(rest[:2]), name) if key in _WRAPPERS), None)
        if name in _KEYWORDS or _ASSIGNMENT.match(name):
            del rest[0]
        elif _INTERPRETER.fullmatch(name) and rest[1:] and (rest[1] == "-m" or rest[1][:1] != "-"):
            del rest[: 2 if rest[1] == "-m" else 1]
        elif wrapper and not (name == "command" and rest[1:2] in (["-v"], ["-V"])):
            del rest[: len(wrapper.split())]
            while rest and rest[0].startswith("-"):
                del rest[: 2 if rest[0] in _WRAPPERS[wrapper].split() else 1]
            if name == "timeout":
                del rest[:1]
            elif name in ("env", "watch") and rest and not _ASSIGNMENT.match(rest[0]):
                rest[:1] = rest[0].split()
        else:
            break
    return rest


def _inner_commands(words: list[str], command: Simple) -> Iterator[list[Simple]]:
    program, *arguments = words or [""]
    if program in ("eval", "trap"):
        yield parse(" ".join(arguments))
    elif program in _SHELLS and has_option(arguments, "c"):
        yield from map(parse, operands(arguments))
    elif program in _SHELLS and not operands(arguments):
        yield parse(_text_in(command))
    elif program == "find":
        for position, word in enumerate(arguments):
            if word in ("-exec", "-execdir", "-ok"):
                yield [Simple(words=arguments[position + 1 :])]


def _harm(words: list[str], command: Simple, scope: _Scope) -> str | None:
    program, *arguments = words
    if _runs_download(program, arguments, command):
        return "runs code straight from the network"
    if program == "kill" and "-0" not in arguments and "-l" not in arguments:
        looked_up = scope.found_processes and any(UNKNOWN in scope.expand(word) for word in arguments)
        if looked_up or _programs(_upstream(command)) & _PROCESS_FINDERS or "-1" in arguments[1:]:
            return "ends processes that it did not start"
    if program in ("rm", "rimraf", "unlink", "find", "mv", "rsync", "chmod", "chown"):
        targets, recursive = _targets(program, arguments)
        if program == "rm" and "xargs" in command.words:
            targets += _listed(_upstream(command)[::-1]) or []
        if UNKNOWN in targets and (listed := _listed(command.substitutions)):
            targets = [*(target for target in targets if target != UNKNOWN), *listed]
        verb = {"mv": "moves", "chmod": "changes the mode of", "chown": "changes the owner of"}.get(program, "deletes")
        victim = next(filter(None, (_harm_of_removing(scope.locate(each), recursive) for each in targets)), None)
        return victim and f"{verb} {victim}"
    if program in ("dd", "truncate", "tee"):
        outputs = [word[3:] for word in arguments if word.startswith("of=")] if program == "dd" else operands(arguments)
        return next(filter(None, (_harm_of_writing(scope.locate(output)) for output in outputs)), None)
    return harm_of(program, arguments, _text_in(command))


def _runs_download(program: str, arguments: list[str], command: Simple) -> bool:
    if program not in (*_SHELLS, "eval", "source", ".", UNKNOWN) and not _INTERPRETER.fullmatch(program):
        return False
    reads_its_input = not operands(arguments) or arguments[0] in ("-", "-s")
    if reads_its_input and _programs(_upstream(command)) & _DOWNLOADERS:
        return True
    return operands(arguments)[:1] in ([], [UNKNOWN]) and bool(_programs(command.substitutions) & _DOWNLOADERS)


def _targets(program: str, arguments: list[str]) -> tuple[list[str], bool]:
    """What a file tool would remove or alter, and whether with everything beneath."""
    named = operands(arguments)
    if program == "find":
        if "-delete" not in arguments and "rm" not in map(posixpath.basename, arguments):
            return [], False
        paths = [word for word in arguments if word not in ("-H", "-L", "-P")]
        starts = paths[: next((at for at, word in enumerate(paths) if word[:1] in "-(!"), None)] or ["."]
        for before, test, value in zip(["", *arguments], arguments, [*arguments[1:], ""], strict=False):
            if _FIND_FILTERS.fullmatch(test) and before not in ("!", "-not") and value != "*":
                return [f"{start}/{'.git' if value == '.git' else 'some'}" for start in starts], True
        return starts, True
    if program == "mv":
        return [path for path in named[:-1] if not path.endswith("*")], False
    if program == "rsync":
        return (named[-1:] if any(word.startswith("--del") for word in arguments) else []), True
    if program in ("chmod", "chown"):
        return ([f"{path}/some" for path in named[1:]] if has_option(arguments, "R", "--recursive") else []), True
    return named, program == "rimraf" or has_option(arguments, "rR", "--recursive")


def _listed(pipeline: list[Simple]) -> list[str] | None:
    """Stands for the paths that a pipeline would print, where that can be told."""
    source, *given = (_unwrap(pipeline[0].words) if pipeline else []) or [""]
    narrowed = any(command.words for command in pipeline[1:])
    if source == "find":
        paths = _targets("find", [*given, "-delete"])[0]
    elif source in ("ls", "echo"):
        paths = operands(given) or ["*"]
    else:
        return None
    return ["some" if path == "*" else f"{path}/some" for path in paths] if narrowed else paths


def _harm_of_removing(path: str, recursive: bool) -> str | None:
    if path.lstrip("/").startswith(UNKNOWN):
        return "a folder that cannot be told from the command" if recursive else None
    if not f"{path}/".startswith(f"{_ROOT}/"):
        is_temporary = path.startswith(("/tmp/", "/var/tmp/")) and not path.endswith("tmp/*")
        return None if is_temporary else "files outside the project"
    top = path.removeprefix(_ROOT).lstrip("/").partition("/")[0]
    if top.startswith(".") and any(fnmatchcase(name, top) for name in (".git", ".pilot")):
        return "git's history or Pilot's record"
    if path == _ROOT or (path.removeprefix(f"{_ROOT}/") in ("*", "**", "*/*", "**/*", "*.*")):
        return "the whole project"
    return None


def _harm_of_writing(path: str) -> str | None:
    if _HARMLESS_DEVICE.fullmatch(path) or path == _ROOT:
        return None
    victim = _harm_of_removing(path, recursive=False)
    return victim and f"overwrites {'a device' if path.startswith('/dev/') else victim}"


def _upstream(command: Simple) -> list[Simple]:
    """The commands that feed this one, nearest first."""
    found = []
    while command.piped_from:
        command = command.piped_from
        found.append(command)
    return found


def _text_in(command: Simple) -> str:
    source = command.piped_from or Simple()
    echoed = operands(source.words[1:]) if source.words[:1] in (["echo"], ["printf"]) else []
    return "\n".join((command.text_in, source.text_in, " ".join(echoed)))


def _programs(commands: list[Simple]) -> set[str]:
    return {words[0] for command in commands if (words := _unwrap(command.words))}
