import shutil
from pathlib import Path

import pytest

from pilot.checks.script import parse_script
from pilot.schema.examples import BrowserAction, BrowserExample, Fixture
from tests.checks.conftest import SHOP, Project, check_of, require_browser

PAGE = """
<h1>Shop</h1>
<p id="who"></p>
<button onclick="fetch('/login', {method: 'POST', body: 'user=ann'}).then(load)">Sign in</button>
<form onsubmit="event.preventDefault(); add(item.value)">
  <label>Address <input></label>
  <label>Item name: <input id="item"></label>
  <button>Add</button>
</form>
<label>Size <select><option value="s">Small<option value="l">Large</select></label>
<label>Import <input type="file" hidden onchange="this.files[0].text().then(add)"></label>
<a href="/items" download>Export (a/b)</a>
<ul id="list"></ul>
<p>13 visitors</p>
<button onclick="missing()">Throw</button>
<button onclick="fetch('/broken')">Break</button>
<button onclick="fetch('/crash').catch(() => {})">Drop</button>
<button onclick="list.innerHTML = '<img src=gone.png>'">Picture</button>
<button onclick="setTimeout(() => { while (true); })">Spin</button>
<script>
const add = name => fetch('/items', {method: 'POST', body: JSON.stringify({name})}).then(load);
const remove = button => confirm('Sure?') && button.parentNode.remove();
async function load() {
  who.textContent = 'Hello, ' + (await (await fetch('/me')).json()).name;
  const names = await (await fetch('/items')).json();
  list.innerHTML = names.map(name =>
    `<li><input type="checkbox"><b>${name}</b> <button onclick="window.drop(this)">Delete</button>`).join('');
}
window.drop = remove;
load();
</script>
"""


def does(action, target="", value="", within=""):
    return BrowserAction(action=action, target=target, value=value, within=within)


def example(*steps, signed_in=False, files=()):
    return BrowserExample(steps=steps, signed_in=signed_in, files=files)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    require_browser()
    site = Project(tmp_path_factory.mktemp("site"))
    site.write({"index.html": PAGE})
    shutil.copy(Path(__file__).with_name("shop.py"), site.root)
    return site


@pytest.fixture(scope="module")
def visit(site, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        checker = site.checker(SHOP, sign_in=[does("open", value="/"), does("click", "Sign in")])
    with checker:
        yield lambda *steps, **more: checker.run(check_of(example(*steps, **more)))


@pytest.mark.browser
def test_a_whole_visit(visit, site):
    result = visit(
        does("expect_text", value="hello, ann"),
        does("fill", "Item name", "Milk chocolate"),
        does("click", "Add"),
        does("fill", 'textbox "Item name"', "Milk"),
        does("press", value="Enter"),
        does("upload", "Import", "more.txt"),
        does("reload"),
        does("expect_count", 'listitem ""', "3"),
        does("select", "Size", "Large"),
        does("expect_value", "Size", "Large"),
        does("download", "export (a/b)", '"Tea"'),
        does("check", within="Tea"),
        does("expect_checked", within="Tea"),
        does("expect_unchecked", within="Milk"),
        does("click", "Delete", within="Milk"),
        does("expect_text", value="Sure?"),
        does("hover", 'heading "Shop"'),
        does("expect_visible", 'listitem "Milk chocolate"'),
        does("expect_count", "Delete", "2"),
        does("expect_no_text", value="3 visitors"),
        does("expect_url", value="/"),
        signed_in=True,
        files=(Fixture(path="more.txt", text="Tea"),),
    )
    assert result.status == "passed", result.evidence
    assert site.images[result.screenshots[0]].startswith(b"\x89PNG")
    again = visit(does("expect_text", value="Hello, nobody"), does("expect_count", 'listitem ""', "0"))
    assert again.status == "passed", again.evidence


@pytest.mark.browser
@pytest.mark.parametrize(
    ("button", "fault", "evidence"),
    [
        ("Throw", "uncaught ReferenceError: missing is not defined", '- heading "Shop"'),
        ("Break", "GET /broken answered 500", "the till is jammed"),
        ("Drop", "GET /crash failed", "ValueError: no such till"),
        ("Picture", "GET /gone.png answered 404", 'click "Picture"'),
    ],
)
def test_a_fault_of_the_page_fails_the_check(visit, button, fault, evidence):
    result = visit(does("click", button), does("expect_text", value="Shop"))
    assert fault in result.summary
    assert evidence in result.evidence
    assert result.screenshots


@pytest.mark.browser
@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (does("click", "Pay"), 'Step 1 of 1: click "Pay": no such element is visible'),
        (does("click", "Add", within="Bread"), 'nothing holds the text "Bread"'),
        (does("expect_no_text", value="Hello"), 'the text is "Shop Hello, nobody'),
        (does("upload", "Import", "shop.py"), "not among its files"),
    ],
)
def test_a_step_that_cannot_be_met(visit, monkeypatch, step, fault):
    monkeypatch.setattr("pilot.checks.browser.actions.PATIENCE_SECONDS", 0.1)
    result = visit(step)
    assert result.status == "failed"
    assert fault in result.summary


@pytest.mark.browser
def test_users_have_sessions_of_their_own_that_outlast_a_restart(site):
    script = r"""
        as ann
        POST /login user=ann -> 200
        see "Hello, ann"
        remember crowd = matches (\d+) visitors
        fill "Item name" with "For {{crowd}}"
        click "Add"
        as bob
        see "Hello, nobody"
        restart
        as ann
        see "Hello, ann"
        see "For 13" in listitem
        GET /items -> 200 ["For 13"]
    """
    result = site.run(parse_script(script), SHOP)
    assert result.status == "passed", result.evidence


@pytest.mark.browser
def test_a_page_that_hangs_is_ended(site):
    result = site.run(example(does("click", "Spin"), does("expect_text", value="Never")), SHOP, timeout=2)
    assert result.status == "failed"
    assert "time limit" in result.summary


@pytest.mark.browser
def test_with_the_network_off(site):
    if site.shell(network=False).sandbox.kind != "bubblewrap":
        pytest.skip("bubblewrap is not available")
    result = site.run(example(does("expect_text", value="Hello, nobody")), SHOP, network=False)
    assert result.status == "passed", result
    assert site.images[result.screenshots[0]].startswith(b"\x89PNG")


def test_without_a_browser_nothing_passes(shop):
    result = shop.run(example(does("open", value="/")), SHOP, browser="no-such-browser")
    assert result.status == "not_run"
    assert "browser" in result.remedy
