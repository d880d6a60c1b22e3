"""Walks through an app's pages, and keeps their pictures and their flaws."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from playwright.sync_api import Error

from pilot.base.data import digest
from pilot.checks.browser.watcher import Watcher
from pilot.checks.results.evidence import shorten
from pilot.checks.sweep import findings
from pilot.checks.sweep.addresses import kind_of
from pilot.checks.sweep.alarm import Alarm
from pilot.checks.sweep.navigation import Answer
from pilot.checks.sweep.route import START, Place, Route, Way
from pilot.checks.sweep.tab import Tab
from pilot.schema.pages import SCREENS, Flaw, Page, Width

HANG_SECONDS = 20.0
_EXAMINE_SECONDS = 30.0
_WAYS_FOR_EACH_PAGE = 4
_TABS_OF_ONE_STRUCTURE = 4
_OUT_OF_TIME = "The time ran out before every page was looked at."
_NO_OUTSIDE_PARTS = "Scripts or styles from other sites did not load, so the pages were seen without them."
_NO_AXE = "Accessibility was not checked. In Pilot's environment, run: pip install axe-playwright-python"


class Sweep:
    """What several crawls of one app have found."""

    def __init__(self, most_pages: int = 20) -> None:
        self.most_pages = most_pages
        """Each is pictured at every width."""
        self.pages: list[Page] = []
        self.images: list[bytes] = []
        self.flaws: list[Flaw] = []
        self.gaps: list[str] = []
        """What was not looked at, in a sentence each."""
        self.views: set[tuple[str, ...]] = set()
        """What tells the pictured pages apart."""

    def crawl(self, watcher: Watcher, deadline: float) -> None:
        """Only in Playwright's thread. `deadline` is by `time.monotonic`. It may delete data, and sign the user out."""
        faults = len(watcher.faults)
        _Crawl(self, watcher, deadline).run()
        # They are flaws now, and must not fail the example that led here.
        del watcher.faults[faults:]

    def knows(self, flaw: Flaw) -> bool:
        return any(flaw.key == known.key for known in self.flaws)

    def add_flaws(self, flaws: Iterable[Flaw]) -> None:
        for flaw in flaws:
            if not self.knows(flaw):
                self.flaws.append(flaw)

    def add_gap(self, gap: str) -> None:
        if gap not in self.gaps:
            self.gaps.append(gap)

    def add_picture(self, path: str, title: str, width: Width, image: bytes) -> None:
        self.pages.append(Page(path=path, title=title, width=width, image=digest(image)))
        self.images.append(image)


class _Stop(Exception):
    """Ends a crawl, with the sentence that says what is left out."""


class _Crawl:
    def __init__(self, sweep: Sweep, watcher: Watcher, deadline: float) -> None:
        self._sweep, self._watcher, self._deadline = sweep, watcher, deadline
        self._route = Route()
        self._page = watcher.page
        self._open_tab: Tab | None = None
        self._texts: set[tuple[str, str]] = set()
        """What the pages of this crawl have said, to tell a button that changes nothing."""
        self._alarm = Alarm(self._close)
        self._is_examining = False
        self._is_lost = False
        """Whether the tab was closed because it hung or crashed."""

    def run(self) -> None:
        size = self._page.viewport_size
        try:
            self._walk()
        except _Stop as stop:
            self._sweep.add_gap(str(stop))
        self._alarm.set(HANG_SECONDS)
        with suppress(Error):
            if self._page.is_closed():
                self._watcher.context.new_page()
            elif self._open_tab:
                self._open_tab.release()
                if size:
                    self._page.set_viewport_size(size)
        self._alarm.cancel()

    def _walk(self) -> None:
        path = self._page.url.removeprefix(self._watcher.origin)
        if path.startswith("/"):
            self._attempt(path, lambda: self._inspect(None))
        for _ in range(self._sweep.most_pages * _WAYS_FOR_EACH_PAGE):
            if not (way := self._route.next()):
                return
            self._attempt(way.path or way.source.path, partial(self._follow, way), "" if way.path else way.label)
        if self._route.next():
            raise _Stop("The app has more links than are followed in one sweep.")

    @property
    def _tab(self) -> Tab:
        if self._page.is_closed():
            self._page, self._open_tab = self._watcher.context.new_page(), None
        if self._open_tab is None:
            self._page.on("crash", lambda _: self._close())
            self._open_tab = Tab(self._watcher, self._page)
        return self._open_tab

    def _attempt(self, path: str, act: Callable[[], None], button: str = "") -> None:
        """Turns whatever the app does to `act` into flaws and gaps."""
        if time.monotonic() >= self._deadline:
            raise _Stop(_OUT_OF_TIME)
        self._is_examining = self._is_lost = False
        self._allow(HANG_SECONDS)
        try:
            act()
        except Error as error:
            if self._is_lost or "crashed" in error.message:
                # Waits until the tab is gone.
                self._close()
            browser = self._watcher.context.browser
            if browser and not browser.is_connected():
                raise _Stop("The browser ended before every page was looked at.") from None
            if time.monotonic() >= self._deadline:
                raise _Stop(_OUT_OF_TIME) from None
            self._explain(error, path, f' after "{button}" is pressed' if button else "")
        finally:
            self._alarm.cancel()
            self._take_errors(path)

    def _allow(self, seconds: float) -> None:
        self._alarm.set(min(seconds, self._deadline - time.monotonic()))

    def _explain(self, error: Error, path: str, when: str) -> None:
        # A large page on a busy machine takes long to examine, which is no fault of the app's.
        if self._is_lost and not self._is_examining:
            self._report("error", path, f"the page hangs or crashes{when}", f"hangs {kind_of(path)}")
        else:
            self._sweep.add_gap(f"The page {shorten(path, 80)} could not be looked at{when}.")

    def _close(self) -> None:
        self._is_lost = True
        with suppress(Error):
            self._page.close()

    def _follow(self, way: Way) -> None:
        tab = self._tab
        tab.resize(*SCREENS["desktop"])
        if not tab.press(way.control) and not self._reach(way):
            return
        answer = tab.navigation.answer
        if not tab.navigation.has_refused:
            self._inspect(way)
        elif answer and answer.fault:
            self._report_dead(way, answer)

    def _reach(self, way: Way) -> bool:
        """Takes a way that is not on the open page. False if it is gone."""
        tab = self._tab
        if way.path:
            tab.open(way.path)
            # The link's own script may show what the server has no page for, or its record may be gone by now.
            if way is START or not tab.navigation.answer or tab.navigation.answer.status != 404:
                return True
        tab.open(way.source.path)
        for control in way.source.presses:
            tab.press(control)
        return tab.press(way.control)

    def _report_dead(self, way: Way, answer: Answer) -> None:
        if way is START:
            # A service need not have a first page.
            if answer.status not in (0, 404, 410) and (answer.is_html or self._texts):
                self._report("error", "/", f"the page {answer.fault}", "GET /")
        elif way.path:
            text = f'the link "{way.label}" to {shorten(way.path, 100)} {answer.fault}'
            self._report("dead link", way.source.path, text, kind_of(way.path))
        else:
            text = f'the button "{way.label}" leads to a page that {answer.fault}'
            self._report("dead link", way.source.path, text, way.control)

    def _inspect(self, way: Way | None) -> None:
        try:
            self._look(way)
        except Error:
            if self._is_lost:
                raise
            # A page may move on by itself, as to a sign-in, while it is looked at.
            self._watcher.settle()
            self._look(way)

    def _look(self, way: Way | None) -> None:
        tab = self._tab
        if not tab.shows_the_app():
            return
        tab.resize(*SCREENS["desktop"])
        tab.run("scene", "rest")
        survey = tab.run("ways", "survey")
        place = _place_after(way, tab.path)
        self._route.learn(place, survey)
        self._take_errors(place.path)
        # A fragment that changes nothing is no other page.
        said = (place.path.partition("#")[0], digest(survey["structure"] + survey["text"]))
        if said in self._texts:
            return
        view = (kind_of(place.path), digest(survey["structure"]))
        # Two tabs of one page may have the same structure.
        alike = sum(known[:2] == view for known in self._sweep.views)
        views = {view, (*view, *place.presses[-1:])} if alike < _TABS_OF_ONE_STRUCTURE else {view}
        is_new = not views <= self._sweep.views
        if is_new and len(self._sweep.pages) >= self._sweep.most_pages * len(SCREENS):
            raise _Stop(f"Only the first {self._sweep.most_pages} pages were looked at.")
        title = " – ".join(filter(None, [survey["title"], way.label if way and place.presses else ""]))
        self._examine(survey, title if is_new else None)
        self._texts.add(said)
        self._sweep.views |= views

    def _examine(self, survey: dict[str, Any], title: str | None) -> None:
        """Without a title the page is a known one with other data, which gets only the quick checks."""
        tab, sweep = self._tab, self._sweep
        self._is_examining = True
        self._allow(_EXAMINE_SECONDS)
        sweep.add_flaws(findings.of_content(tab))
        images = {}
        has_reloaded = False
        for width in SCREENS:
            tab.resize(*findings.screen(width, has_viewport_tag=survey["hasViewportTag"]))
            cuts = findings.of_layout(tab, width)
            if width == "phone" and self._needs_reload(survey, cuts):
                tab.reload()
                has_reloaded, cuts = True, findings.of_layout(tab, width)
            sweep.add_flaws(cuts)
            if title is None:
                continue
            images[width] = tab.picture()
            if not findings.has_axe():
                sweep.add_gap(_NO_AXE)
            elif survey["isHuge"]:
                sweep.add_gap(f"The page {shorten(tab.path, 80)} is too large to be checked for accessibility.")
            else:
                sweep.add_flaws(findings.of_accessibility(tab, width))
        for width, image in images.items():
            sweep.add_picture(tab.path, title or "", width, image)
        if has_reloaded:
            tab.resize(*SCREENS["desktop"])
            tab.reload()
        if tab.errors.lacks_outside_parts:
            sweep.add_gap(_NO_OUTSIDE_PARTS)

    def _needs_reload(self, survey: dict[str, Any], cuts: list[Flaw]) -> bool:
        """A script may lay a page out only as it loads. A page that has only just loaded has nothing to lose."""
        answer = self._tab.navigation.answer
        has_just_loaded = answer is not None and answer.is_shown
        may_differ = survey["hasScripts"] and survey["hasViewportTag"]
        return has_just_loaded and may_differ and not all(map(self._sweep.knows, cuts))

    def _take_errors(self, path: str) -> None:
        for key, text in self._open_tab.errors.take().items() if self._open_tab else ():
            self._report("error", path, text, key)

    def _report(self, kind: Any, path: str, text: str, key: str) -> None:
        self._sweep.add_flaws([findings.flaw(kind, path, text=text, key=key)])


def _place_after(way: Way | None, path: str) -> Place:
    if way is None or way is START:
        return Place(path)
    is_same_page = not way.path and path == way.source.path
    return Place(path, (*way.source.presses, way.control) if is_same_page else (), way.source.depth + 1)
