"""Pictures the page as the user has it: typed text, open dialogs and all.

The picker sends a copy of the document. Pilot's own browser draws that with no script, and can reach nothing but the
app, so no address in the copy is fetched from elsewhere.
"""

from contextlib import closing, suppress
from importlib.resources import files
from urllib.parse import quote

from pilot.base.errors import PilotError
from pilot.checks.browser.chromium import Chromium
from pilot.checks.browser.fence import Reach
from pilot.checks.environment import Unrunnable
from pilot.schema.settings import Settings
from pilot.ui.review.proxy import Proxy
from pilot.ui.review.report import Element

_SECONDS = 30
_LOADING_MILLISECONDS = 4000
_HEADERS = {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": "script-src 'none'"}


def screenshot_of(document: str, element: Element, proxy: Proxy, settings: Settings, *, is_dark: bool) -> bytes:
    path = quote(element.path.partition("#")[0].lstrip("/"), safe="/%?&=+")
    address = f"{proxy.origin}/{path}"
    with closing(Chromium(settings.browser, network=False)) as chromium:
        chromium.fence.visits.append(lambda: Reach(proxy.origin))

        def draw() -> bytes:
            profile = chromium.new_profile()
            from playwright.sync_api import Error

            with suppress(Error):
                pairs = (each.strip().partition("=") for each in proxy.cookies.split(";") if "=" in each)
                profile.add_cookies([{"name": name, "value": value, "url": proxy.origin} for name, _, value in pairs])
            try:
                page = profile.new_page()
                page.set_viewport_size({"width": element.width, "height": element.height})
                page.emulate_media(color_scheme="dark" if is_dark else "light")
                page.route("**", lambda route: route.fulfill(body=document, headers=_HEADERS), times=1)
                page.goto(address, wait_until="commit")
                with suppress(Error):
                    page.wait_for_load_state(timeout=_LOADING_MILLISECONDS)
                page.evaluate(files("pilot.ui.review").joinpath("restore.js").read_text("utf-8"))
                return page.screenshot(animations="disabled", timeout=_LOADING_MILLISECONDS * 2)
            except Error as error:
                raise PilotError("The page could not be drawn.") from error

        try:
            return chromium.call(draw, _SECONDS)
        except Unrunnable as error:
            raise PilotError(str(error)) from error
