"""What is wrong with the page that a tab shows, at each width."""

import re
from importlib.util import find_spec
from typing import Any

from pilot.checks.sweep.tab import Tab
from pilot.schema.pages import SCREENS, Flaw, Width

_WIDTH_WITHOUT_VIEWPORT_TAG = 980
_PORT = re.compile(r"(127\.0\.0\.1|localhost):\d*")


def flaw(kind: Any, path: str, *, text: str, key: str) -> Flaw:
    text, key = (" ".join(_PORT.sub(r"\1", each).split()) for each in (text, key))
    return Flaw(kind=kind, path=path, text=text, key=f"{kind}: {key}")


def has_axe() -> bool:
    return find_spec("axe_playwright_python") is not None


def screen(width: Width, *, has_viewport_tag: bool) -> tuple[int, int]:
    """The size at which a device lays the page out."""
    across, down = SCREENS[width]
    if width == "phone" and not has_viewport_tag:
        return _WIDTH_WITHOUT_VIEWPORT_TAG, down * _WIDTH_WITHOUT_VIEWPORT_TAG // across
    return across, down


def of_content(tab: Tab) -> list[Flaw]:
    return _flaws("error", tab, tab.run("leaks", "leaks")) + _flaws("dead link", tab, tab.run("ways", "deadAnchors"))


def of_layout(tab: Tab, width: Width) -> list[Flaw]:
    return _flaws("cut off", tab, tab.run("layout", "cutOff", width))


def of_accessibility(tab: Tab, width: Width) -> list[Flaw]:
    from axe_playwright_python.base import AXE_SCRIPT

    if not tab.evaluate("Boolean(window.axe?.run)"):
        # A page's module loader must not take axe-core for one of its own modules.
        tab.evaluate(f"((define, module) => {{ {AXE_SCRIPT}\n}})()")
    return _flaws("accessibility", tab, tab.run("accessibility", "violations", width))


def _flaws(kind: Any, tab: Tab, found: list[dict[str, str]]) -> list[Flaw]:
    return [flaw(kind, tab.path, **each) for each in found]
