"""AGENTS.md and CLAUDE.md, and the rest of the repository around a project."""

import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.asking import answer, ask, results
from tests.support.driver import Pilot

DISCOUNT = say.write("discount.py", "def discount(amount):\n    return amount - 1\n")
PASSWORD = "w3b-Passw0rd-55120"
LARGE = {f"lib/part{n}.py": f"def part{n}():\n" + "    pass\n" * 3000 for n in range(8)}


@pytest.fixture
def monorepo(pilot, model):
    """The project is packages/api."""
    pilot.existing(
        {
            "AGENTS.md": "Root: use tabs.\n",
            ".gitignore": "build/\n.env\n",
            ".pilotignore": "minutes.txt\n",
            "packages/CLAUDE.md": "Packages: no globals.\n",
            "packages/web/cart.js": f"export const cartTotal = 1;\nconst db = '{PASSWORD}';\n",
            "packages/web/.env": f"DB_PASSWORD={PASSWORD}\n",
            "packages/web/build/out.js": "cartTotal, built\n",
            "packages/web/minutes.txt": "cartTotal, says the board\n",
            **{f"packages/api/{path}": text for path, text in shop.FILES.items()},
        }
    )
    return Pilot(pilot.root / "packages" / "api", model)


def test_a_change_in_a_subfolder_has_the_roots_rules_and_reads_the_sibling_packages(monorepo, model):
    monorepo.put({"AGENTS.md": "API: type every function.\n"})
    monorepo("init")
    looks = say.developer(
        say.call("read_file", path="../web/cart.js"),
        say.call("list_files", folder=".."),
        say.call("search", text="carttotal", folder="../.."),
        say.write("../web/cart.js", "changed"),
    )
    model.say(say.requests("change: Add a discount"), looks, say.built(DISCOUNT))
    monorepo("change", "Add a discount", "--yes")
    for role in ("between a user", "Developer", "Hunk Reviewer", "Task Reviewer"):
        prompt = model.prompts(role)[0]
        assert prompt.index("Root: use tabs.") < prompt.index("Packages: no globals.") < prompt.index("API: type every")
        assert "the folder packages/api of a git repository" in prompt
    read, listed, found, written = results(model, "Developer")
    assert "export const cartTotal = 1;\nconst db = '[[REDACTED:DB_PASSWORD]]';" in read
    assert listed.split() == ["../CLAUDE.md", "../web/cart.js"]
    assert found == "../../packages/web/cart.js:1: export const cartTotal = 1;"
    assert "outside the project" in written
    assert monorepo.git("show", "--format=", "--name-only").split() == ["packages/api/discount.py"]


def test_nothing_ignored_secret_or_beyond_the_repository_is_read_by_any_path(monorepo, model, tmp_path):
    (tmp_path / "diary.txt").write_text("Dear diary\n")
    monorepo.put({"../web/build/AGENTS.md": "Built.\n", "build/AGENTS.md": "Built.\n"})
    web = monorepo.root.parent / "web"
    for name, target in {"far": tmp_path / "diary.txt", "env": ".env", "built": "build", "home": tmp_path}.items():
        (web / name).symlink_to(target)
    reasons = {
        "../web/.env": "holds secrets",
        "../web/env": "holds secrets",
        "../web/build/out.js": "is ignored",
        "../web/built/out.js": "is ignored",
        "../web/build/AGENTS.md": "is ignored",
        "../web/minutes.txt": "is ignored",
        "build/AGENTS.md": "is ignored",
        "../web/far": "leads outside",
        "../web/home/diary.txt": "leads outside",
        "../../../diary.txt": "leads outside",
        "../../.git/config": "off limits",
        "../api/.pilot/pilot.db": "off limits",
        "../web/none.js": "does not exist",
    }
    searches = [say.call("search", text=text, folder=at) for text, at in [("diary", ".."), ("built", "../web/build")]]
    searches.append(say.call("search", text=PASSWORD[:8], folder="../web"))
    ask(monorepo, *(say.call("read_file", path=path) for path in reasons), *searches)
    *refusals, diary, built, password = results(model)
    for (path, reason), refusal in zip(reasons.items(), refusals, strict=True):
        assert reason in refusal, path
    assert diary == password == "Nothing was found."
    assert "is ignored" in built


def test_a_path_back_into_the_project_reads_the_draft(monorepo, model):
    model.say(say.developer(DISCOUNT, say.call("read_file", path="../../packages/api/discount.py")), answer("Done."))
    model.say(say.hunks(1))
    monorepo("chat", "Add a discount", status=3)
    assert results(model, "Developer")[1].startswith("discount.py, lines 1-2")


def test_an_answer_may_cite_a_sibling_package_but_only_a_line_that_exists(monorepo, model):
    model.say([answer("See ../web/cart.js:2 and ../web/cart.js:9.", "answer a question")] * 2)
    said = monorepo("ask", "Where is the cart?").event("message")["text"]
    assert said == "See ../web/cart.js:2 and ../web/cart.js [no such place]."


def test_a_resumed_step_sees_the_repository_as_it_first_did(monorepo, model):
    looks = [say.call("read_file", path="../web/cart.js"), say.call("search", text="cartTotal", folder="..")]
    model.say(say.developer(*looks, say.call("run_command", command="echo hello")))
    monorepo("chat", "Look at the cart", status=3)
    monorepo.put({"../web/cart.js": "// gone\n", "../../AGENTS.md": "Root: use spaces.\n"})
    model.say(answer("Seen."))
    monorepo.answer("once")
    assert "Root: use tabs." in model.prompts()[-1]
    assert model.prompts()[-1].count("cartTotal = 1") == 2
    assert PASSWORD not in str(monorepo.query("select result from effects"))


def test_a_repository_of_the_whole_home_folder_stays_shut(monorepo, model, monkeypatch):
    monkeypatch.setenv("HOME", str(monorepo.root.parents[1]))
    ask(monorepo, say.call("read_file", path="../web/cart.js"))
    assert "outside the project" in results(model)[0]
    assert "Root: use tabs." not in model.prompts()[0]


def test_a_project_without_rules_skills_or_siblings_pays_nothing_for_them(pilot, model):
    hidden = {"AGENTS.md": "Use tabs.\n", ".claude/skills/a/SKILL.md": "---\ndescription: A.\n---\n"}
    pilot.existing(shop.FILES | hidden | {".pilotignore": "AGENTS.md\n.claude/\n"})
    assert ask(pilot).notes == ""
    sent = str(model.requests[0]).lower()
    assert not [word for word in ("rules", "skill", "repository") if word in sent]


@pytest.mark.parametrize(
    ("files", "links"),
    [
        ({"CLAUDE.md": "Use tabs.\n"}, {}),
        ({".claude/CLAUDE.md": "Use tabs.\n"}, {}),
        ({"CLAUDE.md": "Use tabs.\n", ".gitignore": "CLAUDE.md\n"}, {}),
        ({"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "Use spaces.\n"}, {}),
        ({"AGENTS.md": "\n", "CLAUDE.md": "Use tabs.\n"}, {}),
        ({"CLAUDE.md": "Use tabs.\n"}, {"AGENTS.md": "CLAUDE.md"}),
        ({"AGENTS.md": "Use tabs.\n"}, {"CLAUDE.md": "AGENTS.md"}),
        ({"docs/rules.md": "Use tabs.\n"}, {"AGENTS.md": "docs/rules.md"}),
        ({"AGENTS.md": "CLAUDE.md", "CLAUDE.md": "Use tabs.\n"}, {}),
        ({"CLAUDE.md": "See @docs/a.md.\n", "docs/a.md": "@b.md @../CLAUDE.md\n", "docs/b.md": "Use tabs.\n"}, {}),
    ],
)
def test_the_rules_are_found_however_they_are_kept_and_sent_once(pilot, model, files, links):
    pilot.existing(files)
    for name, target in links.items():
        (pilot.root / name).symlink_to(target)
    assert ask(pilot).notes == ""
    rules = model.prompts()[0].partition("# The project's rules")[2]
    assert model.prompts()[0].count("Use tabs.") == 1
    assert "\nUse tabs.\n\n" in rules
    assert "Use spaces." not in model.prompts()[0]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_rules_are_read_in_any_usual_encoding(pilot, model, encoding):
    text = "Écrivez les réponses en français.\nToujours des tabulations, même à la fin.\n"
    pilot.existing(shop.FILES)
    (pilot.root / "AGENTS.md").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    ask(pilot)
    assert f"## AGENTS.md\n{text}" in model.prompts()[0]


def test_rules_cannot_bring_in_what_agents_may_not_read_and_what_is_left_out_is_named(pilot, model, tmp_path):
    (tmp_path / "diary.md").write_text("Dear diary\n")
    imports = "@private/plans.md @../diary.md @~/diary.md @gone.md @.env `@quoted.md` @types/node ann@example.md"
    hidden = {"private/plans.md": "Dear diary\n", ".env": "Dear diary\n", ".gitignore": "private/\n"}
    pilot.existing({"CLAUDE.md": f"Use tabs. {imports}\n", "app/a.py": "", **hidden})
    (pilot.root / "AGENTS.md").symlink_to(tmp_path / "diary.md")
    (pilot.root / "app/AGENTS.md").write_bytes(b"%PDF-1.7")
    notes = ask(pilot, say.call("read_file", path="app/a.py")).notes.splitlines()
    assert "Dear diary" not in "".join(model.prompts())
    assert "Use tabs." in model.prompts()[0]
    named = ["AGENTS.md is a link", "private/plans.md", "../diary.md", "~/diary.md", "gone.md", "AGENTS.md is a PDF"]
    assert all(name in note for name, note in zip(named, notes, strict=True))


def test_rules_that_are_too_long_are_said_to_be_cut_once_and_the_rest_can_be_read(monorepo, model):
    monorepo.put({"../../AGENTS.md": "".join(f"Rule {n} is this one.\n" for n in range(1, 3001))})
    monorepo("init")
    reads = say.developer(say.call("read_file", path="../../AGENTS.md", first_line=1500, last_line=1500))
    model.say(say.requests("change: Add a discount"), reads, say.built(DISCOUNT))
    assert monorepo("change", "Add a discount", "--yes").notes.count("../../AGENTS.md is too long") == 1
    head, _, rest = model.prompts("Developer")[0].partition("\n[No room for lines ")
    first, last = map(int, rest.partition(".")[0].split("-"))
    assert head.endswith(f"Rule {first - 1} is this one.")
    assert rest.splitlines()[1] == f"Rule {last + 1} is this one."
    assert "Rule 3000 is this one.\n\n## ../CLAUDE.md\nPackages: no globals." in rest
    assert "Rule 1500 is" in results(model, "Developer")[0]


def test_a_folders_rules_reach_whoever_writes_or_reviews_there_and_nobody_else(pilot, model):
    nested = {"billing/AGENTS.md": "Billing: whole cents.\n", "mail/CLAUDE.md": "Mail: plain text.\n"}
    pilot.existing(shop.FILES | LARGE | nested)
    pilot("init")
    writes = say.write("billing/discount.py", "CENTS = 1\n")
    again = say.call("read_file", path="billing/discount.py")
    model.say(say.requests("change: Add a discount"), say.develops(writes), say.develops(again))
    model.say(say.hunks(1), say.review())
    pilot("change", "Add a discount", "--yes")
    assert "whole cents" not in model.prompts("Developer")[0]
    wrote, finished = results(model, "Developer")
    assert "## billing/AGENTS.md, for billing/\nBilling: whole cents." in wrote
    assert "new rules" in finished
    for role in ("Developer", "Hunk Reviewer", "Task Reviewer"):
        assert model.prompts(role)[-1].count("whole cents") == 1
    assert "plain text" not in "".join(model.prompts())


def test_the_debugger_has_the_rules_also_of_the_folders_that_it_reads_in(monorepo, model):
    monorepo.put({"prices.py": shop.BUGGY, "tax/AGENTS.md": "Tax: round down.\n", "tax/rate.txt": "", **LARGE})
    looks = [say.call("read_file", path=path) for path in ("tax/rate.txt", "../web/cart.js")]
    model.say(say.debugger(*looks), say.diagnosis("It takes the highest.", "Sum them"))
    model.say(say.fix("prices.py", "max(", "sum("), say.hunks(1), say.review())
    monorepo("fix", "--yes")
    first, second, third = model.prompts("Debugger")
    assert "Root: use tabs." in first
    assert "round down" not in first
    assert second.count("round down") == third.count("round down") == 1
    assert "cartTotal = 1" in second


def test_a_chat_hears_of_rules_that_change_and_only_then(pilot, model):
    pilot.existing(shop.FILES | {"AGENTS.md": "Use tabs.\n"})
    model.say([answer("Hello.")] * 3)
    pilot("chat", "Hello", status=3)
    pilot.answer("Again")
    assert model.prompts()[1].count("Use tabs.") == 1
    pilot.put({"AGENTS.md": "Use spaces.\n"})
    pilot.answer("Once more")
    model.say(answer("Hello."))
    pilot.answer("And again")
    assert model.prompts()[-1].count("## AGENTS.md\nUse spaces.") == 1


def test_an_agent_is_not_sent_the_rules_that_it_has_just_written(pilot, model):
    pilot.existing({"CLAUDE.md": "See @README.md\n", "README.md": "Use tabs.\n"})
    writes = [say.edit("README.md", "tabs", "spaces"), say.write("app/AGENTS.md", "No globals.\n")]
    model.say(say.developer(*writes), answer("Done."), say.hunks(2))
    pilot("chat", "Change the rules", status=3)
    assert results(model, "Developer") == ["Changed README.md.", "Created app/AGENTS.md."]
