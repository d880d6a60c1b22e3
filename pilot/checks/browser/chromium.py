"""One headless Chromium, started when first needed and kept for further checks."""

import os
import shutil
import signal
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from pilot.checks.browser.fence import Fence
from pilot.checks.browser.scripts import script
from pilot.checks.environment import Unrunnable
from pilot.schema.pages import SCREENS

if TYPE_CHECKING:
    from playwright.sync_api import Browser, BrowserContext, Playwright

_PROGRAMS = (
    # The same engine with no user interface, and much quicker to start.
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_FEATURES_OFF = (
    # Even with no window, each profile would draw a toolbar and an address bar. That takes longer than most pages.
    *("InitialWebUI", "PreloadTopChromeWebUI", "WebUIReloadButton"),
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup"),
    # This list replaces Playwright's. Of that, these keep pages predictable, and the browser off the network.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect", "DestroyProfileOnBrowserClose"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "ThirdPartyStoragePartitioning"),
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    "PreconnectToSearch",
)
_INHERITED = ("PATH", "HOME", "TMPDIR", "TZ", "LANG", "XDG_RUNTIME_DIR")

T = TypeVar("T")


def find_browser(setting: str | None = None) -> str:
    """The browser's path. Raises `Unrunnable`, with the remedy, where browser checks cannot run."""
    if find_spec("playwright") is None:
        raise Unrunnable("Browser checks need Playwright. In Pilot's environment, run: pip install playwright")
    if found := next(filter(None, map(shutil.which, [setting] if setting else _PROGRAMS)), None):
        return os.path.abspath(found)  # noqa: PTH100 - a launcher may go by the name of its link
    if setting:
        raise Unrunnable(f"There is no browser at {setting}. Correct the `browser` setting.")
    raise Unrunnable("No browser was found. Install Chromium or Chrome, or name one in the `browser` setting.")


class Chromium:
    """Playwright lives in a thread of its own: it occupies its thread's event loop, and a busy page can block it."""

    def __init__(self, setting: str | None, *, network: bool) -> None:
        self._setting, self._network = setting, network
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._pid: int | None = None
        self._fence: Fence | None = None

    @property
    def fence(self) -> Fence:
        self._fence = self._fence or Fence(network=self._network)
        return self._fence

    def start(self) -> None:
        self._thread.submit(self._started).result()

    def call(self, act: Callable[[], T], timeout: float | None) -> T:
        """Acts in Playwright's thread. At the time limit the browser is ended, which makes `act` fail where it is."""
        acting = self._thread.submit(act)
        try:
            with suppress(TimeoutError):
                acting.exception(timeout)
        finally:
            if not acting.done():
                self._kill()
        return acting.result()

    def new_profile(self, time_zone: str | None = None) -> "BrowserContext":
        """Only from within `call`."""
        width, height = SCREENS["desktop"]
        return self._started().new_context(
            viewport={"width": width, "height": height},
            locale="en-US",
            timezone_id=time_zone,
            permissions=["clipboard-write"],
        )

    def close(self) -> None:
        self._thread.submit(self._close)
        self._thread.shutdown()

    def _started(self) -> "Browser":
        if self._browser and self._pid and self._browser.is_connected():
            return self._browser
        program = find_browser(self._setting)
        from playwright.sync_api import Error, sync_playwright

        if not self._playwright:
            self._playwright = sync_playwright().start()
            self._playwright.selectors.register("around", script("around"))
        # Chromium's own sandbox is not to be had as root, nor inside some others.
        for sandboxed in (True, False) if os.geteuid() else (False,):
            with suppress(Error):
                self._browser = self._playwright.chromium.launch(
                    executable_path=program,
                    args=["--disable-gpu", f"--disable-features={','.join(_FEATURES_OFF)}", *self.fence.options],
                    env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                    chromium_sandbox=sandboxed,
                    timeout=60_000,
                )
                session = self._browser.new_browser_cdp_session()
                self.fence.guard(session)
                processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
                self._pid = next(process["id"] for process in processes if process["type"] == "browser")
                return self._browser
        raise Unrunnable(f"The browser {program} does not start. Repair it, or name another in the `browser` setting.")

    def _kill(self) -> None:
        pid, self._pid = self._pid, None
        if pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _close(self) -> None:
        if self._playwright:
            self._playwright.stop()
        if self._fence:
            self._fence.close()


class Browsers:
    """One for each example that is running, since a page that hangs takes its browser with it."""

    def __init__(self, setting: str | None, *, network: bool) -> None:
        self.setting, self._network = setting, network
        self._idle: deque[Chromium] = deque()

    @contextmanager
    def borrowed(self) -> Iterator[Chromium]:
        try:
            chromium = self._idle.pop()
        except IndexError:
            chromium = Chromium(self.setting, network=self._network)
        try:
            yield chromium
        finally:
            self._idle.append(chromium)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
