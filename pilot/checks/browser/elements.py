"""Finds elements as a user would: by role, label or text, optionally within one row or item."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from typing import Any, Literal

from playwright.sync_api import FrameLocator, Locator, Page

from pilot.checks.browser.scripts import script

Purpose = Literal["press", "enter", "tick", "upload", "see"]

_ROLES: dict[Purpose, tuple[Any, ...]] = {
    "press": ("button", "link", "tab", "menuitem", "checkbox", "radio", "switch"),
    "enter": ("textbox", "searchbox", "spinbutton", "combobox", "listbox", "slider"),
    "tick": ("checkbox", "radio", "switch"),
    "upload": ("button",),
    "see": (),
}
_ROLE_AND_NAME = re.compile(r'([a-z]+) "(.*)"', re.DOTALL)


def scope(page: Page, within: str) -> list[Locator]:
    """The innermost rows, items or sections that hold the text; failing those, whatever is directly around it."""
    body = page.locator("body")
    if not within:
        return [body]
    documents: list[Page | FrameLocator] = [page, *(frame.content_frame for frame in frames_in(body))]
    names: list[str | re.Pattern[str]] = [within, _words(within)]
    for around, name in product(("item", "parent"), names):
        holders = [document.get_by_text(name, exact=True).filter(visible=True) for document in documents]
        if areas := [area for holder in holders if (area := holder.locator(f"around={around}")).count()]:
            return areas
    return []


def find(areas: Sequence[Locator], target: str, purpose: Purpose) -> list[Locator]:
    """The elements that fit best: a locator for each frame that has any. Only a file input may be hidden."""
    areas = [*areas, *(frame.content_frame.locator("body") for area in areas for frame in frames_in(area))]
    for equally_good in zip(*(_candidates(area, target.strip(), purpose) for area in areas), strict=True):
        shown = [each if purpose == "upload" else each.filter(visible=True) for each in equally_good]
        if found := [each for each in shown if each.count()]:
            return found
    return []


def frames_in(area: Locator) -> Iterator[Locator]:
    """The visible frames of the page's own origin, at any depth."""
    if len(area.page.frames) == 1:
        return
    frames = area.locator("iframe").filter(visible=True)
    for index, is_own in enumerate(frames.evaluate_all("all => all.map(frame => !!frame.contentDocument?.body)")):
        if is_own:
            yield frames.nth(index)
            yield from frames_in(frames.nth(index).content_frame.locator("body"))


def text_in(places: Sequence[Locator]) -> str:
    return "\n".join(place.evaluate_all(script("text")) for place in places)


def _candidates(area: Locator, target: str, purpose: Purpose) -> Iterator[Locator]:
    if explicit := _ROLE_AND_NAME.fullmatch(target):
        role: Any = explicit[1]
        if explicit[2]:
            yield from (area.get_by_role(role, name=name, exact=True) for name in (explicit[2], _words(explicit[2])))
            # A list item or an alert has content, but no name.
            yield area.get_by_role(role).filter(has_text=_words(explicit[2]))
        else:
            yield area.get_by_role(role)
        return
    if not target:
        yield area.locator("input[type=file]") if purpose == "upload" else _with_role(area, purpose, None)
        return
    target = target.removeprefix('"').removesuffix('"')
    for name in (target, _words(target)):
        if _ROLES[purpose]:
            yield _with_role(area, purpose, name)
        yield area.get_by_label(name, exact=True).or_(area.get_by_placeholder(name, exact=True))
        if purpose != "enter":
            yield area.get_by_text(name, exact=True)
            yield area.get_by_alt_text(name, exact=True).or_(area.get_by_title(name, exact=True))


def _with_role(area: Locator, purpose: Purpose, name: str | re.Pattern[str] | None) -> Locator:
    return reduce(Locator.or_, [area.get_by_role(role, name=name, exact=True) for role in _ROLES[purpose]] or [area])


def _words(text: str) -> re.Pattern[str]:
    """Matches these whole words in any letter case, with escapes that are safe inside Playwright's selectors."""
    escaped = (re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"\\x{ord(mark[0]):02x}", word) for word in text.split())
    return re.compile("(?:^|[^a-z0-9])" + r"\s+".join(escaped) + "(?![a-z0-9])", re.IGNORECASE)
