"""Runs a browser example, and gathers the evidence."""

import re
from collections.abc import Sequence
from contextlib import suppress

from playwright.sync_api import BrowserContext, Error

from pilot.checks.browser import actions
from pilot.checks.browser.watcher import Watcher
from pilot.checks.environment import FaultyExample, Finding
from pilot.checks.results.evidence import timeless
from pilot.checks.script.printing import text_of
from pilot.checks.server import Server
from pilot.schema.examples import BrowserAction, BrowserExample

_LOAD_MILLISECONDS = 30_000
_LOOK_MILLISECONDS = 5000


def run_steps(
    context: BrowserContext, server: Server, example: BrowserExample, sign_in: Sequence[BrowserAction]
) -> Finding:
    if not example.steps:
        raise FaultyExample("it has no steps")
    if example.signed_in and not sign_in:
        raise FaultyExample("it is signed in, but there are no sign-in steps")
    steps = [*(sign_in if example.signed_in else ()), *example.steps]
    if steps[0].action != "open":
        steps.insert(0, BrowserAction(action="open", target="", value="/"))
    context.set_default_timeout(max(actions.PATIENCE_SECONDS, 2) * 1000)
    context.set_default_navigation_timeout(_LOAD_MILLISECONDS)
    watcher = Watcher(context, server.url)
    actor = actions.Actor(watcher, server.url, example.files)
    position = 0
    for index, step in enumerate(steps):
        # An expectation fails because of the action before it, so the log starts there.
        if index and not step.action.startswith("expect_"):
            position = len(server.log())
        if fault := _attempt(actor, watcher, step, last=index == len(steps) - 1):
            sections = {
                "Steps so far": text_of(steps[: index + 1]),
                "The last of them failed": fault,
                "Console": timeless("\n".join(watcher.console)),
                "Server log for this step": server.log_since(position),
                "Page": f"{watcher.page.url.removeprefix(server.url)}\n{_accessibility_tree(watcher)}",
            }
            summary = f"Step {index + 1} of {len(steps)}: {text_of([step])}: {fault.splitlines()[0]}"
            return Finding(False, summary, sections, screenshot=_screenshot(watcher))
    return Finding(True, "as expected", screenshot=_screenshot(watcher))


def _attempt(actor: actions.Actor, watcher: Watcher, step: BrowserAction, *, last: bool) -> str:
    fault = ""
    try:
        actor.perform(step)
        if last:
            watcher.settle()
    except actions.Unmet as unmet:
        fault = str(unmet)
    except Error as error:
        fault = _explain(error)
    return "\n".join(dict.fromkeys(watcher.faults)) or fault


def _explain(error: Error) -> str:
    """Playwright's message without its log of retries, which differs from run to run."""
    headline, _, log = error.message.partition("\n")
    if "has been closed" in headline or "crashed" in headline:
        return "the page crashed, or did not finish within the time limit"
    obstacles = re.findall(r"- (element is not \w+|.* intercepts pointer events|did not find some options)", log)
    if 'waiting for event "download"' in error.message:
        obstacles = ["no download started"]
    return obstacles[-1] if obstacles else re.sub(r"Timeout \d+ms exceeded", "timed out", headline) or "it failed"


def _accessibility_tree(watcher: Watcher) -> str:
    with suppress(Error):
        return watcher.page.locator("body").aria_snapshot(timeout=_LOOK_MILLISECONDS) or "(blank)"
    return "(does not respond)"


def _screenshot(watcher: Watcher) -> bytes:
    with suppress(Error):
        return watcher.page.screenshot(timeout=_LOOK_MILLISECONDS, animations="disabled")
    return b""
