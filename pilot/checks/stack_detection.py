"""Reads from an existing project's files how it is installed, run and tested. Nothing is run."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Collection
from pathlib import PurePosixPath

from pilot.checks.project_files import ProjectFiles
from pilot.files.file import Reader
from pilot.schema.checks import Stack

_MANIFEST = re.compile(
    r"(?:.*/)?(?:pyproject\.toml|setup\.(?:py|cfg)|Pipfile(?:\.lock)?|(?:uv|poetry|pdm|yarn|bun|deno)\.lockb?"
    r"|[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in)|environment\.ya?ml"
    r"|package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|deno\.jsonc?|Cargo\.(?:toml|lock)"
    r"|go\.(?:mod|sum)|Gemfile(?:\.lock)?|composer\.(?:json|lock)|pom\.xml|build\.gradle(?:\.kts)?|[^/]+\.csproj)"
)
_TEST_FILE = re.compile(
    r"(?:.*/)?(?:(?:tests?|__tests__)/.+|spec/.+\.(?:rb|[jt]s)|test_[^/]*\.py|tests?\.py|conftest\.py"
    r"|[^/]+_(?:test|spec)\.\w+|(?:[^/]+[.-](?:test|spec)|test(?:-[^/]+)?)\.[cm]?[jt]sx?|[^/]+Tests?\.(?:java|kt|cs|php))"
)
_INTERPRETERS = {
    ".py": "python3",
    ".js": "node",
    ".mjs": "node",
    ".cjs": "node",
    ".sh": "sh",
    ".bash": "bash",
    ".rb": "ruby",
    ".pl": "perl",
    ".php": "php",
    ".lua": "lua",
    ".go": "go run",
    ".java": "java",
}
_BY_MANIFEST = {
    "Cargo.toml": Stack(language="Rust", install="cargo fetch", test="cargo test"),
    "go.mod": Stack(language="Go", install="go mod download", test="go test ./..."),
    "pom.xml": Stack(language="Java", test="mvn -B -q test"),
    "gradlew": Stack(language="Java", test="./gradlew test"),
    ".rspec": Stack(language="Ruby", install="bundle install", test="bundle exec rspec"),
}
_MAIN_PROGRAMS = {"src/main.rs": "cargo run --quiet", "main.go": "go run ."}
_SUFFIXES = {
    "Python": (".py",),
    "JavaScript": (".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte"),
    "TypeScript": (".ts", ".tsx", ".js", ".vue", ".svelte"),
    "Rust": (".rs",),
    "Go": (".go",),
    "Java": (".java", ".kt"),
    "Ruby": (".rb",),
}
_SERVES_A_BUILD = re.compile(r"next start|nuxt start|node (?:\./)?(?:dist|build|\.output)\b")
_DEV_SERVER = re.compile(r"(?:next|nuxt|vite)(?: dev\b|$)")


def is_manifest(path: str) -> bool:
    """Whether the file declares or locks dependencies."""
    return bool(_MANIFEST.fullmatch(path))


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.fullmatch(path))


def script_command(path: str) -> str | None:
    interpreter = _INTERPRETERS.get(PurePosixPath(path).suffix.lower())
    return interpreter and f"{interpreter} {shlex.quote(f'./{path}' if path.startswith('-') else path)}"


def detect_stack(read: Reader, paths: Collection[str]) -> Stack:
    return possible_stacks(ProjectFiles(read, frozenset(paths)))[0]


def possible_stacks(project: ProjectFiles) -> list[Stack]:
    """First the language that has tests, and then the most files. Fields are empty where unknown."""
    run = next((command for path, command in _MAIN_PROGRAMS.items() if path in project.paths), "")
    others = [stack.but(run=run) for manifest, stack in _BY_MANIFEST.items() if manifest in project.paths]
    suffixes = Counter(PurePosixPath(path).suffix for path in project.paths)
    stack, *rest = sorted(
        [*_python(project), *_node(project), *others],
        key=lambda stack: (bool(stack.test), sum(suffixes[suffix] for suffix in _SUFFIXES[stack.language])),
        reverse=True,
    ) or [Stack()]
    target = re.search(r"^(test|check) *:(?!=)", project.text("Makefile"), re.MULTILINE)
    if target and not stack.test:
        stack = stack.but(test=f"make {target[1]}")
    if "index.html" in project.paths and not stack.run and not stack.install:
        serve = "python3 -m http.server $PORT --bind 127.0.0.1"
        stack = stack.but(language=stack.language or "HTML", run=serve, serves=True)
    return [stack, *rest]


def _python(project: ProjectFiles) -> list[Stack]:
    if not any(path.endswith(".py") for path in project.paths):
        return []
    return [_python_with(project, python, install) for python, install in _python_environments(project)]


def _python_with(project: ProjectFiles, python: str, install: str) -> Stack:
    if "manage.py" in project.paths:
        run = f"{python} manage.py runserver 127.0.0.1:$PORT --noreload"
        return Stack(language="Python", install=install, run=run, test=f"{python} manage.py test", serves=True)
    entries: list[str] = [path for path in ("main.py", "app.py", "cli.py") if path in project.paths]
    entries += [
        f"-m {path.partition('/')[0]}" for path in sorted(project.paths) if re.fullmatch(r"\w+/__main__\.py", path)
    ]
    run = f"{python} {entries[0]}" if entries else ""
    return Stack(language="Python", install=install, run=run, test=_python_tests(project, python))


def _python_environments(project: ProjectFiles) -> list[tuple[str, str]]:
    """Each interpreter that the project may mean, and the command that installs into its environment."""
    if project.workspace("python"):
        # A plain sync would take the other members out of the environment that they share.
        return [("uv run python", "uv sync --inexact")]
    if project.members("python"):
        return [("uv run --all-packages python", "uv sync --all-packages")]
    # Environments are ignored by git, so they are not among the paths.
    existing = next((name for name in (".venv", "venv", "env") if project.read(f"{name}/pyvenv.cfg")), "")
    managed = [("uv run python", "uv sync")] if "uv.lock" in project.paths else []
    if "poetry.lock" in project.paths or (project.table("pyproject.toml", "tool", "poetry") and not managed):
        managed.append((f"{existing}/bin/python" if existing else "poetry run python", "poetry install"))
    if "Pipfile" in project.paths:
        managed.append(("pipenv run python", "pipenv install --dev"))
    if managed or not existing:
        return managed or [("python3", "")]
    lists = sorted(path for path in project.paths if re.fullmatch(r"requirements(?:[-_](?:dev|tests?))?\.txt", path))
    wanted = [f"-r {path}" for path in lists]
    if not wanted and ("setup.py" in project.paths or project.table("pyproject.toml", "project")):
        wanted = ["-e ."]
    python = f"{existing}/bin/python"
    return [(python, f"{python} -m pip install {' '.join(wanted)}" if wanted else "")]


def _python_tests(project: ProjectFiles, python: str) -> str:
    tests = sorted(path for path in project.paths if re.search(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests?)\.py$", path))
    settings = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
    configured = "pytest.ini" in project.paths or any("pytest" in project.text(path) for path in settings)
    if not tests:
        return ""
    sources = [project.text(path) for path in tests[:20]]
    prefix = (
        "PYTHONPATH=src " if python == "python3" and any(re.match(r"src/.*\.py$", p) for p in project.paths) else ""
    )
    folders = {PurePosixPath(path).parent.as_posix() for path in tests}
    loose = sorted(folder for folder in folders if folder != "." and f"{folder}/__init__.py" not in project.paths)
    plain = not any(re.search(r"^(?:import pytest|from pytest|def test_)", text, re.MULTILINE) for text in sources)
    if configured or not plain or not any("TestCase" in text for text in sources) or (loose and len(folders) > 1):
        return f"{prefix}{python} -m pytest"
    start = f" -s {shlex.quote(loose[0])}" if loose else ""
    pattern = "" if all(PurePosixPath(path).name.startswith("test") for path in tests) else " -p '*test*.py'"
    return f"{prefix}{python} -m unittest discover{start}{pattern}"


def _node(project: ProjectFiles) -> list[Stack]:
    has_tests = any(is_test_file(path) and path.endswith((".js", ".mjs", ".cjs")) for path in project.paths)
    plain = ["node --test"] if has_tests else []
    if "package.json" not in project.paths:
        return [Stack(language="JavaScript", test=test) for test in plain]
    return [
        _node_with(project, manager).but(test=test)
        for manager in project.node_managers()
        for test in _test_scripts(project, manager, plain) or [""]
    ]


def _test_scripts(project: ProjectFiles, manager: str, plain: list[str]) -> list[str]:
    script = "bun run test" if manager == "bun" else f"{manager} test"
    if "test" in project.scripts():
        return [script]
    root = project.workspace("node")
    if root and root.folder and project.folder and "test" in root.scripts():
        return [f"cd {os.path.relpath(root.folder, project.folder)} && {script}", *plain]
    return list(filter(None, [project.in_every_member(manager, "test")])) or plain


def _node_with(project: ProjectFiles, manager: str) -> Stack:
    scripts = project.scripts()
    needs_build = "build" in scripts and _SERVES_A_BUILD.match(scripts.get("start", ""))
    order = ("dev",) if needs_build and _DEV_SERVER.match(scripts.get("dev", "")) else ("start", "dev")
    start = next((name for name in order if name in scripts), "")
    run = f"{manager} run {start}" if start else ""
    if start == "start" and needs_build:
        run = f"{manager} run build && {run}"
    if vite := re.fullmatch(r"vite(?: dev| serve)?", scripts.get(start, "")):
        run += f"{' --' * (manager == 'npm')} --host 127.0.0.1 --port $PORT --strictPort"
    needs = project.table("package.json", "dependencies") | project.table("package.json", "devDependencies")
    return Stack(
        language="TypeScript" if "tsconfig.json" in project.paths else "JavaScript",
        install=f"{manager} install" if needs or project.members("node") else "",
        run=run,
        serves=bool(vite or (run and needs.keys() & {"express", "fastify", "koa", "next"})),
    )
