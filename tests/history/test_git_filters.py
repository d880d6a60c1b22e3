"""Commits in repositories whose files differ from what git stores."""

import pytest

from tests.support import replies as say
from tests.support import shop

SETTINGS = {
    "autocrlf": ("", {"core.autocrlf": "true"}, "\n"),
    "autocrlf on Windows": ("", {"core.autocrlf": "true"}, "\r\n"),
    "autocrlf for input": ("", {"core.autocrlf": "input"}, "\r\n"),
    "text=auto": ("* text=auto", {}, "\r\n"),
    "eol=crlf": ("*.txt text eol=crlf", {}, "\n"),
    "ident": ("*.txt ident", {}, "\n"),
    "a filter that strips": ("*.txt filter=f", {"filter.f.clean": "sed s/OUTPUT//"}, "\n"),
    "a filter that packs": ("*.txt filter=f", {"filter.f.clean": "gzip -n", "filter.f.smudge": "gzip -d"}, "\n"),
}


@pytest.mark.parametrize("mine", ["", "Mine\n"])
@pytest.mark.parametrize("setting", SETTINGS)
def test_line_end_settings_and_filters_are_not_uncommitted_work(pilot, model, setting, mine):
    attributes, config, end = SETTINGS[setting]
    text = "one\ntwo\n$Id$ OUTPUT three\n".replace("\n", end)
    pilot.existing(shop.FILES | {".gitattributes": f"{attributes}\n"})
    for name, value in config.items():
        pilot.git("config", name, value)
    pilot.existing({"a.txt": text})
    pilot.put({"a.txt": mine.replace("\n", end) + text})
    pilot("init")
    model.say(say.requests("change: Tidy up"), say.built(say.edit("a.txt", "three", "3")))
    pilot("change", "Tidy up", "--yes")
    assert pilot.subjects()[2:] == ["Tidy up"]
    committed = pilot.git("cat-file", "--filters", "HEAD:a.txt").split()
    assert (committed[0], committed[-1]) == ("one", "3")
    assert pilot.git("status", "--porcelain") == (" M a.txt\n" if mine else "")
    pilot("undo", "--yes")
    assert pilot.git("diff", "HEAD", "HEAD~2") == ""
