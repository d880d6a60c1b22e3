import shutil
import threading

import httpx2
import pytest

from pilot.lab.notebook import Notebook
from pilot.lab.runner import LabRunner
from pilot.project.config import load_settings
from pilot.project.project import reading
from pilot.web.server import Server
from pilot.web.site import Site
from tests.cli.conftest import model
from tests.support.driver import Pilot
from tests.support.scripted import WITHOUT_OPTIONAL_STEPS, ScriptedModel
from tests.web import story

__all__ = ["model"]


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder, scripted = tmp_path_factory.mktemp("story"), ScriptedModel()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "GIT_CONFIG_GLOBAL"):
            patch.setenv(name, str(folder / name))
        settings = {"PILOT_MODEL": "compatible:scripted", "PILOT_BASE_URL": scripted.url, **WITHOUT_OPTIONAL_STEPS}
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setattr("pilot.context.commands.installed", lambda _: {"python3": "3.11"})
        story.build(Pilot(folder / "app", scripted), scripted)
    scripted.close()
    return folder / "app"


@pytest.fixture
def pilot(built, model, tmp_path, monkeypatch):
    """The command line, on a copy of the story."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    return Pilot(shutil.copytree(built, tmp_path / "app", symlinks=True), model)


@pytest.fixture
def first(pilot):
    """Finds the first step of a name, or the first call by an agent."""
    query = "SELECT id FROM steps WHERE name = ?1 UNION ALL SELECT id FROM calls WHERE agent = ?1 ORDER BY id"
    return lambda name: pilot.query(query, name)[0][0]


@pytest.fixture
def url(pilot):
    root = pilot.root
    with reading(root) as project:
        bench = LabRunner(Notebook.of(root), load_settings(root, {}), root)
        server = Server(Site(project.record, root.name, root, bench), port=0)
        thread = threading.Thread(target=server.run)
        thread.start()
        yield server.url
        server.stop()
        thread.join()


@pytest.fixture
def client(url):
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client
