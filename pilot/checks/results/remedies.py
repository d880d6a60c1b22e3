"""Recognises failures that plainly lie in the environment. When in doubt, the code is at fault."""

import re

from pilot.checks.results.evidence import error_lines
from pilot.schema.checks import Stack

_NOT_FOUND = re.compile(
    r"^(?:\S*(?:sh|env|make(?:\[\d+\])?)): (?:(?:line )?\d+: )?(?:exec: )?['‘]?([^\s:'’]+)['’]?: "
    r"(?:(?:command )?not found|No such file or directory)$",
    re.MULTILINE,
)
_NO_RUNNER = re.compile(
    r"^\S*python[\d.]*: No module named (pytest|tox|nox)$|Failed to spawn: `(pytest)`", re.MULTILINE
)
_REFUSED = re.compile(r"connection refused|ECONNREFUSED|can't connect to (?:local )?MySQL", re.IGNORECASE)
_SERVICES = {
    "PostgreSQL": r"psycopg|asyncpg|postgres|\b5432\b",
    "MySQL": r"mysql|\b3306\b",
    "Redis": r"redis|\b6379\b",
    "MongoDB": r"mongo|\b27017\b",
    "RabbitMQ": r"amqp|\b5672\b",
    "Elasticsearch": r"elasticsearch|\b9200\b",
    "Memcached": r"memcache|\b11211\b",
}
_VARIABLE = r"\b([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b"
_OFFLINE = re.compile(
    r"Temporary failure in name resolution|Name or service not known|nodename nor servname|Network is unreachable"
    r"|Failed to establish a new connection|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED|ETIMEDOUT|dns error"
    r"|tcp connect error|Could not resolve host|dial tcp|CERTIFICATE_VERIFY_FAILED"
)
_SHUT_OUT = re.compile(r"Read-only file system|EROFS|Permission denied|EACCES|Could not find an activated virtualenv")
_NO_PACKAGE = re.compile(
    r"No module named|Cannot find (?:module|package) '(?![./])|Failed to resolve import \"(?![./])"
)
_BROKEN = re.compile(r"not found|No such file|No module named|Cannot find module|Missing script|SyntaxError", re.I)


def remedy_for(output: str, stack: Stack) -> str:
    """What the user must do about a failed command's output, or "" where the code may be at fault."""
    errors = [line for line in error_lines(output[-100_000:]) if not line.lower().startswith("assert")]
    return _missing_program(output, stack) or _missing_service(errors) or _missing_variable(output, errors, stack)


def is_shut_out(install_output: str) -> bool:
    """Whether an install was not let into the place where the dependencies lie."""
    return _SHUT_OUT.search(install_output) is not None


def lacks_package(output: str) -> bool:
    return _NO_PACKAGE.search(output) is not None


def is_offline(output: str) -> bool:
    return _OFFLINE.search(output) is not None


def install_remedy(output: str) -> str:
    if is_offline(output):
        return "The package registry cannot be reached. Check the network, the proxy and the `network` setting."
    if "ensurepip is not" in output:
        return "Python cannot create environments. Install its venv module (python3-venv on Debian and Ubuntu)."
    # A path that is missing during the install is one that the install should have made.
    programs = [program for program in _NOT_FOUND.findall(output) if "/" not in program]
    return f"Install `{programs[0]}`, or put it on PATH." if programs else ""


def missing_program(output: str) -> str:
    """The first that a shell or a version manager did not find, or ""."""
    found = _NOT_FOUND.search(output)
    return found[1] if found else ""


def _missing_program(output: str, stack: Stack) -> str:
    install = f"Install the project's dependencies: `{stack.install}`." if stack.install else ""
    if runner := _NO_RUNNER.search(output):
        return (
            f"{runner[1] or runner[2]} is not installed. {install or 'Install it in the environment of the project.'}"
        )
    for program in _NOT_FOUND.findall(output):
        if "/" not in program and not program.endswith(".sh"):
            return f"`{program}` was not found. Install it, or put it on PATH. {install}".strip()
        if re.search(r"(?:venv/bin/(?:python[\d.]*|pytest)|node_modules/\.bin/.*)$", program):
            return f"`{program}` was not found. {install or 'Install the dependencies of the project.'}"
    return ""


def _missing_service(errors: list[str]) -> str:
    refusals = " ".join(line for line in errors if _REFUSED.search(line))
    for service, signs in _SERVICES.items():
        if re.search(signs, refusals, re.IGNORECASE):
            return f"{service} refused the connection. Start it, or correct its address."
    return ""


def _missing_variable(output: str, errors: list[str], stack: Stack) -> str:
    for line in errors:
        for name in re.findall(_VARIABLE, line):
            looked_up = line == f"KeyError: '{name}'" and re.search(rf"environ\[.{name}.\]", output)
            missing = re.search(r"(?i)not (?:set|defined|found)|missing|required|must be set|\bset the\b", line)
            named = name in stack.secrets or re.search(r"(?i)\benv(?:ironment)? var", line)
            if (looked_up or (missing and named)) and name != stack.data_variable:
                return f"The variable {name} is not set. Put it in the project's .env file."
    return ""


def cannot_start(output: str) -> bool:
    """Whether a program, a script or a module that the command needs is missing or unreadable."""
    return _BROKEN.search(output) is not None
