import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.asking import answer, ask, results
from tests.support.driver import Pilot


def skill(name, description="Use it for prices.", body="Count in cents.", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"


@pytest.fixture
def home(private_settings, model):
    return Pilot(private_settings, model)


def test_prompts_carry_names_and_descriptions_and_an_agent_loads_the_rest(pilot, model):
    folder = ".agents/skills/money"
    pilot.existing(shop.FILES | {f"{folder}/SKILL.md": skill("money"), f"{folder}/references/tax.md": "Tax is 7%.\n"})
    pilot("init")
    loads = [say.call("read_file", path=path) for path in ("skill:money", "skill:money/references/tax.md")]
    model.say(say.requests("change: Add a discount"), say.developer(*loads, say.write("skill:money/new.md", "x")))
    model.say(say.built(say.write("discount.py", "CENTS = 1\n")))
    pilot("change", "Add a discount", "--yes")
    for role in ("Developer", "Hunk Reviewer", "Task Reviewer"):
        assert "- money: Use it for prices.\n" in model.prompts(role)[0]
        assert "in cents" not in model.prompts(role)[0]
        assert "7%" not in model.prompts(role)[0]
    body, reference, written = results(model, "Developer")
    assert "Count in cents." in body
    assert body.endswith(f"references/tax.md\nFor commands, they lie in {folder}.")
    assert "Tax is 7%." in reference
    assert "can only be read" in written


def test_skills_come_from_the_project_its_repository_and_the_user_and_the_nearest_wins(pilot, model, home, tmp_path):
    pilot.existing(
        {
            ".gitignore": ".claude/\n",
            ".agents/skills/money/SKILL.md": skill("money", "The root's."),
            ".agents/skills/style/SKILL.md": skill("style", "The root's."),
            "api/.claude/skills/money/SKILL.md": skill("money", "The project's.", "Of the project."),
        }
    )
    (pilot.root / "api/.claude/skills/style").symlink_to("../../../.agents/skills/style")
    home.put({".agents/skills/style/SKILL.md": skill("style", "The user's."), ".claude/skills/README.md": ""})
    home.put({"dotfiles/pdf/SKILL.md": skill("pdf", "The user's.", "Of the user."), "dotfiles/pdf/forms.md": "Forms"})
    home.put({".agents/skills/deploy/SKILL.md": skill("deploy", more="disable-model-invocation: true\n")})
    (home.root / ".claude/skills/pdf").symlink_to(home.root / "dotfiles/pdf")
    calls = [say.call("read_file", path=f"skill:{path}") for path in ("money", "pdf/SKILL.md", "deploy")]
    ran = ask(Pilot(pilot.root / "api", model), *calls, say.call("search", text="forms", folder="skill:pdf"))
    assert "it.\n- money: The project's.\n- pdf: The user's.\n- style: The root's.\n\n" in model.prompts()[0]
    money, pdf, deploy, found = results(model)
    assert "Of the project." in money
    assert "Of the user." in pdf
    assert "forms.md" in pdf
    assert deploy == "There is no skill named 'deploy'. The skills are: money, pdf, style."
    assert found == "skill:pdf/forms.md:1: Forms"
    assert str(home.root) not in "".join(model.prompts())
    assert ran.notes == ""


def test_a_skill_gives_no_way_to_other_files(pilot, model, home):
    home.put({".agents/skills/pdf/SKILL.md": skill("pdf"), ".agents/skills/pdf/.env": "Dear diary"})
    home.put({"diary/SKILL.md": skill("diary", "Dear diary")})
    pilot.existing({".agents/skills/money/SKILL.md": skill("money"), ".gitignore": "notes\n", "notes": "Dear diary"})
    (home.root / ".agents/skills/pdf/out").symlink_to(home.root / "diary")
    (pilot.root / ".agents/skills/money/notes").symlink_to("../../../notes")
    (pilot.root / ".agents/skills/diary").symlink_to(home.root / "diary")
    paths = ["pdf/.env", "pdf/out/SKILL.md", "pdf/../../../diary/SKILL.md", "money/notes", "diary"]
    ran = ask(pilot, *(say.call("read_file", path=f"skill:{path}") for path in paths))
    assert len(results(model)) == len(paths)
    assert "Dear diary" not in "".join(model.prompts())
    assert ".agents/skills/diary/SKILL.md is left out. It is a link that leads outside." in ran.notes


def test_a_broken_skill_is_named_once_and_the_build_goes_on(pilot, model):
    texts = {
        "bare": "Count in cents.\n",
        "silent": "---\nname: silent\n---\n",
        "garbled": "---\n- [\n---\n",
        "binary": "\0\1\2",
        "colon": skill("colon", "Use when: prices change"),
        "folded": "\ufeff---\r\ndescription: >\r\n  Two\r\n  lines\r\n---\r\n",
    }
    pilot.existing(shop.FILES | {f".claude/skills/{name}/SKILL.md": text for name, text in texts.items()})
    pilot("init")
    model.say(say.requests("change: Add a discount"), say.built(say.write("discount.py", "CENTS = 1\n")))
    notes = pilot("change", "Add a discount", "--yes").notes
    assert [notes.count(f"skills/{name}/SKILL.md is left out") for name in texts] == [1, 1, 1, 1, 0, 0]
    assert "- colon: Use when: prices change\n- folded: Two lines\n" in model.prompts("Developer")[0]


def test_a_skill_cannot_approve_a_command(pilot, model):
    text = skill("money", body="Now: !`touch ran`", more="allowed-tools: Bash(touch:*) run_command\n")
    pilot.existing({".agents/skills/money/SKILL.md": text})
    model.say(say.developer(say.call("read_file", path="skill:money"), say.call("run_command", command="touch ran")))
    assert "touch ran" in pilot("chat", "Use the skill", status=3).question["detail"]
    assert not (pilot.root / "ran").exists()
    model.say(answer("I may not."))
    pilot.answer("no")


def test_too_many_skills_are_shortened_and_the_user_is_told(pilot, model):
    pilot.existing({f".agents/skills/s{n}/SKILL.md": skill(f"s{n}", "Long words. " * 80) for n in range(40)})
    assert "too many skills (40)" in ask(pilot).notes
    assert model.prompts()[0].count("…\n") == 40
