"""A seed and a clock for the app's own processes."""

import shutil
from pathlib import Path

import pytest

from pilot.checks.script import parse_script
from pilot.schema.checks import Stack
from tests.checks.conftest import PYTHON, needs_node

APPS = {
    "own/sitecustomize.py": "import os; os.environ['OWN'] = 'own'",
    "app.py": """
        import datetime, os, random, sqlite3, sys, time, uuid
        now = datetime.datetime.now()
        assert type(now) is type(datetime.datetime.min) and str(datetime.date.today()) == time.strftime("%F")
        print(os.environ["OWN"], f"{now:%F %R}", f"rolled {random.random()}/{random.Random().random()}", uuid.uuid4())
    """,
    "own.js": "process.env.OWN = 'own'",
    "app.js": """
        const now = new Date().toLocaleString('sv').slice(0, 16);
        console.log(process.env.OWN, now, 'rolled', Math.random(), require('crypto').randomUUID());
    """,
}


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        (f"{PYTHON} app.py", {"PYTHONPATH": "own"}),
        pytest.param("NODE_OPTIONS='-r ./own.js' node app.js", {}, marks=needs_node),
    ],
    ids=["python", "node"],
)
def test_commands_get_the_seed_and_the_clock(project, command, variables):
    project.write(APPS)

    def last_output(script):
        result = project.run(parse_script(f"{script}\n$ -> exit 9"), Stack(run=command), variables=variables)
        assert "status 0, not 9" in result.summary, result.evidence
        return result.evidence.partition("stdout:\n")[2].split()

    script = r"""
        seed 7
        clock 2020-03-02 09:00
        $ -> contains own 2020-03-02 09:00
        remember first = matches rolled (\S+)
        $ -> lacks {{first}}
    """
    (*first, first_id), (*second, second_id) = last_output(script), last_output(script)
    assert first[-1] == second[-1] != last_output(script.replace("seed 7", "seed 8"))[-2]
    assert first_id != second_id


def test_without_their_lines_nothing_is_faked(project):
    result = project.run(
        parse_script("$ -> lacks sitecustomize\nand lacks PILOT_FAKE\nand lacks preload"), Stack(run="env")
    )
    assert result.status == "passed", result.evidence


def test_a_servers_clock_moves_without_a_restart_and_its_cookies_last(project):
    shutil.copy(Path(__file__).with_name("clocked.py"), project.root)
    script = """
        GET /now -> 200 {"visits": 1}
        seed 7
        clock 2020-03-02 09:00
        GET /now -> 200 {"visits": 2, "now": "2020-03-02 09:00"}
        clock 2020-03-02 09:30
        GET /now -> 200 {"visits": 3, "now": "2020-03-02 09:30", "cookie": "user=ann"}
    """
    result = project.run(parse_script(script), Stack(run=f"{PYTHON} clocked.py", serves=True))
    assert result.status == "passed", result.evidence
