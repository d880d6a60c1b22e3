"""Carries out one step of a browser example."""

import re
import time
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import TypeVar
from urllib.parse import unquote

from playwright.sync_api import Error, FilePayload, Locator

from pilot.checks.browser.dragging import drag
from pilot.checks.browser.elements import Purpose, find, scope, text_in
from pilot.checks.browser.scripts import script
from pilot.checks.browser.watcher import Watcher
from pilot.checks.environment import FaultyExample, Unmet
from pilot.checks.fixtures import Fixtures, media_type
from pilot.checks.http import app_path
from pilot.checks.results.evidence import shorten
from pilot.checks.script.values import quoted
from pilot.schema.examples import BrowserAction

PATIENCE_SECONDS = 5.0
_LARGEST_DOWNLOAD = 5_000_000

T = TypeVar("T")


class Actor:
    def __init__(self, watcher: Watcher, fixtures: Fixtures) -> None:
        self._watcher, self._fixtures = watcher, fixtures

    def perform(self, step: BrowserAction) -> None:
        if step.only_looks:
            self._patiently(lambda: self._expect(step))
            return
        self._watcher.dialogs.clear()
        self._act(step)
        self._watcher.settle()

    def _act(self, step: BrowserAction) -> None:
        page = self._watcher.page
        match step.action:
            case "open":
                page.goto(self._watcher.origin + app_path(step.value or step.target))
            case "reload":
                page.reload()
            case "fill":
                self._fill(step)
            case "select":
                self._select(step)
            case "check" | "uncheck":
                # A click, since an app may redraw or remove the box at once, which Playwright's `check` rejects.
                box = self._await(step, "tick")
                if box.is_checked() != (step.action == "check"):
                    box.click()
            case "click":
                self._await(step, "press").click()
            case "hover":
                self._await(step, "see").hover()
            case "press":
                self._press(step)
            case "upload":
                self._upload(step)
            case "download":
                self._download(step)
            case "drag":
                drag(self._await(step, "see"), self._destination(step))

    def _fill(self, step: BrowserAction) -> None:
        field = self._await(step, "enter")
        value = field.evaluate(script("entry"), step.value)
        field.fill(value or "")
        if value is None:
            field.press_sequentially(step.value)

    def _destination(self, step: BrowserAction) -> Locator:
        try:
            return self._await(BrowserAction(action="hover", target=step.value), "see")
        except Unmet as unmet:
            raise Unmet("the place to drop it is not visible") from unmet

    def _press(self, step: BrowserAction) -> None:
        """On an element where there is one, since only then does Playwright wait for a form that the key sends."""
        page = self._watcher.page
        focused = self._await(step, "enter") if step.target else page.locator("input:focus, button:focus, a:focus")
        (focused.last if focused.count() else page.keyboard).press(step.value)

    def _select(self, step: BrowserAction) -> None:
        field = self._await(step, "enter")
        if field.evaluate("element => element.tagName") == "SELECT":
            field.select_option(step.value)
        else:
            field.click()
            self._await(BrowserAction(action="click", target=f'option "{step.value}"'), "press").click()

    def _upload(self, step: BrowserAction) -> None:
        content = self._fixtures.content(step.value)
        payload: FilePayload = {
            "name": PurePosixPath(step.value).name,
            "mimeType": media_type(step.value, content),
            "buffer": content,
        }
        field = self._await(step, "upload")
        if field.evaluate("element => element.type") == "file":
            field.set_input_files(payload)
            return
        with self._watcher.page.expect_file_chooser() as chooser:
            field.click()
        chooser.value.set_files(payload)

    def _download(self, step: BrowserAction) -> None:
        link = self._await(step, "press")
        with self._watcher.page.expect_download() as download:
            link.click()
        with download.value.path().open("rb") as file:
            text = file.read(_LARGEST_DOWNLOAD).decode("utf-8-sig", "replace").replace("\r\n", "\n")
        if step.value.replace("\r\n", "\n").rstrip("\n") not in text:
            raise Unmet(f"the download {download.value.suggested_filename} holds {quoted(shorten(text, 600))}")

    def _expect(self, step: BrowserAction) -> None:
        match step.action:
            case "expect_text" | "expect_no_text":
                self._expect_text(step)
            case "expect_value":
                field = self._element(step, "enter")
                values = field.evaluate("e => [e.value ?? e.innerText, e.selectedOptions?.[0]?.label]")
                if step.value not in values:
                    raise Unmet(f"its value is {quoted(str(values[0]))}")
            case "expect_checked" | "expect_unchecked":
                checked = self._element(step, "tick").is_checked()
                if checked != (step.action == "expect_checked"):
                    raise Unmet("it is checked" if checked else "it is not checked")
            case "expect_visible":
                self._element(step, "see")
            case "expect_count":
                if not re.fullmatch(r"[0-9]{1,9}", step.value.strip()):
                    raise FaultyExample(f"it expects a count of {step.value!r}, which is not a number")
                found = find(self._area(step), step.target, "see")
                if (count := sum(each.count() for each in found)) != int(step.value):
                    raise Unmet(f"there are {count}")
            case "expect_style":
                self._expect_style(step)
            case "expect_url":
                address = unquote(self._watcher.page.url.removeprefix(self._watcher.origin))
                wanted = unquote(step.value or step.target) or "/"
                if not any(form.endswith(wanted) for form in (address, address.partition("?")[0])):
                    raise Unmet(f"the address is {address}")

    def _expect_style(self, step: BrowserAction) -> None:
        element = self._element(step, "see") if step.target else self._area(step)[0].first
        asked = {"name": step.style, "wanted": step.value, "isPage": not (step.target or step.within)}
        if not (answer := element.evaluate(script("style"), asked)):
            raise FaultyExample(f"`{step.style}: {step.value}` is not valid CSS")
        fits, actual = answer
        if not fits:
            raise Unmet(f"its {step.style} is {actual}")

    def _expect_text(self, step: BrowserAction) -> None:
        wanted = step.value or step.target
        if not wanted.strip():
            raise FaultyExample("it expects a text, but names none")
        if step.target and step.value:
            places = find(self._area(step), step.target, "see")
            if not places and step.action == "expect_text":
                raise self._absent(step)
        else:
            places = self._area(step)
        # After "Delete Milk?" has been answered, Milk is gone. An alert is the action's result, and so it counts.
        dialogs = [text for kind, text in self._watcher.dialogs if kind == "alert" or step.action == "expect_text"]
        shown = _plain(" ".join([text_in(places), *dialogs]))
        # "3 items" is not in "13 items", nor "Total: 1" in "Total: 1.50".
        pattern = rf"(?!(?<=\d)\d|(?<=\d[.,])\d){re.escape(_plain(wanted))}(?!(?<=\d)[.,]?\d)"
        if bool(re.search(pattern, shown, re.IGNORECASE)) != (step.action == "expect_text"):
            raise Unmet(f"the text is {quoted(shorten(shown, 200))}")

    def _area(self, step: BrowserAction) -> list[Locator]:
        area = scope(self._watcher.page, step.within)
        if not area:
            raise Unmet(f"nothing holds the text {quoted(step.within)}")
        return area

    def _element(self, step: BrowserAction, purpose: Purpose) -> Locator:
        found = find(self._area(step), step.target, purpose)
        if not found:
            raise self._absent(step)
        return found[0].first

    def _absent(self, step: BrowserAction) -> Unmet:
        return Unmet(f"no such element is visible{' there' if step.within else ''}")

    def _await(self, step: BrowserAction, purpose: Purpose) -> Locator:
        return self._patiently(lambda: self._element(step, purpose))

    def _patiently(self, attempt: Callable[[], T]) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return attempt()
            except (Unmet, Error):
                if self._watcher.faults or time.monotonic() > deadline:
                    raise
                self._watcher.page.wait_for_timeout(50)


def _plain(text: str) -> str:
    return " ".join(text.split())
