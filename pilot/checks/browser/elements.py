"""Finds elements as a user would: by role, label or text, optionally within one row or item."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import Any, Literal

from playwright.sync_api import Locator, Page

Purpose = Literal["press", "enter", "tick", "upload", "see"]

_ROLES: dict[Purpose, tuple[Any, ...]] = {
    "press": ("button", "link", "tab", "menuitem", "checkbox", "radio", "switch"),
    "enter": ("textbox", "searchbox", "spinbutton", "combobox", "listbox", "slider"),
    "tick": ("checkbox", "radio", "switch"),
    "upload": ("button",),
    "see": (),
}
_ROLE_AND_NAME = re.compile(r'([a-z]+) "(.*)"', re.DOTALL)
_ITEM_TAGS = ("tr", "li", "article", "section", "form", "fieldset", "dialog", "details", "nav", "header", "aside")
_IS_ITEM = " or ".join(
    [
        *(f"self::{tag}" for tag in _ITEM_TAGS),
        *(f"@role='{role}'" for role in ("row", "listitem", "group", "region", "dialog")),
        *(f"contains(concat(' ', @class, ' '), ' {name} ')" for name in ("card", "item")),
    ]
)


def scope(page: Page, within: str) -> Locator:
    """The innermost rows, items or sections that hold the text; failing those, whatever is directly around it."""
    if not within:
        return page.locator("body")
    holders = [page.get_by_text(name, exact=True).filter(visible=True) for name in (within, _words(within))]
    items = [holder.locator(f"xpath=ancestor-or-self::*[{_IS_ITEM}][1]") for holder in holders]
    choices = [*items, *(holder.locator("xpath=..") for holder in holders)]
    return next((choice for choice in choices if choice.count()), items[-1])


def find(area: Locator, target: str, purpose: Purpose) -> Locator | None:
    """The elements that fit best, or None. File inputs are often hidden; all else must be visible."""
    for candidate in _candidates(area, target.strip(), purpose):
        found = candidate if purpose == "upload" else candidate.filter(visible=True)
        if found.count():
            return found
    return None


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
