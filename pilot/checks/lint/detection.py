"""Reads from a project's files which linters and type checkers it has set up. Nothing is run."""

import re
from collections.abc import Iterator
from fnmatch import filter as matching

from pilot.checks.project_files import ProjectFiles
from pilot.schema.checks import Linter

# Each tool's command, its own settings files, and its section in those that tools share.
_PYTHON = {
    "ruff": ("ruff check --no-fix .", "ruff.toml .ruff.toml", r"\[tool\.ruff[\].]"),
    "flake8": ("flake8", ".flake8", r"\[flake8\]"),
    "pylint": ("pylint --recursive=y --ignore=.venv,venv .", "pylintrc .pylintrc", r"\[tool\.pylint[\].]"),
    "mypy": ("mypy .", "mypy.ini .mypy.ini", r"\[(?:tool\.)?mypy\]"),
    "pyright": ("pyright", "pyrightconfig.json", r"\[tool\.pyright\]"),
}
_SHARED_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_NODE = {"eslint": ("eslint .", "eslint.config.* .eslintrc*"), "biome": ("biome lint .", "biome.json*")}
_OTHERS = {"golangci-lint": ("golangci-lint run", ".golangci.*"), "rubocop": ("rubocop --format emacs", ".rubocop.yml")}
_TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "check:types", "lint:types")


def detect_linters(project: ProjectFiles) -> tuple[Linter, ...]:
    found = [*_python(project), *_node(project)]
    found += [Linter(name=name, command=command) for name, (command, own) in _OTHERS.items() if _has(project, own)]
    if not found and re.search(r"^lint *:(?!=)", project.text("Makefile"), re.MULTILINE):
        return (Linter(name="lint", command="make lint"),)
    return tuple(found)


def _python(project: ProjectFiles) -> Iterator[Linter]:
    if not any(path.endswith(".py") for path in project.paths):
        return
    for name, (command, own, section) in _PYTHON.items():
        # flake8 and pylint do not look above the folder that they run in.
        root = None if name in ("flake8", "pylint") else project.workspace("python")
        if any(_has(each, own) or _section(each, section) for each in (project, root) if each):
            yield Linter(name=name, command="mypy" if name == "mypy" and _tells_mypy_what(project) else command)


def _tells_mypy_what(project: ProjectFiles) -> bool:
    settings = [_section(project, _PYTHON["mypy"][2]), project.text("mypy.ini"), project.text(".mypy.ini")]
    return re.search(r"^(?:files|packages|modules) *=", "\n".join(settings), re.MULTILINE) is not None


def _section(project: ProjectFiles, heading: str) -> str:
    texts = "\n".join(map(project.text, _SHARED_SETTINGS))
    found = re.search(rf"^{heading}.*(?:\n(?!\[).*)*", texts, re.MULTILINE)
    return found[0] if found else ""


def _node(project: ProjectFiles) -> Iterator[Linter]:
    """A script says how the project runs its tools, so it takes their place."""
    if "package.json" not in project.paths:
        return
    manager, scripts, root = project.node_managers()[0], project.scripts(), project.workspace("node")

    def running(script: str) -> str:
        return f"{manager} run {script}" if script in scripts else project.in_every_member(manager, script)

    if command := running("lint"):
        yield Linter(name="lint", command=command)
    else:
        for name, (command, own) in _NODE.items():
            if _has(project, own) or (root and _has(root, own)):
                yield Linter(name=name, command=command)
    if command := next(filter(None, map(running, _TYPE_SCRIPTS)), ""):
        yield Linter(name="typecheck", command=command)
    elif "tsconfig.json" in project.paths and not re.search(r"tsc\b", scripts.get("lint", "")):
        is_composite = '"references"' in project.text("tsconfig.json")
        yield Linter(name="tsc", command="tsc --build" if is_composite else "tsc --noEmit")


def _has(project: ProjectFiles, patterns: str) -> bool:
    names = [path for path in project.paths if "/" not in path]
    return any(matching(names, pattern) for pattern in patterns.split())
