"""The install, run, test and lint commands, by flag and in pilot.toml."""

import pytest

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.projects import DISCOUNT, a_change, commands_asked_about

ONLY_TAX = "python3 -m unittest -k tax"


def test_a_flag_needs_no_further_consent_and_holds_for_its_job_alone(pilot, model):
    pilot.existing(shop.FILES | {"pilot.toml": 'test_command = "false"\n'})
    pilot("init")
    model.say(a_change())
    ran = pilot("change", "Add a discount", "--test", ONLY_TAX, "--install", "true", "--lint", "true", "--yes")
    assert not commands_asked_about(ran)
    assert [each["summary"] for each in ran.event("review")["results"]] == ["up to date", "1 passed", "no findings"]
    (pilot.root / "pilot.toml").unlink()
    assert pilot("fix").event("check")["result"]["summary"] == "2 passed"


@pytest.mark.parametrize("name", ["install", "test"])
def test_a_projects_file_is_no_consent(pilot, name):
    pilot.existing(shop.FILES | {"pilot.toml": f'{name}_command = "{ONLY_TAX}"\n'})
    ran = pilot("fix", status=3)
    assert (ran.question["detail"], ran.events("check")) == (ONLY_TAX, [])
    assert "Nothing fails" in pilot.answer("once", status=0).event("done")["summary"]


def test_approving_a_plan_does_not_approve_the_projects_file(pilot, model):
    pilot.existing(shop.FILES | {"pilot.toml": 'run_command = "git reset --hard"\n'})
    pilot("init")
    model.say(say.requests("feature!: Add a discount"), say.questions(), say.spec(["It discounts."]))
    model.say(say.decision("Architect", tasks=[say.task("Add a discount", "R1")]), say.built(DISCOUNT))
    pilot("change", "Add a discount", "--yes")
    assert "git reset --hard" not in pilot("grant").event("grants")["commands"]


def test_the_flags_of_init_last_and_can_be_given_again(pilot):
    pilot.existing(shop.FILES)
    pilot("init", "--run", "exit 7")
    assert pilot("init", "--test", ONLY_TAX).event("adopted")["stack"]["run"] == "exit 7"
    assert pilot("fix").event("check")["result"]["summary"] == "1 passed"
    pilot("run", status=7)
    pilot.put({"pilot.toml": 'run_command = "exit 8"\n'})
    assert pilot("run", status=3).question["detail"] == "exit 8"
    pilot("run", "--yes", status=8)


def test_they_overrule_the_plan_and_the_architect_is_told(pilot, model):
    model.say(calc.one_task())
    ran = pilot.new("--yes", "--run", "python3 -B calc.py")
    assert "make it work as it is: python3 -B calc.py" in model.prompts("Architect")[0]
    assert ran.event("plan")["stack"]["run"] == ran.event("done")["run"] == "python3 -B calc.py"


def test_bad_commands_are_named(pilot):
    pilot.existing(shop.FILES | {".gitignore": ".env\n", ".env": "TOKEN=s3cr3t-Value-91827364\n"})
    assert "`test_command` is ''" in pilot("fix", "--test", " ", status=2).err
    assert "The lint command holds a secret" in pilot("fix", "--lint", "x s3cr3t-Value-91827364", status=2).err
    pilot.put({"pilot.toml": 'lint_command = ["ruff"]\n'})
    assert "pilot.toml: `lint_command`" in pilot("fix", status=2).err
