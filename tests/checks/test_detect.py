import json

import pytest

from pilot.checks.lint.detection import detect_linters
from pilot.checks.project_files import ProjectFiles
from pilot.checks.stack_detection import detect_stack, is_manifest, is_test_file, possible_stacks, script_command
from pilot.files.file import File
from pilot.schema.checks import Stack
from pilot.shell.sandbox.workspaces import is_member, member_patterns

PYTEST = {"tests/test_a.py": "def test_a(): pass"}
UNITTEST = "import unittest\nclass A(unittest.TestCase): pass"


def detect(files):
    listed = [path for path in files if not path.startswith(".venv/")]
    return detect_stack(lambda path: File(files[path].encode()) if path in files else None, listed)


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": {"vite": "*"}})}


@pytest.mark.parametrize(
    ("files", "install", "test"),
    [
        (PYTEST, "", "python3 -m pytest"),
        ({**PYTEST, "src/a/__init__.py": ""}, "", "PYTHONPATH=src python3 -m pytest"),
        ({**PYTEST, "uv.lock": ""}, "uv sync", "uv run python -m pytest"),
        ({**PYTEST, "poetry.lock": ""}, "poetry install", "poetry run python -m pytest"),
        (
            {**PYTEST, ".venv/pyvenv.cfg": "", "requirements.txt": ""},
            ".venv/bin/python -m pip install -r requirements.txt",
            ".venv/bin/python -m pytest",
        ),
        ({"tests/test_a.py": UNITTEST}, "", "python3 -m unittest discover -s tests"),
        ({"test_a.py": UNITTEST, "pyproject.toml": "[broken"}, "", "python3 -m unittest discover"),
        (package(test="vitest") | {"scripts/release.py": ""}, "npm install", "npm test"),
        (package(test="jest") | {"pnpm-lock.yaml": ""}, "pnpm install", "pnpm test"),
        (package(test="echo 'Error: no test specified'") | {"yarn.lock": ""}, "yarn install", ""),
        ({"package.json": "[]", "a.test.js": ""}, "", "node --test"),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        ({"Makefile": "all:\n\tcc a.c\ncheck: all\n\t./a.out"}, "", "make check"),
    ],
)
def test_commands(files, install, test):
    stack = detect(files)
    assert (stack.install, stack.test) == (install, test)


def test_servers():
    built = {"build": "next build", "start": "next start"}
    assert detect(package(dev="next dev", **built)).run == "npm run dev"
    assert detect(package(**built)).run == "npm run build && npm run start"
    compiled = package(dev="tsc --watch", build="tsc", start="node dist/cli.js")
    assert detect(compiled).run == "npm run build && npm run start"
    vite = detect(package(dev="vite"))
    assert (vite.run, vite.serves) == ("npm run dev -- --host 127.0.0.1 --port $PORT --strictPort", True)
    assert detect({"index.html": ""}).serves


def test_an_unknown_project_gets_an_empty_stack():
    assert detect({"notes.txt": ""}) == Stack()


def test_kinds_of_file():
    assert all(map(is_test_file, ["test_a.py", "a/tests/x.json", "src/a.spec.tsx", "a_test.go", "conftest.py"]))
    assert not any(map(is_test_file, ["contest.py", "latest/a.py", "src/testing.py", "protest.js"]))
    assert all(map(is_manifest, ["requirements-dev.txt", "web/package-lock.json", "uv.lock", "go.sum"]))
    assert not any(map(is_manifest, ["docs/requirements.md", "package.js"]))


def test_script_commands():
    assert script_command("my $(tool).py") == "python3 'my $(tool).py'"
    assert script_command("-x.js") == "node ./-x.js"
    assert script_command("notes.txt") is None


def on_disk(top, files, folder=""):
    for path, text in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text(text)
    own = {path.removeprefix(folder): File(text.encode()) for path, text in files.items() if path.startswith(folder)}
    return ProjectFiles(own.get, frozenset(own), top / folder)


MEMBER = {"packages/a/package.json": '{"scripts": {"test": "jest", "lint": "eslint ."}}'}
NPM_ROOT = {"package.json": '{"workspaces": ["packages/*"]}'}
TESTED_ROOT = {"package.json": '{"workspaces": ["packages/*"], "scripts": {"test": "jest"}}', "yarn.lock": ""}


@pytest.mark.parametrize(
    ("files", "folder", "tests"),
    [
        (NPM_ROOT | MEMBER, "", ["npm run test --workspaces --if-present"]),
        (TESTED_ROOT | MEMBER, "packages/a/", ["yarn test"]),
        (TESTED_ROOT | {"tools/package.json": '{"scripts": {"test": "jest"}}'}, "tools/", ["npm test"]),
        (
            TESTED_ROOT | {"packages/b/package.json": "{}", "packages/b/b.test.js": ""},
            "packages/b/",
            ["cd ../.. && yarn test", "node --test"],
        ),
        (package(test="jest") | {"yarn.lock": "", "package-lock.json": ""}, "", ["yarn test", "npm test"]),
        (PYTEST | {"uv.lock": "", "poetry.lock": ""}, "", ["uv run python -m pytest", "poetry run python -m pytest"]),
    ],
)
def test_workspaces_and_doubts(tmp_path, files, folder, tests):
    assert [stack.test for stack in possible_stacks(on_disk(tmp_path, files, folder))] == tests


@pytest.mark.parametrize(
    "text",
    [
        "catalog:\n  a: 1\npackages:\n- '{apps,libs}/**' # ours\n\n- \"!**/old\"\nonlyBuilt:\n  - docs\n",
        "packages: ['{apps,libs}/**',\r\n  '!**/old']\r\n",
    ],
)
def test_the_members_of_a_pnpm_workspace(text):
    patterns = member_patterns("node", {"pnpm-workspace.yaml": text}.get)
    assert [name for name in ("apps/a", "libs/b/c", "apps/old", "docs") if is_member(name, patterns)] == [
        "apps/a",
        "libs/b/c",
    ]


@pytest.mark.parametrize(
    ("files", "folder", "commands"),
    [
        (PYTEST | {"pyproject.toml": 'dependencies = ["ruff", "mypy"]'}, "", []),
        (
            PYTEST | {"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\nfiles = []"},
            "",
            ["ruff check --no-fix .", "mypy"],
        ),
        (
            PYTEST | {"setup.cfg": "[flake8]\n[mypy]\n[x]\nfiles = a", "pyrightconfig.json": ""},
            "",
            ["flake8", "mypy .", "pyright"],
        ),
        (package() | {"eslint.config.js": "", "tsconfig.json": ""}, "", ["eslint .", "tsc --noEmit"]),
        (
            package(lint="a", typecheck="b") | {".eslintrc": "", "tsconfig.json": ""},
            "",
            ["npm run lint", "npm run typecheck"],
        ),
        (NPM_ROOT | MEMBER, "", ["npm run lint --workspaces --if-present"]),
        (
            {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["a"]\n[tool.ruff]', "a/a.py": ""},
            "a/",
            ["ruff check --no-fix ."],
        ),
        ({"Makefile": "lint:\n\tshellcheck *.sh"}, "", ["make lint"]),
    ],
)
def test_linters(tmp_path, files, folder, commands):
    assert [linter.command for linter in detect_linters(on_disk(tmp_path, files, folder))] == commands
