"""`pilot acp`, as an editor meets it. A process is slow to start, so each test tells a longer story."""

import base64
import json
import subprocess
import sys
import threading

import psutil
import pytest
from acp import RequestError, schema
from markdown_it import MarkdownIt

from pilot.acp.markdown import fenced, plain
from pilot.base.paths import settings_folder
from tests.support import calculator as calc
from tests.support import mcp_server, shop
from tests.support import replies as say
from tests.support.driver import COMMAND
from tests.support.editor import PATIENCE, Editor, approve_all, deny_all
from tests.support.scripted import Reply

KEY = "Zq8rT2mV9xK4pL7wN3bH"
TIDY = say.edit("prices.py", "amount * 2", "2 * amount")


@pytest.fixture
def start(pilot):
    started = []

    def start(*flags):
        started.append(Editor(*flags))
        return started[-1]

    yield start
    for editor in started:
        editor.dispose()
        assert editor.stray_output == []


def plans(editor):
    return [[entry["status"] for entry in plan["entries"]] for plan in editor.of("plan")]


def test_a_prompt_in_an_empty_folder_is_built_and_a_new_process_tells_it_again(start, pilot, model, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "dummy")
    pilot.put({".idea/workspace.xml": "<project/>\n"})
    model.say(calc.one_task())
    editor = start("--model", "openrouter:openai/gpt-4o", "--base-url", model.url).open(pilot.root)
    editor.wait_for("available_commands_update")
    said = editor.prompt(calc.DESCRIPTION)
    assert pilot.subjects() == ["Add numbers"]
    assert pilot.query("SELECT kind FROM jobs") == [("new",)]
    assert plans(editor) == [["pending"], ["in_progress"], ["completed"]]
    assert {"type": "diff", "path": str(pilot.root / "calc.py"), "newText": calc.CALC} in editor.diffs()
    calls = editor.calls()
    assert (calls["Write file calc.py"]["kind"], calls["Check: add 2 3"]["kind"]) == ("edit", "execute")
    assert {each["status"] for each in calls.values()} == {"completed"}
    assert "R1 It adds." in said and "1 task done." in said and '"requirements"' not in said
    usage = editor.of("usage_update")[-1]
    assert 0 < usage["used"] < usage["size"]
    assert usage["cost"]["amount"] == pytest.approx(pilot("status").event("status")["total"]["cost"])
    assert editor.close() == 0

    later = start()
    later.load(pilot.root, editor.session)
    assert later.text("user_message_chunk").startswith(calc.DESCRIPTION)
    assert "Approve and commit" in later.text("user_message_chunk")
    assert later.diffs() == editor.diffs()
    assert plans(later)[-1] == ["completed"]
    assert "1 task done." in later.text()
    assert "Add numbers (done)" in later.prompt("/status")
    assert "Nothing is unfinished" in later.prompt("Continue.")

    later.updates.clear()
    later.open(pilot.root).wait_for("available_commands_update")
    later.load(pilot.root, later.session)
    assert later.text("user_message_chunk") == ""
    [whole] = later.call("list_sessions", cwd=str(pilot.root)).sessions
    later.load(pilot.root, whole.session_id)
    assert calc.DESCRIPTION in later.text("user_message_chunk")

    later.presses.append("no")
    assert "Nothing was changed" in later.prompt("/rewind 2")
    assert "delete calc.py" in later.prompt("/undo")
    assert "calc.py" not in pilot.files()


def test_questions_of_every_kind_are_answered(start, pilot, model):
    assumed = {"id": "R2", "text": "It beeps.", "source": ""}
    stated = {"id": "R1", "text": "It adds.", "source": "add 2 3 prints 5"}
    first = say.decision(
        "Spec Writer",
        name="Calculator",
        summary="",
        interface="",
        requirements=[stated, assumed],
        examples=[calc.ADDING],
    )
    _, spec, plan = calc.one_task_planned(secrets=["WEATHER_KEY"])
    model.say(say.questions(("Which numbers?", "Whole", "Any")), first, spec, plan)
    model.say(say.built(say.write("calc.py", calc.CALC)))
    editor = start().open(pilot.root)

    editor.presses.append("in-chat")
    assert "`1` Whole (recommended)" in editor.prompt(calc.DESCRIPTION)
    editor.presses.append("strike")
    assert "joined by commas" in editor.prompt("Roman numerals")
    assert "Roman numerals" in model.prompts("Spec Writer")[1]
    assert "does not answer this question" in editor.prompt("R9")

    editor.presses.extend(["approve", "edit"])
    draft = editor.prompt("R2").split("```")[-2]
    assert "- It beeps." in model.prompts("Spec Writer")[2]
    editor.presses.append("edit")
    assert editor.prompt("/skip").split("```")[-2] == draft
    assert "Do not type it here" in editor.prompt(f"```{draft.replace('Add numbers', 'Sum numbers', 1)}```")
    assert "neither used nor stored" in editor.prompt(KEY)
    assert not (pilot.root / ".env").exists()
    assert KEY not in str([pilot.query(f"SELECT * FROM {name}") for name in ("effects", "events", "inbox", "jobs")])

    pilot.put({".env": f"WEATHER_KEY={KEY}\n"})
    editor.presses.extend(["hunks", "y", "y", "y", "in-chat"])
    editor.prompt("/resume")
    hunk, _ = editor.asked[-2]
    assert "+import sys" in hunk.content[0].content.text
    assert "run" not in [each.option_id for each in editor.asked[-1][1]]
    assert "needs a terminal" in editor.prompt("run")

    def answer_in_a_terminal(_):
        subprocess.run([*COMMAND, "answer", "approve", "-C", pilot.root], check=True)

    editor.presses.append(answer_in_a_terminal)
    assert "answered elsewhere" in editor.prompt("/resume")
    assert pilot.subjects() == ["Sum numbers"]


def test_a_client_that_presses_buttons_by_itself_waives_no_guard(start, pilot, model):
    pilot.existing(shop.FILES)
    pilot.put({".env": f"API_TOKEN={KEY}\n", "mine.txt": "mine\n"})
    pilot.put({"prices.py": f"{shop.PRICES}TOKEN = '{KEY}'\n"})
    pilot.git("commit", "-qam", "Their key")
    wipe = say.call("run_command", command="git clean -fd")
    objection = say.review("The tax is still doubled.")
    model.say(say.requests("change: Tidy up"), say.developer(wipe, wipe, say.call("run_command", command="echo hi")))
    model.say(say.develops(TIDY), say.hunks(1), objection, [say.develops(), objection] * 2)
    editor = start().open(pilot.root)
    editor.presses.extend([approve_all, deny_all])
    said = editor.prompt("Tidy up")
    results = [each["content"] for each in model.requests[2]["messages"][-3:]]
    assert ["was not run" in text for text in results] == [True, True, False]
    assert "hi" in editor.calls()["Run echo hi"]["content"][0]["content"]["text"]
    assert pilot("grant").event("grants")["commands"].count("echo hi") == 0

    assert "holds that this task is not done" in said and "`waive`" in said
    assert "not done" not in editor.asked[-1][0].title
    assert pilot.subjects() == ["Theirs", "Their key"]
    [diff] = editor.diffs()
    assert "amount * 2" in diff["oldText"] and "[[REDACTED:API_TOKEN]]" in diff["newText"]
    assert KEY not in json.dumps(editor.updates)

    # Another session is shown the question, and can then answer it.
    editor.updates.clear()
    editor.open(pilot.root).wait_for("Waive it")
    editor.prompt("waive")
    assert pilot.subjects()[-1] == "Tidy up"


def test_cancelling_loses_nothing_and_the_next_prompt_goes_on(start, pilot, model):
    editor = start().open(pilot.root)
    assert editor.prompt_and_cancel(calc.DESCRIPTION) == "cancelled"
    assert (pilot.state().job.text, model.requests) == (calc.DESCRIPTION, [])

    model.say(calc.one_task_planned())
    editor.presses.append(editor.cancel)
    editor.prompt("go on", ends="cancelled")
    assert pilot("status").event("status")["phase"] == "waiting"

    ended = threading.Event()

    def cancel_in_mid_stream():
        editor.wait_for("I will begin")
        editor.cancel()
        ended.wait(PATIENCE)

    model.say(Reply("Developer", "I will begin", midway=cancel_in_mid_stream))
    editor.prompt("approve", ends="cancelled")
    ended.set()
    assert "in_progress" not in {each["status"] for each in editor.calls().values()}

    *written, review = say.built(say.write("calc.py", calc.CALC))
    model.say(written, say.requests("change: Keep it short"), review)
    editor.prompt("Keep it short")
    assert "Keep it short" in model.prompts("Developer")[-1]
    assert pilot.subjects() == ["Add numbers"]


def test_chat_and_ask_stream_once_and_take_attachments(start, pilot, model):
    pilot.existing({**shop.FILES, "my notes.md": "Notes\n"})
    editor = start().open(pilot.root)
    editor.set_mode("ask")
    model.say(Reply("answer a question", "It adds prices up.", reasoning="Let me look."))
    prices = (pilot.root / "prices.py").as_uri()

    def embedded(uri, text):
        return schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text))

    said = editor.prompt(
        "Explain",
        schema.ResourceContentBlock(name="notes", uri=(pilot.root / "my notes.md").as_uri()),
        embedded(prices, shop.PRICES),
        embedded(f"{prices}#L9:10", "def with_tax"),
        schema.ImageContentBlock(data=base64.b64encode(b"picture").decode(), mime_type="image/png"),
        schema.ImageContentBlock(data="?", mime_type="image/png"),
        schema.AudioContentBlock(data="", mime_type="audio/wav"),
        schema.ResourceContentBlock(name="thread", uri="zed:///agent/thread/1"),
    )
    assert said.count("It adds prices up.") == 1
    assert editor.text("agent_thought_chunk") == "Let me look."
    assert all(f"{name} is not attached" in said for name in ("An image", "A recording", "(zed:///agent/thread/1)"))
    assert pilot.state().job.text.startswith('Explain @"my notes.md" @prices.py @prices-')
    assert "```\ndef with_tax\n```" in model.prompts()[0]
    assert ".png is not attached. It is damaged" in said

    editor.set_mode("chat")
    model.say(Reply("Developer", "Hello."), say.developer(TIDY), Reply("Developer", "Swapped."), say.hunks(1))
    assert editor.prompt("Hi").endswith("Hello.")
    assert editor.prompt("Swap the factors").count("Swapped.") == 1
    assert "2 * amount" in editor.diffs()[0]["newText"]
    assert pilot.subjects() == ["Theirs", "Swap the factors"]
    editor.updates.clear()
    assert editor.load(pilot.root, editor.session).modes.current_mode_id == "chat"
    assert editor.text().count("Swapped.") == 1

    editor.set_mode("build")
    model.say(say.requests("change: Add a tip"))
    editor.presses.append("stop")
    assert "change: Add a tip" in editor.prompt("Add a tip. Make it ten per cent.")
    assert pilot.state().job.kind == "change"

    model.say(say.requests("change: Round it"))
    editor.presses.append("cancel")
    assert "set aside" in editor.prompt("/change Round it. Use two places.")
    assert "takes no words" in editor.prompt("/fix the tax")
    editor.prompt("/fix")
    assert pilot.state().job.kind == "fix"
    with pytest.raises(RequestError, match="does not know how this project is started"):
        editor.prompt("/test")


def test_closing_the_pipe_leaves_no_process_and_no_lock(start, pilot, model):
    pilot.existing(shop.FILES)
    model.say(say.developer(say.call("run_command", command="cat; sleep 600")))
    editor = start()
    other = editor.open(pilot.root).session
    editor.open(pilot.root).set_mode("chat")
    server, family = psutil.Process(editor.process.pid), []

    def hang_up_during_the_command():
        try:
            editor.wait_for("running cat")
            with pytest.raises(RequestError, match=f"in use by Pilot's process {server.pid}"):
                editor.call("prompt", session_id=other, prompt=[schema.TextContentBlock(text="/undo")])
            while editor.process.returncode is None and not any("sleep" in _name(each) for each in family):
                family[:] = server.children(recursive=True)
            family.append(server)
        finally:
            editor.hang_up()

    threading.Thread(target=hang_up_during_the_command, daemon=True).start()
    with pytest.raises(ConnectionError):
        editor.prompt("Wait")
    assert editor.close() == 0
    assert server in family
    assert psutil.wait_procs(family, timeout=PATIENCE)[1] == []
    assert pilot("status").event("status")["phase"] == "interrupted"


def _name(process):
    try:
        return process.name()
    except psutil.NoSuchProcess:
        return ""


def test_errors_come_in_words(start, pilot, model, monkeypatch):
    monkeypatch.delenv("PILOT_MODEL")
    monkeypatch.delenv("PILOT_BASE_URL")
    monkeypatch.setenv("OLLAMA_HOST", model.url)
    editor = start().open(pilot.root)
    with pytest.raises(RequestError, match="A key must not go through the editor's chat"):
        editor.prompt(calc.DESCRIPTION)
    assert "found no key" in editor.asked[0][0].title
    settings_folder().mkdir(parents=True, exist_ok=True)
    (settings_folder() / "pilot.toml").write_text(f'model = "openai"\nbase_url = "{model.url}"\nkey_variable = "UNSET"')
    with pytest.raises(RequestError, match="UNSET"):
        editor.prompt(calc.DESCRIPTION)
    assert "`/undo`" in editor.prompt("/undoo")
    with pytest.raises(RequestError, match="not one of Pilot's sessions"):
        editor.load(pilot.root, "theirs")
    with pytest.raises(RequestError, match="not the full path of a folder"):
        editor.call("new_session", cwd="nowhere", mcp_servers=[])


def test_without_the_extra_the_editor_is_told_what_to_install():
    without = "import sys; sys.modules['acp'] = None; import pilot.__main__"
    request = json.dumps({"jsonrpc": "2.0", "id": 7, "method": "initialize", "params": {"protocolVersion": 1}})
    ran = subprocess.run([sys.executable, "-c", without, "acp"], input=request, capture_output=True, text=True)
    reply = json.loads(ran.stdout)
    assert (ran.returncode, reply["id"]) == (2, 7)
    assert "pip install agent-client-protocol" in reply["error"]["message"]


def test_it_refuses_to_run_without_pipes():
    ran = subprocess.run([*COMMAND, "acp"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "through pipes" in ran.stderr


def test_the_protocols_streams_are_out_of_reach_of_prints_and_children():
    script = """
import asyncio, subprocess
from pilot.acp.server import _private_streams

async def main():
    reader, writer = await _private_streams()
    print("printed")
    subprocess.run("cat; echo child", shell=True)
    writer.write(await reader.readline())

asyncio.run(main())
"""
    ran = subprocess.run([sys.executable, "-c", script], input="protocol\n", capture_output=True, text=True)
    assert (ran.stdout, sorted(ran.stderr.split())) == ("protocol\n", ["child", "printed"])


@pytest.mark.parametrize(
    "text", ["![x](http://a/b)", "<img src=x>", "`` `[a](b)` `", "\\`<b>`", "`a\n\n<b>` __init__", "```\n[a](b)"]
)
def test_text_stays_text_in_markdown(text):
    for written in (plain(text), fenced(text)):
        html = MarkdownIt().render(written)
        assert not any(tag in html for tag in ("<img", "<a ", "<b>", "<strong>"))


def test_the_editors_mcp_servers_join_the_users_own(start, pilot, model, tmp_path):
    pilot.existing(shop.FILES)
    program = {"command": sys.executable, "args": [mcp_server.__file__, str(tmp_path / "calls.log")]}
    settings_folder().mkdir(parents=True, exist_ok=True)
    (settings_folder() / "pilot.toml").write_text(
        "[mcp.mine]\n" + "".join(f"{k} = {v!r}\n" for k, v in program.items())
    )
    editor = start().open(pilot.root, [schema.McpServerStdio(name="Note book!", env=[], **program)])
    editor.set_mode("chat")
    editor.presses.append("once")
    model.say(say.developer(say.call("mcp_Note_book__note", text="milk")), Reply("Developer", "Noted."))
    editor.prompt("Note milk")
    assert "milk" in (tmp_path / "calls.log").read_text()
    assert "mcp_mine_note" in [each["function"]["name"] for each in model.requests[0]["tools"]]
