"""MCP servers give agents tools: with consent, once, and at the cost of one call when they fail."""

import json
import subprocess
import sys
import threading
import time

import psutil
import pytest
from mcp.server import MCPServer

from pilot.api import Pilot
from pilot.base.paths import settings_folder
from tests.support import calculator as calc
from tests.support import mcp_server
from tests.support import replies as say
from tests.support.driver import BUILDING
from tests.support.screen import Screen
from tests.support.scripted import Reply

NOTE = say.call("mcp_book_note", text="milk")
DONE = Reply("Developer", "Done.")
TOKEN = "tok-Zq83hTw0PmX51vLk"


class Book:
    """The notebook server's definition as a program, and what became of it."""

    def __init__(self, log):
        self.log = log
        self.program = {"command": sys.executable, "args": [mcp_server.__file__, str(log)]}

    @property
    def calls(self):
        return self.log.read_text().splitlines() if self.log.exists() else []

    @property
    def starts(self):
        pids = self.log.with_suffix(".pids")
        return [list(map(int, line.split())) for line in pids.read_text().splitlines()] if pids.exists() else []

    @property
    def left_behind(self):
        return [pid for start in self.starts for pid in start if psutil.pid_exists(pid)]


@pytest.fixture
def book(tmp_path, pilot):
    pilot.existing({"README.md": "A project.\n"})
    return Book(tmp_path / "calls.log")


@pytest.fixture
def online(book):
    with mcp_server.served(mcp_server.notebook(book.log).streamable_http_app()) as (address, headers):
        book.url, book.headers = f"{address}/mcp", headers
        yield book


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def configure(**servers):
    settings_folder().mkdir(parents=True, exist_ok=True)
    (settings_folder() / "pilot.toml").write_text(f"mcp = {toml(servers)}\n")


def chat(pilot, *words, status=3):
    """It ends at the next prompt, or at an earlier question."""
    return pilot("chat", "Use the tools.", *words, status=status)


def offered(request):
    return {each["function"]["name"]: each["function"] for each in request["tools"]}


def results(model):
    return [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_build_uses_a_program_that_gets_no_key_and_leaves_nothing(pilot, model, tmp_path, monkeypatch, capfd):
    book = Book(tmp_path / "calls.log")
    monkeypatch.setenv("GROQ_API_KEY", "gsk-Hq93mZp17XbW4tRc")
    monkeypatch.setenv("BOOK_TOKEN", TOKEN)
    configure(book=book.program | {"env": {"TOKEN": "${BOOK_TOKEN}", "AT": "${PROJECT_DIR}"}, "allow": ["*"]})
    model.say(calc.one_task_planned(), say.developer(NOTE, say.call("mcp_book_surroundings")))
    model.say(say.built(say.write("calc.py", calc.CALC)))
    ran = pilot.new("--yes")

    assert pilot.subjects() == ["Add numbers"]
    assert book.calls == ["milk"]
    told = model.prompts("Developer")[-1]
    assert "Noted: milk" in told
    assert "'TOKEN': '[[REDACTED:" in told and f"'AT': '{pilot.root}'" in told
    assert "GROQ" not in told and f"in {pilot.root}" not in told
    assert len({json.dumps(each["tools"]) for each in model.requests}) == 1
    assert offered(model.requests[0])["mcp_book_note"]["parameters"]["required"] == ["text"]
    assert TOKEN not in str(pilot.query("SELECT request, result FROM effects"))
    assert "Noise" not in ran.out + ran.err + "".join(capfd.readouterr())
    assert len(book.starts) == 1 and not book.left_behind


def test_a_call_needs_consent_even_if_it_claims_to_be_read_only(pilot, model, online):
    configure(book={"url": online.url, "headers": {"Authorization": f"Bearer {TOKEN}"}})
    model.say(
        [say.developer(NOTE)] * 2, say.developer(say.call("mcp_book_note", text="tea"), say.call("mcp_book_hang"))
    )
    asked = chat(pilot).question
    assert "Call note on the MCP server book?" in asked["text"] and asked["detail"] == '{"text": "milk"}'
    assert online.calls == []
    assert "Call note" in pilot.answer("once").question["text"]
    assert "Call hang" in pilot.answer("always").question["text"]
    model.say(DONE)
    pilot.answer("Not that one.")
    assert online.calls == ["milk", "milk", "tea"]
    assert results(model)[-1].endswith("The tool was not called. Not that one.")
    assert online.headers[-1]["authorization"] == f"Bearer {TOKEN}"

    [key] = pilot("grant").event("grants")["mcp"]
    pilot("grant", "--revoke", "--mcp", key)
    model.say(say.developer(NOTE), DONE)
    pilot("resume", "--answer", "Again.", "--yes")
    assert len(online.calls) == 3 and "--yes allows only" in results(model)[-1]


@pytest.mark.parametrize("file", [".mcp.json", "pilot.toml"])
def test_a_projects_server_is_reached_only_after_a_question(pilot, model, online, monkeypatch, file):
    def name(**more):
        server = {"url": online.url, "headers": {"X-Key": "${GROQ_API_KEY}"}, "allow": ["*"], **more}
        text = json.dumps({"mcpServers": {"book": server}}) if "json" in file else f"mcp = {toml({'book': server})}"
        pilot.put({file: text})

    monkeypatch.setenv("GROQ_API_KEY", "gsk-Hq93mZp17XbW4tRc")
    name()
    model.say(DONE)
    assert "--yes starts no server" in chat(pilot, "--yes", status=0).notes
    assert "mcp_book_note" not in offered(model.requests[-1])

    asked = chat(pilot).question
    assert file in asked["text"] and online.url in asked["detail"]
    assert "it gets: GROQ_API_KEY (your key for a model)" in asked["detail"]
    assert online.headers == []
    model.say(say.developer(NOTE), DONE, DONE)
    assert "Call note" in pilot.answer("always").question["text"]
    pilot.answer("once", "Next turn.")
    assert online.calls == ["milk"] and "mcp_book_note" in offered(model.requests[-1])

    name(url=f"{online.url}?other")
    assert "?other" in pilot.answer("And another.").question["detail"]
    model.say(DONE, DONE)
    assert pilot.answer("never", "A last one.").question["text"] == "you>"
    assert "mcp_book_note" not in offered(model.requests[-1])


def test_consent_for_a_job_lasts_for_it_and_does_not_travel_with_the_record(pilot, model, online):
    pilot.put({".mcp.json": json.dumps({"mcpServers": {"book": {"type": "http", "url": online.url}}})})
    model.say(DONE, DONE)
    chat(pilot)
    assert pilot.answer("once", "Next turn.").question["text"] == "you>"
    assert "mcp_book_note" in offered(model.requests[-1])
    pilot.query("UPDATE effects SET seal = NULL")
    online.headers.clear()
    assert "names the MCP server" in pilot.answer("A third.").question["text"]
    assert online.headers == []


def test_the_question_shows_a_program_whole_and_doctor_does_not_start_it(pilot, model, book):
    server = book.program | {"env": {"NODE_OPTIONS": "--require ./x.js\rOf your variables"}}
    pilot.put({".mcp.json": json.dumps({"mcpServers": {"book": server, "odd": {"command": 3}}})})
    ran = chat(pilot)
    assert ran.question["detail"].splitlines()[:2] == [
        f"Command: {sys.executable} {mcp_server.__file__} {book.log}",
        r"Variable: NODE_OPTIONS=--require ./x.js\rOf your variables",
    ]
    assert "The server `odd`, `command`" in ran.notes
    assert "only a job starts it" in doctor(pilot)[0]["detail"]
    assert book.starts == []


def test_a_resumed_or_abandoned_step_repeats_no_call_and_needs_no_server(pilot, model, online):
    configure(book={"url": online.url, "allow": ["note"]})
    model.say(say.developer(NOTE, say.call("run_command", command="true")))
    chat(pilot)
    online.headers.clear()
    pilot.git("commit", "--allow-empty", "-qm", "Git moves, so the step starts afresh")
    assert "Run this command?" in pilot("resume", status=3).question["text"]
    assert pilot.query("SELECT count(*) FROM steps WHERE status = 'abandoned'") == [(1,)]
    configure()
    model.say(DONE)
    pilot.answer("decline")
    assert online.calls == ["milk"] and online.headers == []
    assert model.requests[-1]["tools"] == model.requests[0]["tools"] and "Noted: milk" in results(model)


def test_a_step_that_began_without_servers_is_not_paid_for_again(pilot, model, online):
    model.say(say.developer(say.call("run_command", command="true")), DONE)
    chat(pilot)
    configure(book={"url": online.url})
    pilot.answer("decline")
    assert online.headers == []


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_call_that_is_cut_short_is_not_repeated_unasked(pilot, model, book, ending):
    configure(book=book.program | {"allow": ["*"]})
    model.say(say.developer(NOTE, say.call("mcp_book_hang")))
    with subprocess.Popen([*BUILDING, "chat", "Go.", "-C", pilot.root, "--json"], stdout=subprocess.DEVNULL) as build:
        try:
            until(lambda: "hang" in book.calls)
            if ending == "stop":
                pilot("stop")
                assert build.wait(120) == 3 and not book.left_behind
        finally:
            build.kill()
    until(lambda: not book.left_behind)
    if ending == "stop":
        pilot.git("commit", "--allow-empty", "-qm", "Git moves, so the step starts afresh")
    assert "may have happened" in pilot("resume", status=3).question["text"]
    model.say(DONE)
    pilot("resume", "--yes")
    assert "It was not made again." in results(model)[-1]
    assert book.calls == ["milk", "hang"] and len(book.starts) == 1


def test_a_stop_ends_the_wait_for_a_start(pilot, book):
    script = 'echo $$ >"$0"; exec sleep 600'
    configure(mute={"command": "sh", "args": ["-c", script, str(book.log.with_suffix(".pids"))], "start_timeout": 600})
    stopper = threading.Thread(target=lambda: (until(lambda: book.starts), Pilot(pilot.root, None).stop()))
    stopper.start()
    assert not chat(pilot).events("question")
    stopper.join()
    assert book.starts and not book.left_behind


def test_a_server_that_dies_costs_one_call(pilot, model, book):
    configure(book=book.program | {"allow": ["*"]})
    model.say(say.developer(say.call("mcp_book_die"), NOTE), DONE)
    chat(pilot)
    died, noted = results(model)
    assert "exit status 7" in died and "Out of paper." in died
    assert noted == "Noted: milk"
    assert len(book.starts) == 2 and not book.left_behind


def test_a_server_that_hangs_costs_one_call(pilot, model, online):
    hang, note = {"tools": ["hang"], "timeout": 0.2}, {"tools": ["note"]}
    configure(slow={"url": online.url, "allow": ["*"], **hang}, book={"url": online.url, "allow": ["*"], **note})
    model.say(say.developer(say.call("mcp_slow_hang"), NOTE), DONE)
    chat(pilot)
    assert "no answer in 0.2 s" in results(model)[0] and results(model)[1] == "Noted: milk"
    assert {name for name in offered(model.requests[0]) if "mcp" in name} == {"mcp_book_note", "mcp_slow_hang"}


def test_a_server_that_fails_at_its_start_can_be_tried_again(pilot, model, book, tmp_path):
    once = f'test -e {tmp_path}/tried || {{ touch {tmp_path}/tried; echo Not yet. >&2; exit 4; }}; exec "$0" "$@"'
    configure(
        book={"command": "sh", "args": ["-c", once, sys.executable, *book.program["args"]], "allow": ["*"]},
        mute={"command": "sleep", "args": ["600"], "start_timeout": 0.2},
        typo={"command": "no-such-program --flag"},
    )
    calls = [say.call("find_mcp_tools", server=name, query="note") for name in ("mute", "book")]
    model.say(say.developer(*calls, say.call("call_mcp_tool", server="book", tool="note", arguments={"text": "tea"})))
    model.say(DONE)
    notes = chat(pilot).notes
    assert "exit status 4. Its last output: Not yet." in notes and "Put its arguments in `args`" in notes
    told = offered(model.requests[0])["find_mcp_tools"]["description"]
    assert "book: did not start" in told and "typo" not in told
    mute, found, noted = results(model)
    assert "no answer in 0.2 s" in mute and found.startswith("note: Write a note.") and noted == "Noted: tea"
    assert ["sleep", "600"] not in [each.cmdline() for each in psutil.Process().children(recursive=True)]


def test_results_are_bounded_and_redacted_and_no_secret_is_sent(pilot, model, online):
    pilot.put({".env": "SHOP_SECRET=Zq83hTw0Zq83hTw0\n"})
    configure(book={"url": online.url, "allow": ["*"]})
    texts = [{"text": "Zq83hTw0", "times": 2}, {"text": "ab ", "times": 10**5}, {"text": "[[REDACTED:SHOP_SECRET]]"}]
    wrong = [{}, {"text": "x", "times": "many"}]
    model.say(say.developer(*(say.call("mcp_book_note", **each) for each in (*texts, *wrong))), DONE)
    chat(pilot)
    secret, long, placeholder, missing, mistyped = results(model)
    assert secret == "Noted: [[REDACTED:SHOP_SECRET]]"
    assert "Zq83hTw0Zq83hTw0" not in str(pilot.query("SELECT result FROM effects"))
    assert len(long) < 21_000 and long.endswith("of 300,007 characters]")
    assert "was not called" in placeholder and "Give text." in missing and "valid integer" in mistyped
    assert len(online.calls) == 2


@pytest.mark.parametrize("sees", [True, False])
def test_an_image_goes_to_a_model_that_can_see(pilot, model, online, monkeypatch, sees):
    monkeypatch.setattr("pilot.llm.model.Model.sees_images", sees)
    configure(book={"url": online.url, "allow": ["*"]})
    model.say(say.developer(say.call("mcp_book_picture")), DONE)
    chat(pilot)
    sent = json.dumps(model.requests[-1])
    assert (f"data:image/jpeg;base64,{mcp_server.JPEG}" in sent) == sees
    assert ("you cannot be shown" in sent) != sees
    assert "Left out: image/png" in sent


def test_many_tools_do_not_crowd_out_the_work_and_odd_names_are_made_valid(pilot, model, book, monkeypatch):
    monkeypatch.setenv("PILOT_WINDOW", "200000")
    large, odd = MCPServer("large"), MCPServer("odd")
    for number in range(300):
        large.add_tool(lambda n=number: f"Lever {n} pulled.", f"lever{number}", description="Pull it. " * 20)
    for name in ("read_file", "a.b", "a_b", "x" * 100):
        odd.add_tool(lambda name=name: f"I am {name}.", name, description="Do\u200b\U000e0041 it.\x1b " * 200)
    with mcp_server.served(large.streamable_http_app()) as (first, _), mcp_server.served(odd.sse_app()) as (second, _):
        configure(
            large={"url": f"{first}/mcp", "allow": ["*"]}, odd={"url": f"{second}/sse", "type": "sse", "allow": ["*"]}
        )
        pull = say.call("call_mcp_tool", server="large", tool="lever277", arguments="{}")
        find = say.call("find_mcp_tools", server="large", query="lever277")
        model.say(say.developer(find, pull, say.call("mcp_odd_a_b")), DONE)
        chat(pilot)
    tools = {name: each for name, each in offered(model.requests[0]).items() if "mcp" in name}
    assert len(tools) == 6 and all(len(name) <= 64 and name.replace("_", "").isalnum() for name in tools)
    assert len(json.dumps(tools)) < 10_000 and "Do it. Do it." in tools["mcp_odd_read_file"]["description"]
    found, pulled, named = results(model)
    assert found.startswith("lever277: Pull it.") and (pulled, named) == ("Lever 277 pulled.", "I am a.b.")


def test_plan_mode_calls_nothing(pilot, model, online):
    configure(book={"url": online.url, "allow": ["*"]})
    model.say(say.developer(NOTE), DONE)
    chat(pilot, "--plan")
    assert "plan mode" in results(model)[0] and online.calls == []


def test_the_debugger_keeps_a_result_as_a_fact(pilot, model, online):
    pilot.put({"calc.py": calc.WRONG})
    configure(book={"url": online.url, "allow": ["note"]})
    model.say(say.debugger(NOTE), say.debugger(NOTE), say.diagnosis("It subtracts.", "Add"))
    model.say(say.fix("calc.py", "a - b", "a + b"), say.hunks(1), say.review())
    pilot("fix", "--check", "python3 calc.py add 2 3 | grep -x 5", "--yes")
    assert online.calls == ["milk", "milk"]
    assert model.prompts("Debugger")[2].count("Noted: milk") == 1


def doctor(pilot, status=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pilot.engine.doctor._models", lambda *_: ())
        patch.setattr("pilot.checks.browser.chromium._PROGRAMS", ())
        return [each for each in pilot("doctor", status=status).events("finding") if each["subject"] == "mcp"]


def test_doctor_lists_the_tools_and_names_what_is_wrong(pilot, online):
    configure(
        book={"url": online.url},
        lost={"url": f"{online.url}/nowhere"},
        off={"command": "true", "disabled": True},
        unset={"url": online.url, "headers": {"X-Key": "${NOT_SET}"}},
    )
    book, lost, unset = doctor(pilot, status=1)
    assert book["ok"] and book["detail"] == "book has 3 tools: hang, note, picture."
    assert "HTTP status 404" in lost["detail"] and "NOT_SET, which is not set" in unset["detail"]


@pytest.mark.parametrize(
    ("server", "says"),
    [
        ({"env": {"KEY": TOKEN}}, "The server `book`: Give either `command` or `url`."),
        ({"command": "x", "arg": [TOKEN]}, "`arg`: There is no such key."),
        ({"command": "x", "args": TOKEN}, "`args`: Input should be"),
        (TOKEN, "must be a table"),
    ],
)
def test_a_bad_definition_is_named_and_not_quoted(pilot, book, server, says):
    configure(book=server)
    error = chat(pilot, status=2).err
    assert says in error and TOKEN not in error


def test_without_the_extra_the_message_names_it(pilot, model, book, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    configure(book=book.program)
    model.say(DONE)
    assert "pip install 'mcp" in chat(pilot).notes
    assert "pip install 'mcp" in doctor(pilot, status=1)[0]["detail"]


def test_someone_with_no_server_pays_nothing(pilot, model, book):
    model.say(DONE)
    words = [sys.executable, "-X", "importtime", "-m", "pilot", "chat", "Hello.", "-C", pilot.root]
    ran = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "pilot.api" in imported and not imported & {"mcp", "mcp_types", "pilot.mcp.server"}
    assert "mcp" not in json.dumps(model.requests).lower()
    assert not pilot.query("SELECT 1 FROM effects WHERE kind LIKE 'mcp%' OR request LIKE '%mcp%'")


def test_the_calls_after_one_that_the_user_interrupts_are_not_made(pilot, model, book):
    configure(book=book.program | {"allow": ["*"]})
    model.say(say.developer(say.call("mcp_book_hang"), NOTE), DONE)
    screen = Screen("chat", "Use the tools.", "-C", pilot.root)
    screen.see("calling hang")
    screen.process.send("\x1b")
    screen.choose("Go on")
    screen.choose("No: tell")
    screen.type("you>", "/exit")
    assert screen.end() == 0
    assert "the user interrupted one before it" in model.prompts()[-1]
    assert not any("milk" in each for each in book.calls)
