import json
import os
import venv

import pytest

from pilot.base.errors import PilotError
from pilot.copies import installs
from pilot.copies.install_commands import installs_packages
from pilot.files.file import File
from tests.copies.conftest import PLATFORMS, SITE_PACKAGES, Project, contents, ran
from tests.shell.support import git, write

CODE = "def main():\n    print({!r})\n"
PYPROJECT = """
[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
dependencies = ["six"]
scripts = { shop = "shop:main" }
"""
SETUPTOOLS = '[tool.setuptools]\npackages = ["shop"]\npackage-dir = { shop = "code" }\n'
POETRY = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n'
UV = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
WORKSPACE = {
    "package.json": '{"private": true, "workspaces": ["packages/*"]}',
    "pnpm-workspace.yaml": "packages: [packages/*]\n",
    "packages/lib/package.json": '{"name": "@my/lib", "version": "1.0.0", "bin": {"lib": "index.js"}}',
    "packages/lib/index.js": "#!/usr/bin/env node\nconsole.log('user')",
}
# They play no part in a Python environment.
without_overlays = pytest.mark.parametrize("project", PLATFORMS[1:], indirect=True)


def with_environment(project):
    project.write({"src/shop.py": CODE.format("user"), "node_modules/left/index.js": "1"})
    venv.create(project.root / ".venv", symlinks=True)
    project.write({f"{SITE_PACKAGES}/helper/__init__.py": "", f"{SITE_PACKAGES}/shop.pth": f"{project.root}/src\n"})
    start = f"#!/bin/sh\n'''exec' \"{project.root}/.venv/bin/python\" \"$0\" \"$@\"\n' '''\n"
    write(project.root / ".venv/bin/shop", f"{start}import helper, shop; shop.main()", 0o755)


def test_an_editable_install_and_its_script_run_the_copys_code(project):
    with_environment(project)
    commands = "shop; .venv/bin/python -c 'import shop; shop.main()'; . .venv/bin/activate; shop"
    assert project.output(commands, {"src/shop.py": CODE.format("draft")}).split() == ["draft"] * 3


def test_only_an_install_changes_dependencies_though_bundlers_have_their_caches(confined):
    with_environment(confined)
    before = contents(confined.root)
    with confined.lease() as copy:
        ran(copy, "mkdir -p node_modules/.vite/deps && touch node_modules/.vite/deps/a")
        for command in ("echo 2 > node_modules/left/index.js", f"rm -r {SITE_PACKAGES}/helper/*", "rm -r .venv/bin"):
            copy.shell.run(command, timeout=60)
        assert (copy.changes(), copy.data_changes()) == ([], [])
    assert contents(confined.root) == before
    assert confined.output("shop; cat node_modules/left/index.js; test ! -e node_modules/.vite/deps") == "user\n1"


def test_an_install_counts_only_once_it_is_kept(project):
    with_environment(project)
    before = contents(project.root)
    install = (
        "rm -r node_modules; mkdir -p node_modules/new web/node_modules; touch node_modules/new/a web/node_modules/b"
    )
    with project.lease(installing=True) as copy:
        ran(copy, install)
    assert contents(project.root) == before

    source = project.source()
    with project.copies.lease(source, installing=True) as copy:
        ran(copy, f'{install}; echo "$PWD/lib" > {SITE_PACKAGES}/more.pth; echo locked > package-lock.json')
        assert len(copy.keep_install()) == 3
        assert ([change.path for change in copy.changes()], copy.data_changes()) == (["package-lock.json"], [])
    assert (project.root / SITE_PACKAGES / "more.pth").read_text() == f"{project.root}/lib\n"
    assert project.users_own("shop; ls . node_modules").split() == [
        "user",
        ".:",
        "node_modules",
        "src",
        "web",
        "node_modules:",
        "new",
    ]
    with project.copies.lease(source) as copy:
        ran(copy, "test -f node_modules/new/a -a -f web/node_modules/b")


def test_an_install_does_not_undo_one_that_the_user_made_meanwhile(plain):
    with_environment(plain)
    with plain.lease(installing=True) as copy:
        ran(copy, "mkdir node_modules/pilots")
        plain.write({"node_modules/mine/index.js": ""})
        with pytest.raises(PilotError, match="changed meanwhile"):
            copy.keep_install()
    assert sorted(path.name for path in (plain.root / "node_modules").iterdir()) == ["left", "mine"]


@pytest.mark.parametrize("is_volume", [False, True])
def test_an_install_is_kept_where_folders_cannot_be_exchanged(plain, monkeypatch, is_volume):
    monkeypatch.setattr(installs, "_exchanged", lambda *_: False)
    monkeypatch.setattr(os.path, "ismount", lambda _: is_volume)
    plain.write({"node_modules/old/a": "", "node_modules/both/a": "1"})
    plain.install("cd node_modules; mv old new; echo 2 > both/a")
    assert sorted(contents(plain.root)) == ["node_modules/both/a", "node_modules/new/a"]
    assert (plain.root / "node_modules/both/a").read_text() == "2\n"


def test_a_member_reaches_its_workspace_which_leads_back_to_the_copy(project):
    project.write({"package.json": "{}", "packages/app/own": "user", "packages/lib/a": "lib", "node_modules/m/a": "m"})
    (project.root / "node_modules/app").symlink_to("../packages/app")
    git(project.root, "init", "-q")
    member = Project(project.root / "packages/app", project.platform)
    assert (
        member.output("cat ../lib/a ../../node_modules/m/a ../../node_modules/app/own", {"own": "draft"}) == "libmdraft"
    )


@pytest.mark.installs
@pytest.mark.usefixtures("package_managers")
@without_overlays
@pytest.mark.parametrize(
    ("tool", "settings", "code", "install", "run", "lock"),
    [
        ("python", SETUPTOOLS, "code", "python -m venv .venv && .venv/bin/pip install -e .", "shop", ""),
        ("uv", UV, "src/shop", "uv sync", "uv run shop", "uv.lock"),
        ("poetry", POETRY, "shop", "poetry install", "poetry run shop", "poetry.lock"),
    ],
    ids=["pip", "uv", "poetry"],
)
def test_a_real_python_install_serves_the_user_and_every_copy(project, tool, settings, code, install, run, lock):
    if tool == "poetry":
        # Its own scripts do not start from a path with a space.
        project = Project(project.root.parent.with_name("app"), project.platform)
    project.write({f"{code}/__init__.py": "import six\n" + CODE.format("user"), ".gitignore": "*.egg-info\n"})
    written = project.install(install, {"pyproject.toml": PYPROJECT + settings})
    assert list(written) == ([lock] if lock else [])
    assert not (project.root / "pyproject.toml").exists()
    project.write({"pyproject.toml": PYPROJECT + settings, **written})
    assert project.users_own(f".venv/bin/shop; {run}").split() == ["user", "user"]
    before = contents(project.root)
    with project.lease():
        assert project.output(run, {f"{code}/__init__.py": "import six\n" + CODE.format("draft")}) == "draft"
    assert contents(project.root) == before


@pytest.mark.installs
@pytest.mark.usefixtures("package_managers")
@pytest.mark.parametrize("project", ["bubblewrap", "landlock"], indirect=True)
def test_the_environment_that_poetry_keeps_elsewhere_is_the_one_in_use(project):
    project.write({"shop/__init__.py": CODE.format("user"), "pyproject.toml": PYPROJECT + POETRY})
    project.users_own("poetry install")
    assert project.output("poetry run shop", {"shop/__init__.py": "import six\n" + CODE.format("draft")}) == "draft"
    project.write(project.install("poetry add idna"))
    assert project.users_own("poetry run python -c 'import idna'; poetry run shop") == "user"
    assert not (project.root / ".venv").exists()


@pytest.mark.installs
@pytest.mark.usefixtures("package_managers")
@pytest.mark.parametrize(
    ("tool", "own", "lock"), [("npm", "*", "package-lock.json"), ("pnpm", "workspace:*", "pnpm-lock.yaml")]
)
def test_a_real_workspace_serves_the_user_and_every_copy(project, tool, own, lock):
    if (tool, project.platform) == ("pnpm", "landlock"):
        pytest.skip("pnpm locks a file in /tmp, which Landlock closes")
    manifest = {
        "name": "app",
        "dependencies": {"@my/lib": own, "is-number": "7.0.0"},
        "scripts": {"start": "lib && node -e \"require('is-number'); require('@my/lib')\""},
    }
    project.write({**WORKSPACE, "packages/app/package.json": json.dumps(manifest)})
    (project.root / "packages/lib/index.js").chmod(0o755)
    written = project.install(f"{tool} install")
    assert list(written) == [lock]
    project.write(written)
    start = f"cd packages/app && {tool} run --silent start"
    assert project.users_own(start).split()[-2:] == ["user", "user"]
    draft = File(b"#!/usr/bin/env node\nconsole.log('draft')", 0o755)
    with project.lease():
        assert project.output(start, {"packages/lib/index.js": draft}).split() == ["draft", "draft"]


@pytest.mark.parametrize(
    "command",
    """pip install x; .venv/bin/python -m pip -q uninstall -y x; python3 -m venv .venv; uv sync; uv pip install x; yarn
    cd web && npm ci; npm --prefix web i x; pnpm -w add x; pnpm --filter app remove x; yarn workspace a add b
    pip3.12 install x; CI=1 poetry add x; sh -c 'uv add x'; poetry run pip install x
    npx prisma generate""".replace("\n", ";").split(";"),
)
def test_these_install(command):
    assert installs_packages(command)


@pytest.mark.parametrize(
    "command",
    [
        "pip list",
        "npm run install",
        "npm test",
        "echo pip install x",
        "uv run pytest",
        "yarn --version",
        "uv pip list",
        "",
    ],
)
def test_these_do_not(command):
    assert not installs_packages(command)
