import sys

import pytest

from tests.shell.support import make_shell, sh, write

pytestmark = pytest.mark.installs


def test_pip_installs_into_the_projects_environment(root, confined):
    shell = make_shell(root, confined)
    for command in ("python -m venv .venv", "pip install six==1.16.0"):
        outcome = shell.run(command, timeout=300)
        assert outcome.ok, outcome.output
    assert sh(shell, "python -c 'import six; print(six.__file__)'").stdout.startswith(str(root / ".venv"))


def test_pip_refuses_to_install_anywhere_else(root):
    outcome = sh(make_shell(root, "none"), "python -m pip install --dry-run --no-index six")
    if "No module named pip" in outcome.stderr:
        pytest.skip(f"{sys.base_prefix} has no pip")
    assert "virtualenv" in outcome.stderr


def test_npm_installs_into_the_project(root, confined):
    shell = make_shell(root, confined)
    if not shell.which("npm"):
        pytest.skip("npm is not installed")
    write(root / "package.json", "{}")
    outcome = shell.run("npm install --no-audit is-number@7.0.0", timeout=300)
    assert outcome.ok, outcome.output
    assert sh(shell, ["node", "-p", "require('is-number')(1)"]).stdout == "true\n"
