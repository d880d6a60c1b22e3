import subprocess

import pytest

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.asking import answer
from tests.support.driver import COMMAND, Pilot

DISCOUNT = say.write("discount.py", "def discount(amount):\n    return amount - 1\n")
FEATURE = "Remember the user's last filter"


def a_change(text="Add a discount"):
    return [say.requests(f"change: {text}"), say.built(DISCOUNT)]


def test_in_chat_the_line_is_shown_added_without_a_model_and_followed_from_then_on(pilot, model):
    pilot.existing({"prices.py": shop.PRICES})
    model.say(answer("Hello."))
    pilot("chat", "Hello", status=3)
    question = pilot.answer("remember to use tabs").question
    assert (question["detail"], question["recommended"]) == ("Use tabs", "yes")
    assert "AGENTS.md" in question["text"]
    assert "AGENTS.md" not in pilot.files()
    assert pilot.answer("yes").question["text"] == "you>"
    assert pilot.read("AGENTS.md") == "- Use tabs\n"
    model.say(say.developer(DISCOUNT), answer("Done."), say.hunks(1))
    pilot.answer("Add a discount", "commit")
    assert "## AGENTS.md\n- Use tabs" in model.prompts("Developer")[1]
    assert pilot.git("status", "--porcelain") == "?? AGENTS.md\n"
    assert "Written by hand" in pilot.text("why", "AGENTS.md:1").out
    pilot("undo", "--yes")
    assert "discount.py" not in pilot.files()
    assert pilot.read("AGENTS.md") == "- Use tabs\n"


@pytest.mark.parametrize(
    ("name", "encoding", "before", "after"),
    [
        ("AGENTS.md", "utf-16", "# Règles\r\n* Tabs\r\n", "# Règles\r\n* Tabs\r\n* café is spelled so\r\n"),
        ("CLAUDE.md", "utf-8-sig", "Use tabs.", "Use tabs.\n\n- café is spelled so\n"),
        ("CLAUDE.md", "cp1252", "Répondez en français, très vite.\n\n", "Répondez en français, très vite.\n\n- café"),
        (".claude/CLAUDE.md", "utf-8", "- café is spelled so\n", "- café is spelled so\n"),
    ],
)
def test_the_line_is_saved_as_the_file_is(pilot, name, encoding, before, after):
    pilot.existing({name: ""})
    (pilot.root / name).write_bytes(before.encode(encoding))
    pilot("chat", "Remember: café is spelled so", "--yes")
    assert list(pilot.files()) == [name]
    assert pilot.files()[name].startswith(after.encode(encoding))
    assert pilot.files()[name].decode(encoding).count("café is spelled so") == 1


def test_the_line_goes_through_a_link_and_into_an_ignored_file(pilot):
    pilot.existing({"CLAUDE.md": "- Use tabs\n", ".gitignore": "CLAUDE.md\n"})
    (pilot.root / "AGENTS.md").symlink_to("CLAUDE.md")
    pilot("chat", "remember: no globals", "--yes")
    assert (pilot.root / "AGENTS.md").is_symlink()
    assert pilot.read("CLAUDE.md") == "- Use tabs\n- no globals\n"


def test_in_a_subfolder_the_file_is_named_as_the_repositorys_and_nothing_outside_is_written(pilot, model):
    pilot.existing({"CLAUDE.md": "- Use tabs\n", "api/a.txt": "", "web/a.txt": ""})
    (pilot.root / "web/AGENTS.md").symlink_to("../CLAUDE.md")
    Pilot(pilot.root / "api", model)("chat", "remember: no globals", "--yes")
    assert pilot.read("api/CLAUDE.md") == "- no globals\n"
    assert "left as it is" in Pilot(pilot.root / "web", model)("chat", "remember: no globals", "--yes").notes
    assert pilot.read("CLAUDE.md") == "- Use tabs\n"


def test_a_line_can_be_reworded_or_dropped_and_never_holds_a_secret(pilot):
    pilot.existing({".env": "TOKEN=s3cr3t-Value-91827364\n", ".gitignore": ".env\n"})
    pilot("chat", "remember tabs", status=3)
    assert "holds a secret" in pilot.answer("no", "remember: s3cr3t-Value-91827364 is the token", "yes").notes
    assert "AGENTS.md" not in pilot.files()
    pilot.answer("remember tabs", "edit", "Indent with\ntabs", "yes")
    assert pilot.read("AGENTS.md") == "- Indent with tabs\n"


def test_change_adds_a_rule_with_no_model_call(pilot):
    pilot.existing(shop.FILES)
    pilot("init")
    pilot("change", "remember that we never print", status=3)
    pilot.answer("yes", status=0)
    assert pilot.read("AGENTS.md") == "- We never print\n"


@pytest.mark.parametrize("words", [FEATURE, "Remember to show the total"])
def test_yes_never_takes_what_may_be_a_feature_for_a_rule(pilot, model, words):
    pilot.existing(shop.FILES)
    pilot("init")
    model.say(a_change(words))
    assert "taken as a request" in pilot("change", words, "--yes").notes
    assert words in model.prompts("Developer")[0]
    assert "AGENTS.md" not in pilot.files()


def test_what_follows_a_rule_is_still_a_request(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    model.say(a_change())
    pilot("change", "Remember: no globals\n\nAdd a discount.\n\nRemember: it is 1 off.", "--yes")
    assert pilot.read("AGENTS.md") == "- no globals\n"
    assert "it is 1 off" in model.prompts("between a user")[0]


def test_the_question_offers_the_feature_and_is_not_asked_again_after_a_correction(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    assert pilot("change", FEATURE, status=3).question["recommended"] == "request"
    model.say(say.requests(f"change: {FEATURE}"), say.requests("change: Keep the filter and the order"))
    assert "AGENTS.md" not in pilot.answer("request", "And the order").question["text"]


def test_at_a_review_the_rule_stays_out_of_the_task_and_outlasts_it(pilot, model):
    pilot.existing(shop.FILES | {"AGENTS.md": "- Use tabs\n"})
    pilot("init")
    model.say(a_change())
    pilot("change", "Add a discount", status=3)
    assert "Commit" in pilot.answer("approve", "remember: no globals", "yes").question["text"]
    pilot.answer("remember: short names")
    model.say(say.requests("change: Short names"), say.built(say.edit("discount.py", "amount - 1", "amount - 2")))
    pilot.answer("both", "approve")
    assert "- no globals\n- short names" in model.prompts("Task Reviewer")[-1]
    pilot.answer("skip", status=1)
    assert "discount.py" not in pilot.files()
    assert pilot.read("AGENTS.md") == "- Use tabs\n- no globals\n- short names\n"


def test_say_gives_a_rule_to_the_developer_at_work(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    looks = say.developer(say.call("list_files", folder=""))
    says = [*COMMAND, "say", "Remember: no globals", "-C", pilot.root]
    model.say(say.requests("change: Add a discount"), looks.during(lambda: subprocess.run(says, check=True)))
    model.say(say.built(DISCOUNT))
    pilot("change", "Add a discount", "--yes")
    for role in ("Developer", "Task Reviewer"):
        assert "## AGENTS.md\n- no globals" in model.prompts(role)[-1]
    assert pilot.git("status", "--porcelain") == "?? AGENTS.md\n"


def test_at_the_review_of_a_spec_or_a_plan_a_rule_rewrites_neither(pilot, model):
    model.say(calc.one_task())
    pilot.new(status=3)
    pilot.answer("remember: no globals", "yes", "approve", "remember: short names", "yes", "approve")
    assert "- no globals\n- short names" in model.prompts("Developer")[0]
