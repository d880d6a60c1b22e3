import os
import shutil
import sys
from pathlib import Path

import pytest

from pilot.base.errors import UsageError
from pilot.base.paths import settings_folder
from pilot.shell.sandbox.grants import Grants, load_grants, save_grants
from tests.shell.support import make_shell, sh, write

KEY = "decoy-provider-key-0123456789"


def environment(shell, **options):
    return dict(line.split("=", 1) for line in sh(shell, ["env"], **options).stdout.splitlines())


def test_only_listed_and_granted_variables_get_in(root, kind, monkeypatch):
    secret = {
        "OPENAI_API_KEY": KEY,
        "MY_GATEWAY": "decoy-gateway-key-0123456789",
        "AWS_SECRET_ACCESS_KEY": "decoy",
        "SSH_AUTH_SOCK": "/decoy",
        "UV_PUBLISH_TOKEN": "decoy",
        "NPM_CONFIG__AUTH": "decoy",
        "PIP_EXTRA_INDEX_URL": "https://me:decoy@example.com/simple",
        "PIP_NOTE": KEY,
        "PYTHONPATH": "/decoy",
        "PIP_TARGET": "/decoy",
    }
    kept = {"LC_TIME": "C", "no_proxy": "localhost", "PIP_RETRIES": "2", "DATABASE_URL": "postgres://me:pw@localhost"}
    for name, value in (secret | kept).items():
        monkeypatch.setenv(name, value)
    grants = Grants(variables=("DATABASE_URL", "OPENAI_API_KEY", "MY_GATEWAY", "UNSET"))
    seen = environment(make_shell(root, kind, grants, key_variable="MY_GATEWAY"), variables={"PORT": "80", "COPY": KEY})
    assert seen.items() >= (kept | {"PORT": "80", "NO_COLOR": "1", "PAGER": "cat"}).items()
    assert "decoy" not in str(seen)


def test_the_projects_tools_lead_the_path_and_pilots_are_off_it(root, tmp_path, monkeypatch):
    write(tmp_path / "other/pyvenv.cfg", "")
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "other/bin"), ".", "", "/usr/bin", "/bin"]))
    shell = make_shell(root)
    assert shell.which("tool") is None
    tool = write(root / ".venv/bin/tool", "#!/bin/sh\necho mine", 0o755)
    write(root / "node_modules/.bin/tool", "", 0o755)
    expected = [str(root / ".venv/bin"), str(root / "node_modules/.bin"), "/usr/bin", "/bin"]
    assert environment(shell)["PATH"].split(os.pathsep)[:-1] == expected
    assert (shell.which("tool"), sh(shell, ["tool"]).stdout) == (str(tool), "mine\n")


def test_python_resolves_where_pilots_is_the_only_one(root, tmp_path, kind, monkeypatch):
    (tmp_path / "bare").mkdir()
    if bwrap := shutil.which("bwrap"):
        (tmp_path / "bare/bwrap").symlink_to(bwrap)
    monkeypatch.setenv("PATH", str(tmp_path / "bare"))
    command = "for name in python python3; do $name -c 'import sys; print(sys.prefix)'; done"
    prefixes = sh(make_shell(root, kind), command).output.splitlines()
    assert [Path(prefix).resolve() for prefix in prefixes] == [Path(sys.base_prefix).resolve()] * 2


def test_grants_belong_to_one_project_by_any_path(root, tmp_path):
    grants = Grants(commands=("npm test",), paths=("~/.npmrc",), writable_paths=("/data",), sockets=("/s",))
    (tmp_path / "alias").symlink_to(root)
    save_grants(tmp_path / "alias", grants)
    assert load_grants(root) == grants
    assert load_grants(tmp_path) == Grants()
    assert not list(root.iterdir())


@pytest.mark.parametrize("text", ["{", '{"commands": 3}', "[]"])
def test_damaged_grants_are_named(root, text):
    save_grants(root, Grants())
    [file] = (settings_folder() / "grants").iterdir()
    file.write_text(text)
    with pytest.raises(UsageError, match=file.name):
        load_grants(root)
