"""What a person sees and does on a page, and where the browser may go. One Chromium serves all of these."""

import re
import shutil
import socket
from pathlib import Path

import pytest

from pilot.checks.browser.actions import Actor
from pilot.checks.script import parse_script
from pilot.checks.server import free_port
from pilot.schema.checks import Stack
from pilot.schema.examples import BrowserAction
from tests.checks.conftest import PYTHON, Project, check_of, require_browser

pytestmark = pytest.mark.browser

PAGES = {
    "index.html": "<button onclick=\"this.textContent = 'Signed in'\">Sign in</button>",
    "inner.html": "<p>Framed <b hidden>secret</b></p><li>Tea <button onclick='this.parentNode.remove()'>Drop</button>",
    "seen.html": """
        <style>
          html { background: papayawhip } nav { background: hsl(240 100% 25.1%); font-weight: bold }
          @media (max-width: 500px) { #wide { display: none } }
        </style>
        <nav><span>Menu</span></nav><p id=wide>Wide only</p>
        <section><to-do>Milk</to-do><to-do>Eggs</to-do></section>
        <div><template shadowrootmode=open>Dear <slot></slot>!</template>Ann<i slot=none>unslotted</i></div>
        <iframe src=inner.html></iframe><iframe hidden srcdoc="<p>Unseen"></iframe>
        <script>
          for (const item of document.querySelectorAll('to-do')) item.attachShadow({mode: 'open'}).innerHTML =
            `<style>p {}</style><p>Buy ${item.textContent}</p>` +
            `<button onclick="this.getRootNode().host.remove()">Drop</button>`;
        </script>
    """,
    "done.html": """
        <style>section { float: left; width: 200px } ul { min-height: 60px }</style>
        <section><h2>Open</h2>
          <ul><li draggable=true id=milk ondragstart="event.dataTransfer.setData('text', id)">Milk</ul></section>
        <section><h2>Done</h2><ul ondragover="event.preventDefault()"
          ondrop="this.append(window[event.dataTransfer.getData('text')])"></ul></section>
        <section><p onpointerdown="held = this">Knight</p></section><section aria-label=Stable>…</section>
        <input aria-label=Day type=date><input aria-label=Hour type=time><input aria-label=Age type=number>
        <input aria-label=Level type=range max=10><input aria-label=Tint type=color>
        <button onclick="said.append(` ${confirm('Sure?')} ${prompt('Name?', 'usual')}`)">Ask</button>
        <button onclick="navigator.clipboard.writeText('a').then(() => said.append(' Copied'))">Copy</button>
        <p id=said></p>
        <script>
          let held, moves = 0;
          onpointermove = () => held && moves++;
          onpointerup = event => moves > 3 && held && event.target.closest('section')?.append(held);
        </script>
    """,
    "out.html": """
        <a href>Link</a> <a href>Redirect</a> <button onclick="window.open(other + '/popup')">Popup</button>
        <button onclick="location = other.replace('http', 'https') + '/script'">Script</button><p id=said></p>
        <script>
          const given = new URLSearchParams(location.search), other = given.get('other');
          document.links[0].href = other + '/<b>link';
          document.links[1].href = `/to?${other}/redirect`;
          const outcome = attempt => attempt.then(() => 'reached', () => 'refused');
          const get = address => outcome(fetch(address, {mode: 'no-cors'}));
          const socket = new Promise((onopen, onerror) =>
            Object.assign(new WebSocket(other.replace('http', 'ws')), {onopen, onerror}));
          const worker = new Worker(URL.createObjectURL(new Blob(
            [`fetch('${other}', {mode: 'no-cors'}).then(() => 'reached', () => 'refused').then(postMessage)`])));
          Promise.all([
            get(other), get(other.replace('127.0.0.1', 'localhost')), get(`/to?${other}`), get(given.get('file')),
            outcome(socket), new Promise(done => worker.onmessage = event => done(event.data)), get(given.get('sms')),
          ]).then(all => said.append(all.join(' ')));
        </script>
    """,
    "dice.html": """
        <p id=said></p><button onclick="show()">Again</button><button onclick="window.open('dice.html')">Tab</button>
        <script>
          const show = () => said.textContent = `Rolled ${Math.random()} at ${new Date().toLocaleString('sv')}`;
          show();
        </script>
    """,
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    require_browser()
    site = Project(tmp_path_factory.mktemp("site"))
    site.write(PAGES)
    shutil.copy(Path(__file__).with_name("clocked.py"), site.root)
    return site


@pytest.fixture(scope="module")
def run(site, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        sign_in = [BrowserAction(action="open", target="/"), BrowserAction(action="click", target="Sign in")]
        checker = site.checker(Stack(run=f"{PYTHON} clocked.py", serves=True), sign_in=sign_in)
    with checker:
        yield lambda script: checker.run(check_of(parse_script(script)))


@pytest.fixture
def impatient_at_the_end(monkeypatch):
    """For a last step that is meant to fail: one that names "last" or "red" does not wait."""
    real = Actor.perform

    def perform(actor, step):
        if step.value in ("last", "red"):
            monkeypatch.setattr("pilot.checks.browser.actions.PATIENCE_SECONDS", 0)
        real(actor, step)

    monkeypatch.setattr(Actor, "perform", perform)


def test_what_a_person_sees_is_seen_wherever_it_lies(run, impatient_at_the_end):
    result = run("""
        width phone
        open /seen.html
        see no "Wide only"
        width desktop
        see "Wide only Buy Milk Drop Buy Eggs Drop Dear Ann! Framed Tea"
        see no "Unseen"
        see 3 of button "Drop"
        click "Drop" within "Eggs"
        click "Drop" within "Tea"
        see "Buy Milk Drop Dear Ann! Framed"
        see no "Tea"
        see style background-color "#FFEFD5"
        see "Menu" style background-color "navy"
        see "Menu" style font-weight "bold"
        see "Framed" style background "rgb(255 239 213)"
        see "Menu" style background-color "red"
    """)
    assert result.summary.startswith("Step 16 of 16: "), result.evidence
    assert result.summary.endswith("its background-color is rgb(0, 0, 128)")
    assert re.search(r"paragraph: Buy Milk.*in a frame:\s+- paragraph: Framed", result.evidence, re.DOTALL)


def test_dragging_typing_dialogs_and_the_clipboard(run):
    result = run("""
        open /done.html
        drag "Milk" to "Done"
        see "Open Done Milk"
        drag "Knight" to region "Stable"
        see "Knight" in region "Stable"
        fill "Day" with "03/02/2026"
        see "Day" has "2026-03-02"
        fill "Day" with "2026-02-30"
        see "Day" has ""
        fill "Hour" with "9:30 PM"
        see "Hour" has "21:30"
        fill "Age" with "abc12"
        see "Age" has "12"
        fill "Level" with "99"
        see "Level" has "10"
        fill "Tint" with "Navy"
        see "Tint" has "#000080"
        dialog dismiss
        dialog "Ann"
        click "Ask"
        click "Ask"
        click "Copy"
        see "false Ann true usual Copied"
    """)
    assert result.status == "passed", result.evidence


def test_the_browser_stays_on_the_apps_own_address(run, site):
    with socket.create_server(("127.0.0.1", 0)) as neighbour:
        other = f"http://127.0.0.1:{neighbour.getsockname()[1]}"
        page = f"/out.html?other={other}&sms={{{{SMS}}}}&file=file://{site.root}/index.html"
        result = run(f"""
            service SMS GET / -> 200
            open {page}
            see "refused refused refused refused refused refused reached"
            click "Link"
            see url {other}/<b>link
            open {page}
            click "Redirect"
            see "This leads to {other}/redirect"
            open {page}
            click "Script"
            see url {other.replace("http", "https")}/script
            open {page}
            click "Popup"
            see "This leads to {other}/popup"
        """)
        neighbour.setblocking(False)
        with pytest.raises(BlockingIOError):
            neighbour.accept()
    assert result.status == "passed", result.evidence


def test_a_page_reaches_a_second_server_of_the_app_and_the_app_by_its_name(project):
    port = free_port()
    page = f"""<a href=/ onclick="this.hostname = 'localhost'">By name</a><p id=said></p><script>
        const ask = () => fetch('http://localhost:{port}/', {{mode: 'no-cors'}})
          .then(() => said.append('reached'), ask);
        ask()</script>"""
    project.write({"index.html": page})
    serve = f"{PYTHON} -S -m http.server -b 127.0.0.1"
    script = parse_script('see "reached"\nclick "By name"\nsee "reached"\nsee no "Outside the app"')
    result = project.run(script, Stack(run=f"{serve} {port} & {serve} $PORT", serves=True))
    assert result.status == "passed", result.evidence


def test_a_question_that_named_an_item_does_not_keep_it_on_the_page(project):
    remove = "if (confirm('Delete Milk?')) { this.parentNode.remove(); alert('Gone for good') }"
    project.write({"index.html": f'<p>Milk <button onclick="{remove}">Delete</button>'})
    script = parse_script('click "Delete"\nsee "Delete Milk?"\nsee no "Milk"\nsee "Gone"')
    result = project.run(script, Stack(run=f"{PYTHON} -S -m http.server -b 127.0.0.1 $PORT", serves=True))
    assert result.status == "passed", result.evidence


def test_a_page_gets_the_seed_and_the_clock(run, impatient_at_the_end):
    script = r"""
        seed 7
        clock 2020-03-02 09:00
        open /dice.html
        see "at 2020-03-02 09:00"
        remember first = matches Rolled (\S+)
        reload
        see no "{{first}}"
        clock 2031-01-05 18:30
        click "Again"
        see "at 2031-01-05"
        click "Tab"
        see "at 2031-01-05"
        see "last"
    """
    first, second = (run(script).summary for _ in range(2))
    assert first.startswith("Step 9 of 9"), first
    assert re.search(r"Rolled 0\.\d+ ", first)[0] in second


def test_a_server_on_ipv6_and_one_numbering_with_the_shared_sign_in(run, impatient_at_the_end):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This machine has no IPv6")
    result = run("""
        use sign-in
        env ADDRESS=::1
        GET /now -> 200
        open /now
        see "user=ann"
        see "last"
    """)
    assert result.summary.startswith("Step 4 of 4: "), result.evidence


def test_a_crash_is_called_a_crash_and_is_not_run_again(run, monkeypatch):
    crashes = []

    def crash(actor, _):
        page = actor._watcher.page
        crashes.append(page)
        with page.expect_event("crash"), pytest.raises(Exception, match=r"ERR_ABORTED|crashed"):
            page.goto("chrome://crash")
        page.title()

    monkeypatch.setattr(Actor, "perform", crash)
    assert (run("open /").summary, len(crashes)) == ("Step 1 of 1: open /: the page crashed", 1)
