import json
import sys

import pytest

from pilot.websearch.backends import open_backend
from pilot.websearch.passages import relevant_text
from pilot.websearch.search import CHARACTERS_PER_PAGE, research

ERROR = "sqlite3.OperationalError: database is locked"
CHATTER = [f"<p>Paragraph {n} tells of gardens, weather and other pleasant matters at length.</p>" for n in range(80)]
ANSWER = f"""<!doctype html><html><head><title>Help</title><script>track("database is locked")</script></head><body>
<nav><a href="/">Home</a></nav><article>{"".join(CHATTER[:40])}
<p>You see <code>database is locked</code> when two writers meet.\x1b[2J Wait longer:</p>
<pre><code>def open_it():
    if a &lt; b:
        return connect(path, timeout=30)
</code></pre>{"".join(CHATTER[40:])}</article></body></html>"""


def look_up(site, urls, pages):
    site.serve("/search", json.dumps({"results": [{"url": url, "title": "A\x1b\ntitle"} for url in urls]}))
    return research("sqlite locked", ERROR, open_backend("searxng", site.url()), pages, policy=site.policy)


@pytest.mark.parametrize("extractor", ["trafilatura", "standard library"])
def test_the_answer_comes_with_its_code(site, monkeypatch, extractor):
    if extractor == "trafilatura":
        pytest.importorskip("trafilatura")
    else:
        monkeypatch.setitem(sys.modules, "trafilatura", None)
    (passage,) = look_up(site, [site.serve("/answer", ANSWER)], 3)
    assert (passage.url, passage.title) == (site.url("/answer"), "A title")
    assert "when two writers meet" in passage.text
    assert "```\ndef open_it():\n    if a < b:\n        return connect(path, timeout=30)\n```" in passage.text
    assert not any(noise in passage.text for noise in ("track(", "Home", "Paragraph 7 ", "\x1b"))


def test_pages_that_fail_or_say_nothing_are_skipped(site):
    first, second, unasked = (site.serve(path, ERROR, content_type="text/plain") for path in ("/1", "/2", "/3"))
    useless = [site.url("/missing"), site.url("/3", "forbidden.test"), "nonsense", site.serve("/4", CHATTER[0])]
    passages = look_up(site, [first, f"{first}#again", None, *useless, site.serve("/empty"), second, unasked], 7)
    assert [passage.url for passage in passages] == [first, second]
    assert "/3" not in [request.route for request in site.requests]


def test_only_the_query_is_sent(site):
    assert look_up(site, [], 3) == []
    assert site.requests[0].parameters["q"] == "sqlite locked"


def test_an_empty_query_is_not_sent(site):
    assert research(" ", ERROR, open_backend("searxng", site.url()), 3, policy=site.policy) == []
    assert site.requests == []


@pytest.mark.parametrize("separator", [" ", "\n", "\n\n", "_"])
@pytest.mark.parametrize("opening", ["", "```python\n"])
def test_a_passage_is_bounded_and_leaves_no_fence_open(separator, opening):
    page = opening + separator.join(f"locked {n}" for n in range(2000))
    passage = relevant_text(page, ERROR, CHARACTERS_PER_PAGE)
    assert 0 < len(passage) <= CHARACTERS_PER_PAGE
    assert passage.count("```") % 2 == 0
