"""Drags with the mouse, in small moves, which serves HTML drag and drop as well as libraries that watch the pointer."""

from playwright.sync_api import FloatRect, Locator

from pilot.checks.browser.scripts import script
from pilot.checks.environment import Unmet

_PAUSE_MILLISECONDS = 100
"""Libraries wait for a frame or a timer before they begin a drag, and before they note what it is over."""


def drag(source: Locator, destination: Locator) -> None:
    page = source.page
    source.hover()
    start = _box(source)
    x, y = _middle(start)
    page.mouse.down()
    try:
        page.wait_for_timeout(_PAUSE_MILLISECONDS)
        page.mouse.move(x + 12, y + 4, steps=3)
        page.wait_for_timeout(_PAUSE_MILLISECONDS)
        destination.scroll_into_view_if_needed()
        x, y = _drop_point(destination, start)
        page.mouse.move(x, y, steps=8)
        page.wait_for_timeout(_PAUSE_MILLISECONDS)
        # A drop is allowed by the `dragover` that follows a further move.
        page.mouse.move(x + 1, y)
    finally:
        page.mouse.up()


def _drop_point(destination: Locator, start: FloatRect) -> tuple[float, float]:
    box = _box(destination)
    if beneath := destination.evaluate(script("drop_point")):
        return box["x"] + beneath[0], box["y"] + beneath[1]
    x, y = _middle(box)
    # In a list, an item gives way once the pointer is past its middle.
    if box["x"] == start["x"]:
        y += box["height"] / (4 if box["y"] > start["y"] else -4)
    return x, y


def _box(element: Locator) -> FloatRect:
    if box := element.bounding_box():
        return box
    raise Unmet("it vanished as it was dragged")


def _middle(box: FloatRect) -> tuple[float, float]:
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
