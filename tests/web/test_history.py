"""What the pages say of jobs, branches, and a build that runs, waits or has gone."""

import html
import re
import shlex
import threading

import pytest

from pilot.llm.messages import Message, Reply, Request, ToolCall, Usage
from pilot.project.project import writing
from pilot.web import graph
from tests.cli import growing as team
from tests.cli.test_attachments import png
from tests.cli.test_inbox import running, until
from tests.cli.test_mcp import DONE, NOTE, configure
from tests.support import calculator as calc
from tests.support import mcp_server
from tests.support import replies as say
from tests.support.asking import answer
from tests.web.pages import add_branches, add_steps, link, part, rows, sign, words


def command_in(page):
    program, *arguments = shlex.split(words(re.search("<code>(.*?)</code>", part(page, "way-on"))[1]))
    assert program == "pilot"
    return arguments


def newest(pilot, name):
    return pilot.query("SELECT max(id) FROM steps WHERE name = ?", name)[0][0]


def test_tasks_of_different_jobs_and_branches_stay_apart_with_the_figures_of_status(client, pilot, model):
    def costs():
        table = part(client.get("costs").text, "Cost by task")
        cells = re.findall(r'<th scope="row">(.*?)</th>\s*<td>(.*?)</td><td>(.*?)</td>', table, re.DOTALL)
        return {words(label): (int(calls), int(tokens.replace(",", ""))) for label, calls, tokens in cells}

    def in_status(job=""):
        tasks = pilot("status").event("status")["tasks"]
        spent = {f"{each['id']}. {each['title']} {job}".strip(): each["spent"] for each in tasks}
        return {label: (each["calls"], each["input_tokens"]) for label, each in spent.items()}

    model.say(say.developer(say.call("read_file", path="calc.py")), say.built(calc.MULTIPLY))
    pilot("resume", "--yes")
    assert in_status().items() <= costs().items()
    assert (costs()["3. Multiply numbers"][0], costs()["3. Multiply numbers on main"][0]) == (4, 3)
    built = in_status(f"new: {calc.DESCRIPTION}")

    request = {"sentences": "2", "kind": "change", "replans": False}
    model.say(team.calls("Spec Writer", "sort_requests", requests=[request]))
    model.say(team.builds(say.write("NOTES.md", "It does sums.\n")))
    pilot("change", "Explain it.", "--yes")
    assert list(in_status()) == ["1. Explain it."]
    assert (built | in_status("change: Explain it.")).items() <= costs().items()
    total = pilot("status").event("status")["total"]
    assert [*map(sum, zip(*costs().values(), strict=True))] == [total["calls"], total["input_tokens"]]


def test_outcomes_belong_to_their_branch(client, pilot, model, first):
    def outcomes(step):
        shown = pilot("show", step).event("step_details")["alternatives"]
        on_page = re.findall(r'class="tag.*?">(.*?)<', part(client.get(f"steps/{step}").text, "alternatives"))
        assert on_page == [each["outcome"] for each in shown]
        return on_page

    pilot("rewind", "fix", "--yes")
    pilot("resume", status=3)
    model.say(say.fix("calc.py", "a - b", "a - -b"), say.hunks(1), say.review())
    [(enough_for_one_task,)] = pilot.query("SELECT count(*) + 3 FROM calls")
    pilot("resume", "--answer", "Multiply", "--yes", "--max-calls", enough_for_one_task, status=1)
    again = newest(pilot, "try_fix")
    assert outcomes(first("diagnose")) == outcomes(again) == ["cured", "untried", "untried"]
    assert outcomes(first("try_fix"))[0] == "same"

    pilot("switch", "main", "--yes")
    assert outcomes(first("diagnose")) == ["same", "cured", "untried"]
    assert outcomes(again) == ["cured", "untried", "untried"]
    assert f"In step {again} , on the branch main-3: cured." in words(client.get(f"steps/{first('diagnose')}").text)
    assert "dead end" in rows(client.get("").text)[first("try_fix")]

    pilot("rewind", first("try_fix") + 1, "--yes")
    model.say(say.fix("calc.py", "a - b", "a + b"))
    pilot("resume", "--yes", "--max-calls", enough_for_one_task + 1, status=1)
    assert re.search("Multiply.*same", model.prompts("Debugger")[-1])


def test_a_build_is_followed_as_it_runs_is_asked_about_and_is_killed(client, pilot, model):
    thinking, released = threading.Event(), threading.Event()
    model.say(say.develops(calc.MULTIPLY).during(lambda: (thinking.set(), released.wait(120))))
    model.say(answer("It multiplies next.", "answer a question"))
    with running("resume", "-C", pilot.root):
        assert thinking.wait(120)
        aside = pilot("ask", "What comes next?").event("step")["step"]
        page, pulse, step = client.get("").text, client.get("pulse").text, newest(pilot, "develop")
    released.set()
    assert sign(page) == "Live" and "under way" in rows(page)[step]
    assert "asked on the side" in rows(page)[aside]

    assert client.get("pulse").text != pulse
    page = client.get("").text
    assert sign(page) == "Interrupted" and "interrupted" in rows(page)[step] and "under way" not in page
    assert command_in(client.get(f"steps/{step}").text) == ["resume", "-C", str(pilot.root)]

    page = client.get(f"steps/{aside}").text
    assert "It multiplies next." in page and "pilot rewind" not in page and "on the branch" not in page
    assert link(client.get(client.base_url.join(link(page, "prev"))).text, "next").endswith(f"/{step}")
    assert re.search(rf"^ *{aside} ├─", pilot.text("log", "--all").out, re.MULTILINE)


def test_the_command_that_is_shown_for_a_question_answers_it(client, pilot, model):
    model.say(say.develops(calc.MULTIPLY))
    with running("resume", "-C", pilot.root, "--wait") as build:
        asked = until(build, "question")
        model.say(say.hunks(1), say.review())
        page = client.get(f"steps/{newest(pilot, 'develop')}").text
        assert sign(page) == "Waiting for you"
        pilot.bare(*command_in(page))
        assert until(build, "answer")["question"] == asked["id"]
        until(build, "question")
    assert command_in(client.get(f"steps/{newest(pilot, 'approve_task')}").text)[0] == "resume"


def test_new_steps_appear_after_a_branch_is_chosen_and_after_older_then_newer(client, pilot, monkeypatch):
    monkeypatch.setattr(graph, "PAGE", 6)
    page = client.get("").text
    of_branch = client.get(re.search(r'href="[^"?]*(\?[^"]*)">main-2<', page)[1], follow_redirects=True)
    older = client.get(link(page, "next"))
    add_steps(pilot, 2)
    newer = client.get(link(client.get(older.url).text, "prev"), follow_redirects=True)
    assert min(rows(newer.text)) == max(rows(older.text)) + 1
    last = add_steps(pilot, 20)
    assert [max(rows(client.get(each.url).text)) for each in (of_branch, newer)] == [last, last]
    assert "See the newest of the 28 steps above it" in words(client.get(older.url).text)


def test_the_lines_of_many_branches_lead_to_the_true_parents(client, pilot):
    add_branches(pilot, 11)
    drawn, descending = {}, {}
    for step, row in rows(client.get("").text).items():
        for x in re.findall(r'd="M(\d+) 0Q', row):
            drawn[descending.pop(x)] = step
        assert set(re.findall(r'x1="(\d+)" x2="\d+" y2', row)) == descending.keys()
        for x in re.findall(r'x1="(\d+)" x2="\d+" y1', row):
            assert descending.setdefault(x, step) == step
    assert drawn == dict(pilot.query("SELECT id, parent_id FROM steps WHERE parent_id"))


def test_a_failed_check_stands_out_and_leads_to_its_fixes(client, first):
    failed = {step: row for step, row in rows(client.get("").text).items() if "check failed" in row}
    assert list(failed) == [first("check")]
    assert "see its 3 fixes" in failed[first("check")]
    fixes = words(part(client.get(f"steps/{first('check')}").text, "alternatives"))
    assert "same Multiply" in fixes and "cured Add" in fixes


@pytest.mark.parametrize(
    "query", ['"verdict": "apply"', '"hunk": 1, "verdict"', "wörld", "straße", "how_to_try", r"\x1b[31m"]
)
def test_text_is_found_and_marked_as_a_steps_page_shows_it(client, pilot, query):
    call = ToolCall(id="1", name="note", arguments='{"lines":["stra\\u00dfe"]}')
    reply = Reply(message=Message(role="assistant", text='{"to":"w\\u00f6rld"}', tool_calls=[call]), stop="done")
    with writing(pilot.root) as project, project.record.transaction():
        asked, spent = Request(messages=[Message(role="user", text="\x1b[31m")]), {"cost": 0, "seconds": 0}
        project.record.calls.add(
            project.record.history.head, "Developer", "a:b", asked, reply=reply, usage=Usage(), **spent
        )
    found = client.get("search", params={"q": query}).text
    step = client.get(html.unescape(re.search(r'href="[^"]*/(steps/.*?)" data-row', found)[1])).text
    for page in (found, step):
        assert query in map(words, re.findall("<mark>(.*?)</mark>", page, re.DOTALL))


def test_attachments_and_calls_to_servers_are_shown(client, pilot, model, tmp_path):
    (tmp_path / "sketch.png").write_bytes(png())
    (tmp_path / "junk.bin").write_bytes(b"\0\1\2")
    with mcp_server.served(mcp_server.notebook(tmp_path / "log").streamable_http_app()) as (address, _):
        configure(book={"url": f"{address}/mcp", "allow": ["*"]})
        model.say(say.developer(NOTE, say.call("mcp_book_picture")), DONE)
        pilot("chat", f"Use @{tmp_path}/sketch.png and @{tmp_path}/junk.bin", status=3)
    [(attaching,)] = pilot.query("SELECT DISTINCT step_id FROM events WHERE type = 'attachment'")
    events = words(part(client.get(f"steps/{attaching}").text, "events"))
    assert "sketch.png · image, 40 × 20" in events and f"Not attached: {tmp_path}/junk.bin" in events

    address = f"steps/{newest(pilot, 'chat_reply')}"
    calls = part(client.get(address).text, "server-calls")
    assert words(calls).startswith("Calls to MCP servers note on book text milk Noted: milk picture on book")
    assert client.get(re.search('src="[^"]*/(screenshots/.*?)"', calls)[1]).headers["content-type"] == "image/jpeg"
    pilot.query("UPDATE effects SET finished = 0, result = NULL WHERE kind = 'mcp call'")
    assert "interrupted text milk It may or may not have happened." in words(client.get(address).text)
