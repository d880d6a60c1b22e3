from tests.support import calculator as calc
from tests.support.scripted import Reply


def test_ignored_files_survive_any_moves_and_reach_no_prompt(pilot, model):
    model.say(calc.one_task(data_paths=["*.sqlite", "uploads"], data_variable="DATA"), Reply("answer a", "None."))
    pilot.new("--yes")
    mine = {"app [1].sqlite": "customers: Ada", "uploads/customers.txt": "customers: Ada"}
    pilot.put(mine)
    pilot("rewind", "language", "--yes")
    assert ".gitignore" not in pilot.files()
    pilot("ask", "Which customers are there?")
    assert "Ada" not in model.prompts()[-1]
    pilot("rewind", "2", "--yes")
    pilot("switch", "main", "--yes")
    assert {path: pilot.read(path) for path in mine} == mine
    assert list((pilot.root / ".pilot/backups").glob("*/*.sqlite"))
    assert not (pilot.root / ".pilot/ignored").exists()
    assert "No step, marker or branch" in pilot("rewind", "\udcff", status=2).err
