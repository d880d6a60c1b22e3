import shutil
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from pilot.base.data import digest
from pilot.checks.browser.chromium import Browsers, find_browser
from pilot.checks.environment import Unrunnable
from pilot.checks.runner import Checker
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.file import File
from pilot.schema.checks import Check, Stack, SuiteCheck
from pilot.schema.settings import Settings
from pilot.shell.runner import Shell
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox

PYTHON = sys.executable
PYTEST = f"{PYTHON} -m pytest"
_PYTEST_NEEDS = (sys.prefix, str(Path(pytest.__file__).parents[1]))

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


def require_browser():
    try:
        find_browser()
    except Unrunnable as reason:
        pytest.skip(str(reason))


def check_of(how):
    return Check(id="c1", title="It works", how=SuiteCheck(command=how) if isinstance(how, str) else how, owner="model")


class _KeptOpen(Browsers):
    """Starting Chromium takes longer than most examples."""

    def close(self):
        pass


KEPT_OPEN = _KeptOpen(None, network=True)


@pytest.fixture(scope="module", autouse=True)
def browsers_end_with_the_module():
    yield
    Browsers.close(KEPT_OPEN)


class Project:
    """A real folder, with a real sandbox that may use this interpreter's pytest."""

    def __init__(self, root: Path):
        self.root = root
        self.images = {}

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(dedent(text).lstrip("\n"))

    def read(self, path):
        return File((self.root / path).read_bytes()) if (self.root / path).is_file() else None

    def paths(self):
        return sorted(path.relative_to(self.root).as_posix() for path in self.root.rglob("*") if path.is_file())

    def contents(self):
        return {path: self.read(path) for path in self.paths()}

    def shell(self, network=True):
        return Shell(self.root, Sandbox.choose(self.root, Settings(network=network), Grants(paths=_PYTEST_NEEDS)))

    def keep_image(self, image):
        self.images[digest(image)] = image
        return digest(image)

    def checker(self, stack=None, *, timeout=60, network=True, variables=None, browser=None, **options):
        # Loading the plugins of this environment would take most of each run.
        variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **(variables or {})}
        options |= {"timeout": timeout, "variables": variables, "keep_image": self.keep_image}
        options["browsers"] = KEPT_OPEN if network and not browser else Browsers(browser, network=network)
        return Checker(Copies(self.shell(network)), Source.of_folder(self.root), stack or Stack(), **options)

    def run(self, how, stack=None, only=(), **options):
        with self.checker(stack, **options) as checker:
            return checker.run(check_of(how), only)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app").mkdir()
    return Project(tmp_path / "app")


SHOP = Stack(run=f"{PYTHON} -S shop.py", serves=True, data_variable="SHOP_DATA")


@pytest.fixture
def shop(project):
    shutil.copy(Path(__file__).with_name("shop.py"), project.root)
    return project
