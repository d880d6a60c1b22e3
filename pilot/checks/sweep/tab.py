"""The browser tab that is swept: moves it about, and runs the sweep's scripts in it."""

import json
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from playwright.sync_api import Error, Page

from pilot.checks.browser.watcher import Watcher
from pilot.checks.sweep.errors import Errors
from pilot.checks.sweep.navigation import NavigationFilter

TALLEST_PICTURE = 3000


class Tab:
    def __init__(self, watcher: Watcher, page: Page) -> None:
        self._watcher, self.page = watcher, page
        self.errors = Errors(watcher.origin)
        self.errors.listen(page)
        self._session = watcher.context.new_cdp_session(page)
        self.navigation = NavigationFilter(self._session, watcher.origin)

    @property
    def path(self) -> str:
        return self.page.url.removeprefix(self._watcher.origin)

    def shows_the_app(self) -> bool:
        return self.path.startswith("/") and "html" in self.evaluate("document.contentType")

    def open(self, path: str) -> None:
        self.navigation.reset()
        try:
            self.page.goto(self._watcher.origin + path, wait_until="commit", timeout=0)
        except Error:
            if not self.navigation.has_refused:
                raise
        self._arrive()

    def reload(self) -> None:
        self.navigation.reset()
        self.evaluate("location.reload()")
        self._arrive()
        self.run("scene", "rest")

    def press(self, control: str) -> bool:
        """`control` is as the survey names it. False if the page has none such."""
        self.navigation.reset()
        if not self.run("ways", "press", control):
            return False
        self._arrive()
        return True

    def resize(self, width: int, height: int) -> None:
        if self.page.viewport_size != {"width": width, "height": height}:
            self.page.set_viewport_size({"width": width, "height": height})
            self.run("scene", "rest")

    def picture(self) -> bytes:
        scene = self.run("scene", "unroll", TALLEST_PICTURE)
        width, height = scene["screen"]
        self.resize(width, min(height + scene["scrolledInside"], TALLEST_PICTURE))
        image = self.page.screenshot(
            full_page=True,
            clip={"x": 0, "y": 0, "width": width, "height": TALLEST_PICTURE},
            animations="disabled",
            scale="css",
            timeout=0,
        )
        self.resize(width, height)
        return image

    def run(self, script: str, function: str, *arguments: object) -> Any:
        """Calls a function of one of the .js files in this folder, which may all use those of elements.js."""
        call = f"{function}(...{json.dumps(arguments)})"
        return self.evaluate(f"(() => {{ {_source('elements')}\n{_source(script)}\nreturn {call}; }})()")

    def evaluate(self, code: str) -> Any:
        """As in the browser's console, which no Content-Security-Policy binds, and which can list listeners."""
        options = {"awaitPromise": True, "returnByValue": True, "includeCommandLineAPI": True}
        reply = self._session.send("Runtime.evaluate", {"expression": code, **options})
        if failure := reply.get("exceptionDetails"):
            raise Error(failure.get("exception", {}).get("description", failure["text"]))
        # Text that a script has cut in the middle of an emoji cannot be stored.
        return json.loads(json.dumps(reply["result"].get("value"), ensure_ascii=False).encode(errors="replace"))

    def release(self) -> None:
        with suppress(Error):
            self._session.detach()

    def _arrive(self) -> None:
        self._await_page()
        if not self.navigation.has_refused:
            self._watcher.settle()
            # A script may have sent the tab on.
            self._await_page()

    def _await_page(self) -> None:
        while self.navigation.is_waiting:
            self.page.wait_for_timeout(40)
        if self.navigation.answer and self.navigation.answer.is_shown:
            # It fails if the page is replaced meanwhile.
            with suppress(Error):
                self.run("scene", "parsed")


@cache
def _source(script: str) -> str:
    return files(__package__).joinpath(f"{script}.js").read_text(encoding="utf-8")
