"""Tells from its text whether a command installs or removes packages."""

import re

from pilot.shell.destructive.analysis import programs_run

_NODE = "install i ci add uninstall remove rm un update up upgrade link unlink prune dedupe rebuild"
_SUBCOMMANDS = {
    "pip": "install uninstall",
    "uv": "sync add remove venv",
    "uv pip": "install uninstall sync",
    "poetry": "install sync add remove update",
    "pdm": "install sync add remove update",
    "pipenv": "install sync uninstall update clean",
    "npm": f"{_NODE} clean-install install-test it install-ci-test cit r",
    "pnpm": f"{_NODE} approve-builds",
    "yarn": _NODE,
    "bun": _NODE,
    "deno": "install add remove",
    "composer": "install require remove update dump-autoload",
    "bundle": "install add remove update",
    "prisma": "generate",
    "maturin": "develop",
    "setup.py": "install develop",
}
_ALWAYS = frozenset({"venv", "virtualenv", "ensurepip", "pip-sync"})
_WITHOUT_ARGUMENTS = frozenset({"yarn", "bundle"})
_OPTIONS_WITH_VALUE = re.compile(
    r"-[CFwP]|--(?:prefix|workspace|filter|dir|cwd|directory|project|python|registry|cache-dir|log|proxy|loglevel)"
)
_ONLY_ASKS = frozenset({"--help", "-h", "--version", "--dry-run"})


def installs_packages(command: str) -> bool:
    """It reads the text alone, and not the scripts that the command runs."""
    return any(_installs(words) for words in programs_run(command))


def _installs(words: list[str]) -> bool:
    program, *arguments = words
    program = re.sub(r"^pip[\d.]+$", "pip", program)
    if _ONLY_ASKS.intersection(arguments):
        return False
    named = _operands(arguments, takes_workspace=program != "pnpm")
    if program == "uv" and named[:1] == ["pip"]:
        program, named = "uv pip", named[1:]
    if program == "yarn" and named[:1] == ["workspace"]:
        named = named[2:]
    if program in _ALWAYS or not named:
        return program in _ALWAYS or (program in _WITHOUT_ARGUMENTS and "-v" not in arguments)
    return named[0] in _SUBCOMMANDS.get(program, "").split()


def _operands(arguments: list[str], *, takes_workspace: bool) -> list[str]:
    def takes_value(option: str) -> bool:
        return bool(_OPTIONS_WITH_VALUE.fullmatch(option)) and (option != "-w" or takes_workspace)

    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if not word.startswith("-") and not takes_value(before)]
