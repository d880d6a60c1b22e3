"""One user's session in the browser. It takes that user's steps, and gathers the evidence."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from http.cookiejar import Cookie, CookieJar
from itertools import chain
from textwrap import indent
from typing import TypeVar

from playwright.sync_api import Error, FloatRect, Page

from pilot.checks.browser import actions
from pilot.checks.browser.chromium import Chromium
from pilot.checks.browser.elements import frames_in, text_in
from pilot.checks.browser.fence import Reach
from pilot.checks.browser.tree import condensed
from pilot.checks.browser.watcher import Watcher
from pilot.checks.environment import FaultyExample, TimedOut, Unmet
from pilot.checks.fakes.control import QUESTION, page_script
from pilot.checks.results.evidence import timeless
from pilot.checks.stage import Stage
from pilot.schema.examples import BrowserAction
from pilot.schema.pages import SCREENS, Width

_LOAD_MILLISECONDS = 30_000
_LOOK_MILLISECONDS = 5000
_LOOK_SECONDS = 30.0
_TALLEST_PICTURE = 2000
_OUT_OF_TIME = "the page did not finish within the time limit"
_MOVE_CLOCK = "([key, offset]) => { Object.assign(window[Symbol.for(key)] ?? {}, { offset }); }"

T = TypeVar("T")


class Visit:
    def __init__(self, stage: Stage, chromium: Chromium) -> None:
        self._stage, self._chromium = stage, chromium
        # No limit: nothing of the app's runs yet, and Playwright waits for ever if the browser ends as a page opens.
        self._watcher = chromium.call(self._opened, None)
        self._actor = actions.Actor(self._watcher, stage.fixtures)
        self._path_to_open: str | None = "/"
        """Where to go first, unless the next step says so itself."""
        self._log_position = 0
        self._console_told = 0
        self._cookies_taken: dict[tuple[str, str], str] = {}
        self._has_acted = False
        """Since its cookies were last lent."""
        self._clock_offset = 0.0
        self._widths: dict[Page, Width] = {}
        chromium.fence.visits.append(self._reach)

    def perform(self, step: BrowserAction, cookies: CookieJar) -> None:
        """`cookies` are those that this user's requests have been given."""
        if step.action in ("dismiss_dialog", "answer_dialog"):
            self._watcher.answers.append(step.value if step.action == "answer_dialog" else None)
            return
        if step.action == "width":
            self._set_width(step.value)
            return
        server = self._stage.server()
        # A page's own storage goes by the port, so a restart must keep that.
        self._stage.port, self._watcher.origin = server.port, server.url
        # An expectation fails because of the action before it, so the log starts there.
        if self._path_to_open is None and not step.only_looks:
            self._log_position = len(server.log())

        def act() -> None:
            self._take_cookies(cookies, server.host)
            self._has_acted = True
            self._take_fakes()
            self._take_width()
            path, self._path_to_open = self._path_to_open, None
            if path and step.action != "open":
                self._actor.perform(BrowserAction(action="open", target="", value=path))
            self._actor.perform(step)
            self._take_width()

        self._attempt(act)

    def lend_cookies(self, jar: CookieJar) -> None:
        """So that this user's next request is signed in as their browser is."""
        if self._has_acted:
            jar.clear()
            for each in self._look(self._watcher.context.cookies, None) or ():
                jar.set_cookie(_for_jar(each["name"], each["value"], each["domain"], each["path"]))
            self._cookies_taken, self._has_acted = _by_place(jar), False

    def leave(self) -> None:
        """Before the server stops, since a page that is open would find its requests failing."""

        def act() -> None:
            self._watcher.settle()
            self._path_to_open, self._log_position = self.path if self.path.startswith("/") else "/", 0
            self._watcher.page.goto("about:blank")

        if self._path_to_open is None:
            self._attempt(act)

    def finish(self) -> None:
        self._attempt(self._watcher.settle)

    def text(self) -> str:
        return self._look(lambda: text_in([self._watcher.page.locator("body")]), "")

    def screenshot(self) -> bytes:
        return self._look(lambda: self._watcher.page.screenshot(timeout=_LOOK_MILLISECONDS, animations="disabled"), b"")

    def sight(self) -> str:
        """The address and the accessibility tree, with what the console has shown since this was last asked."""
        outline, console = self._look(self._outline, "(does not respond)"), self._watcher.console
        news, self._console_told = console[self._console_told :], len(console)
        return "\n".join([condensed(outline), *(f"Console: {timeless(line)}" for line in dict.fromkeys(news))])

    def pass_over_console(self) -> None:
        self._console_told = len(self._watcher.console)

    def whole_page(self) -> bytes:
        def picture() -> bytes:
            page = self._watcher.page
            clip: FloatRect = {"x": 0, "y": 0, "width": SCREENS[self._stage.width][0], "height": _TALLEST_PICTURE}
            return page.screenshot(timeout=_LOOK_MILLISECONDS, animations="disabled", full_page=True, clip=clip)

        return self._look(picture, b"")

    def lend(self, use: Callable[[Watcher], None], seconds: float) -> None:
        """Hands the session over, in Playwright's thread. After that it takes no more steps."""
        with suppress(Error):
            self._chromium.call(lambda: use(self._watcher), seconds)

    def close(self) -> None:
        self._look(self._watcher.context.close, None)
        with suppress(ValueError):
            self._chromium.fence.visits.remove(self._reach)

    @property
    def path(self) -> str:
        return self._watcher.page.url.removeprefix(self._watcher.origin)

    def _opened(self) -> Watcher:
        context = self._chromium.new_profile("UTC" if self._stage.fakes.has_clock else None)
        context.set_default_timeout(max(actions.PATIENCE_SECONDS, 2) * 1000)
        context.set_default_navigation_timeout(_LOAD_MILLISECONDS)
        return Watcher(context)

    def _reach(self) -> Reach:
        server = self._stage.running
        siblings = (each.url for each in server.siblings()) if server else ()
        return Reach(self._watcher.origin, chain(self._stage.stand_in_urls, siblings))

    def _set_width(self, name: str) -> None:
        if name not in SCREENS:
            raise FaultyExample(f"{name!r} is not one of the widths {' and '.join(SCREENS)}")
        self._stage.width = name
        self._attempt(self._take_width)

    def _take_width(self) -> None:
        """A new tab, or another user's, does not have it yet."""
        page, (width, height) = self._watcher.page, SCREENS[self._stage.width]
        if self._widths.get(page, "desktop") != self._stage.width:
            self._widths[page] = self._stage.width
            page.set_viewport_size({"width": width, "height": height})
            self._watcher.settle()

    def _take_fakes(self) -> None:
        fakes, context = self._stage.fakes, self._watcher.context
        if fakes.are_wanted and not self._watcher.fakes:
            self._watcher.fakes = fakes
            context.add_init_script(page_script())
        if fakes.offset != self._clock_offset:
            self._clock_offset = fakes.offset
            for frame in [frame for page in context.pages for frame in page.frames]:
                # A frame that is leaving needs no clock, and its successor asks for one.
                with suppress(Error):
                    frame.evaluate(_MOVE_CLOCK, [QUESTION, fakes.offset])

    def _take_cookies(self, jar: CookieJar, host: str) -> None:
        cookies = _by_place(jar)
        for name, path in self._cookies_taken.keys() - cookies.keys():
            self._watcher.context.clear_cookies(name=name, path=path)
        for (name, path), value in cookies.items() - self._cookies_taken.items():
            self._watcher.context.add_cookies([{"name": name, "value": value, "domain": host, "path": path}])
        self._cookies_taken = cookies

    def _look(self, look: Callable[[], T], otherwise: T) -> T:
        with suppress(Error):
            return self._chromium.call(look, _LOOK_SECONDS)
        return otherwise

    def _attempt(self, act: Callable[[], None]) -> None:
        fault, deadline = "", time.monotonic() + self._stage.env.timeout
        try:
            self._chromium.call(act, self._stage.env.timeout)
        except Unmet as unmet:
            fault = str(unmet)
        except Error as error:
            fault = _OUT_OF_TIME if time.monotonic() >= deadline else _explain(error)
        if fault := "\n".join(dict.fromkeys(self._watcher.faults)) or fault:
            server = self._stage.running
            sections = {
                "Got": fault,
                "Console": timeless("\n".join(self._watcher.console)),
                "Server log for this step": server.log_since(self._log_position) if server else "",
                "Page": self._look(self._outline, "(does not respond)"),
            }
            raise (TimedOut if fault == _OUT_OF_TIME else Unmet)(fault.splitlines()[0], sections)

    def _outline(self) -> str:
        body = self._watcher.page.locator("body")
        trees = [body.aria_snapshot(timeout=_LOOK_MILLISECONDS)]
        for frame in frames_in(body):
            inner = frame.content_frame.locator("body").aria_snapshot(timeout=_LOOK_MILLISECONDS)
            trees.append(f"- in a frame:\n{indent(inner, '  ')}")
        tree = "\n".join(filter(None, trees))
        return f"{self.path}\n{tree or '(blank)'}"


def _by_place(jar: CookieJar) -> dict[tuple[str, str], str]:
    return {(cookie.name, cookie.path): cookie.value or "" for cookie in jar}


def _for_jar(name: str, value: str, host: str, path: str) -> Cookie:
    # The jar files a host that has no dot, such as [::1], under this name.
    domain = host if "." in host else f"{host}.local"
    return Cookie(0, name, value, None, False, domain, False, False, path, True, False, None, True, None, None, {})


def _explain(error: Error) -> str:
    """Playwright's message without its log of retries, which differs from run to run."""
    headline, _, log = error.message.partition("\n")
    if "crashed" in headline:
        return "the page crashed"
    if "has been closed" in headline:
        return "the page was closed, or the browser crashed"
    obstacles = re.findall(r"- (element is not \w+|.* intercepts pointer events|did not find some options)", log)
    if 'waiting for event "download"' in error.message:
        obstacles = ["no download started"]
    if 'waiting for event "filechooser"' in error.message:
        obstacles = ["no file chooser opened"]
    if obstacles:
        return str(obstacles[-1])
    return _OUT_OF_TIME if re.search(r"Timeout \d+ms exceeded", headline) else headline or "it failed"
