"""What is wrong with the page that a tab shows, at each width."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from pilot.checks.sweep.tab import Tab
from pilot.schema.pages import SCREENS, Flaw, Width

_WIDTH_WITHOUT_VIEWPORT_TAG = 980


def has_axe() -> bool:
    return find_spec("axe_playwright_python") is not None


def screen(width: Width, *, has_viewport_tag: bool) -> tuple[int, int]:
    """The size at which a device lays the page out."""
    across, down = SCREENS[width]
    if width == "phone" and not has_viewport_tag:
        return _WIDTH_WITHOUT_VIEWPORT_TAG, down * _WIDTH_WITHOUT_VIEWPORT_TAG // across
    return across, down


def of_content(tab: Tab) -> Iterator[Flaw]:
    yield from _flaws("error", tab, tab.run("leaks", "leaks"))
    yield from _flaws("dead link", tab, tab.run("ways", "deadAnchors"))


def of_layout(tab: Tab, width: Width) -> Iterator[Flaw]:
    return _flaws("cut off", tab, tab.run("layout", "cutOff", width))


def of_accessibility(tab: Tab, width: Width) -> Iterator[Flaw]:
    from axe_playwright_python.base import AXE_SCRIPT

    if not tab.evaluate("Boolean(window.axe?.run)"):
        # A page's module loader must not take axe-core for one of its own modules.
        tab.evaluate(f"((define, module) => {{ {AXE_SCRIPT}\n}})()")
    return _flaws("accessibility", tab, tab.run("accessibility", "violations", width))


def _flaws(kind: Any, tab: Tab, found: list[dict[str, str]]) -> Iterator[Flaw]:
    return (Flaw(kind=kind, path=tab.path, text=each["text"], key=each["key"]) for each in found)
