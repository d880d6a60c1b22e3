"""Later requests: the user's words rule, and only what is new is written, shown and paid for."""

from tests.cli import growing as team
from tests.cli.growing import greeter, users_greeter
from tests.support import replies as say
from tests.support.scripted import Reply

__all__ = ["greeter", "users_greeter"]


def one_word_task(word, requirement, sentences):
    examples = [team.example_of(word, requirement)]
    return [
        team.specifies((requirement, sentences), examples=examples, task=f"Answer {word}"),
        team.builds(team.word_for(word)),
    ]


def test_a_clear_change_takes_four_calls_that_begin_alike_and_hold_its_words(greeter, model):
    model.say(one_word_task("hey", "R2", "3"))
    ran = greeter("change", "Answer hey in capitals, zebra-like.", "--yes")
    assert [each["agent"] for each in ran.events("call")] == [
        "Spec Writer",
        "Developer",
        "Hunk Reviewer",
        "Task Reviewer",
    ]
    assert greeter.subjects() == ["Greet", "Answer hey"]
    assert all("[3] Answer hey in capitals, zebra-like." in prompt for prompt in model.prompts())
    assert all(request["tools"] == model.requests[0]["tools"] for request in model.requests)
    assert not any("response_format" in request for request in model.requests)
    spec_writer, developer, hunk_reviewer, task_reviewer = (
        each.partition("# Your role")[0] for each in model.prompts()
    )
    # The rules, the words and the files; then the spec, once it has changed; then the hunks.
    before_the_spec = spec_writer.partition("# Specification")[0]
    assert "def greet(name)" in before_the_spec
    assert developer.startswith(before_the_spec)
    assert hunk_reviewer.startswith(developer)
    assert hunk_reviewer == task_reviewer


def test_a_failing_finish_is_mended_in_a_conversation_that_no_reviewer_sees(greeter, model):
    specified, (_, *reviews) = one_word_task("hey", "R2", "3")
    wrong = say.develops(team.word_for("hay"))
    wrong.text = "A private musing."
    model.say(
        specified,
        wrong,
        say.develops(say.edit("greet.py", '"hay":\n        return "HAY"', '"hey":\n        return "HEY"')),
        reviews,
    )
    ran = greeter("change", "Answer hey in capitals.", "--yes")
    first, second = (each["messages"] for each in model.requests if "Developer" in model.role_of(each))
    assert second[: len(first)] == first
    assert "FAILED [C2]" in second[-1]["content"]
    assert (ran.steps.count("develop"), ran.steps.count("diagnose")) == (1, 0)
    for prompt in model.prompts("Reviewer"):
        assert not [text for text in ("A private musing.", "HAY", "FAILED") if text in prompt]


def test_the_architect_and_the_task_reviewer_can_read_files(greeter, model):
    model.say(team.specifies(("R2", "3")), team.calls("Architect", "read_file", path="greet.py"))
    model.say(team.plans(say.task("Answer hey", "R2")), say.develops(team.word_for("hey")), team.no_faults())
    reading_and_writing = say.call("read_file", path="greet.py"), say.write("greet.py", "")
    model.say(Reply("Task Reviewer", calls=reading_and_writing), team.assesses())
    greeter("change", "Answer hey in capitals.", "--yes")
    assert "def greet(name)" in model.requests[2]["messages"][-1]["content"]
    read, written = model.requests[-1]["messages"][-2:]
    assert 'return "HEY"' in read["content"]
    assert "write_file is not for you" in written["content"]


def test_a_request_that_repeats_an_earlier_one_is_the_new_message(greeter, model):
    model.say(one_word_task("hey", "R2", "3"), team.specifies(("R3", "4-5")))
    greeter("change", "Answer hey.", "--yes")
    greeter("change", team.DESCRIPTION, status=3)
    assert "The user's new message is [4-5]" in model.prompts()[-1]


def test_related_requests_are_specified_together_and_stay_single(greeter, model):
    singles = [{"sentences": "3", "kind": "feature"}, {"sentences": "4-5", "kind": "feature"}]
    examples = [team.example_of("hey", "R2"), team.example_of("ho", "R3")]
    model.say(team.specifies(("R2", "3"), ("R3", "4-5"), requests=singles, examples=examples, task="Answer calls"))
    model.say(team.builds(team.word_for("hey"), team.word_for("ho")))
    ran = greeter("change", "Answer hey. Answer ho. That in capitals.", "--yes")
    assert [each["text"] for each in ran.event("requests")["requests"]] == [
        "Answer hey.",
        "Answer ho. That in capitals.",
    ]
    assert [each.status for each in greeter.state().requests] == ["handled", "handled"]
    assert greeter.subjects() == ["Greet", "Answer calls"]


def test_a_bug_that_is_specified_is_built_once(greeter, model):
    specified, built = one_word_task("hey", "R2", "3")
    specified.calls[0][1]["requests"] = [{"sentences": "3", "kind": "bug"}]
    model.say(specified, built)
    assert greeter("change", "It should answer hey in capitals.", "--yes").event("done")["summary"] == "1 task done."


def test_assumptions_are_shown_and_refuse_no_input(pilot, model):
    requirements = ("R1", "2"), {"id": "R2", "text": "A name has only letters."}
    refusing = say.scripted("R2", "$ R2D2 -> exit 2", title="No digits")
    model.say(team.specifies(*requirements, name="Greeter", examples=[refusing]))
    model.say(team.calls("Spec Writer", "write_spec", examples=[]))
    assert pilot.new(description=team.DESCRIPTION, status=3).event("spec")["checks"] == []
    assert "“No digits” expects input to be refused on an assumption alone" in model.prompts()[1]
    said, _, assumed = pilot.text("resume", status=3).out.partition("Assumed, since you did not say")
    assert "It greets whoever is named." in said
    assert "A name has only letters." in assumed


def test_a_reworded_requirement_is_an_amendment(greeter, model):
    model.say(team.specifies(("R1", "2-3")), team.plans(say.task("Greet strangers", "R1")))
    model.say(team.builds(team.word_for("hey")))
    ran = greeter("change", "That includes hey.", "--yes")
    assert "remove whatever was built" not in model.prompts("Architect")[0]
    assert ran.event("spec")["obsolete"] == []
    assert "**R1** It greets whoever is named. That includes hey." in greeter.read("SPEC.md")
    assert [each.id for each in greeter.state().live_checks] == ["C1"]


def test_ten_examples_and_the_interface_change_by_their_difference(pilot, model):
    examples = [say.example("R1", f"Ann{number}", f"Hello, Ann{number}") for number in range(10)]
    model.say(team.first_version(*examples, interface="`greet NAME` prints one line."))
    pilot.new("--yes", description=team.DESCRIPTION)
    ids = [f"C{number}" for number in range(1, 11)]
    signing_in = {"of": ids, "search": "$ ", "replacement": "$ --pin=12 "}
    model.say(team.specifies(("R2", "3"), amendments=[signing_in], interface="`--pin` comes first.", task="Sign in"))
    model.say(team.builds(say.edit("greet.py", "argv[1:]", "argv[2:]")))
    ran = pilot("change", "People must sign in.", "--yes")
    shown = ran.event("spec")
    assert (shown["checks"], shown["obsolete"], shown["spec"]["interface"]) == ([], [], "+ `--pin` comes first.")
    assert "+ $ --pin=12 Ann9" in "\n".join(shown["amended"])
    assert [each["check"] for each in ran.event("review")["results"] if each["status"] == "passed"] == ["tests", *ids]
    assert pilot.read("SPEC.md").count("--pin=12") == 10
    assert "`greet NAME` prints one line.\n`--pin` comes first." in pilot.read("SPEC.md")


def test_an_example_that_passes_before_its_task_is_reported(greeter, model):
    idle, upgrading = say.example("R2", "Bob", "Hello, Bob"), say.scripted("R2", "$ Bob\nupgrade\n$ Bob")
    model.say(team.specifies(("R2", "3"), examples=[idle, team.example_of("hey", "R2"), upgrading], task="Answer hey"))
    model.say(team.builds(team.word_for("hey")))
    notes = greeter("change", "Answer hey in capitals.", "--yes").event("review")["notes"]
    assert notes == ["C2 “Bob” passed before this task, so it proves nothing about it."]


def test_it_is_reported_in_the_first_change_to_the_users_project_too(users_greeter, model):
    model.say(team.specifies(("R1", "1"), examples=[say.example("R1", "Bob", "Hello, Bob")]))
    model.say(team.plans(say.task("Answer hey", "R1", "C1"), stack=team.STACK), team.builds(team.word_for("hey")))
    assert "proves nothing" in users_greeter("change", "Answer hey.", "--yes").event("review")["notes"][0]


def test_of_a_long_description_each_task_gets_its_part_and_the_latest_examples(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_WINDOW", "200000")
    numbers = range(1, 10)
    description = "\n".join(f"Part-{n} says " + "much, " * 2000 + "and no more." for n in numbers)
    examples = [say.example(f"R{n}", str(n), f"Line {n}") for n in numbers]
    model.say(team.specifies(*((f"R{n}", str(n)) for n in numbers), name="Lines", examples=examples))
    tasks = [say.task(f"Line {n}", f"R{n}", f"C{n}") for n in numbers]
    model.say(team.plans(*tasks, stack={"language": "Text", "run": "cat"}))
    model.say([team.builds(say.write(str(n), f"Line {n}\n")) for n in numbers])
    ran = pilot.new("--yes", description=description)
    assert len(description) > 100_000
    for role in ("Developer", "Hunk Reviewer", "Task Reviewer"):
        for own, prompt in zip(numbers, model.prompts(role), strict=True):
            assert [n for n in numbers if f"Part-{n} " in prompt] == [own]
            assert len(prompt) < 25_000
    assert [len(review["results"]) for review in ran.events("review")] == [1, 2, 3, 4, 5, 6, 7, 7, 9]


def test_a_project_that_fits_the_window_is_shown_whole(users_greeter, model, monkeypatch):
    pages = {"base.html": "<main>", "style.css": "main {}", "conftest.py": "# Shared"}
    files = {path: f"{line} in {path}\n" * 700 for path, line in pages.items()}
    users_greeter.put(files)
    model.say(team.small_change(), team.builds(team.word_for("hey")))
    monkeypatch.setenv("PILOT_WINDOW", "200000")
    users_greeter("change", "Answer hey.", "--yes")
    assert sum(map(len, files.values())) > 12_000 * 3
    assert all(text in model.prompts("Developer")[0] for text in files.values())


def test_an_outline_shows_the_fields_of_a_class(users_greeter, model):
    users_greeter.put({"boats.py": "@dataclass\nclass Boat:\n    tonnage: int = 0\n"})
    model.say(say.debugger(say.call("outline", path="boats.py")), team.is_blocked("Debugger"))
    users_greeter("fix", "--check", "false", "--yes", status=1)
    assert "tonnage: int = 0  [line 3]" in model.prompts("Debugger")[-1]
