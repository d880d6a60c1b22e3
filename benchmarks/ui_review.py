"""Measures the review of a large diff in `pilot ui`.

    python -m benchmarks.ui_review [--lines N]

The scripted model makes the change in a chat turn: half of it is one new file, and half is small hunks in ten others.
The real `pilot ui` serves a real Chromium, in which every hunk is judged by key, and the review is sent.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from pilot.checks.browser.chromium import find_browser
from pilot.ui.workspace import key_of
from tests.support import replies as say
from tests.support.driver import COMMAND, Pilot
from tests.support.scripted import Reply, ScriptedModel

FILES = 10
LINES_OF_A_HUNK = 10
PAINTED = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))))"
ASKED = "performance.getEntriesByType('resource').find((each) => each.name.endsWith('/change')).startTime"
TIME_KEYS = f"""() => {{
  window.delays = [];
  addEventListener("keydown", async (event) => delays.push(await {PAINTED} - event.timeStamp));
}}"""


class ApprovingModel(ScriptedModel):
    """A large change is judged in several calls, and each passes every hunk."""

    def reply_to(self, request: dict) -> Reply:
        is_judging = "Hunk Reviewer" in self.role_of(request)
        return say.decision("Hunk Reviewer", verdicts=[]) if is_judging else super().reply_to(request)


def code(name: str, lines: int) -> str:
    return "".join(f'{name}_{n} = max(len("text {n}"), {n})  # Line {n}.\n' for n in range(lines))


def module(name: str, hunks: int) -> str:
    return "".join(code(f"same{n}", 8) + code(f"{name}{n}", LINES_OF_A_HUNK // 2) for n in range(hunks))


def bring_to_review(root: Path, lines: int) -> None:
    model, hunks = ApprovingModel(), lines // 2 // LINES_OF_A_HUNK // FILES
    os.environ.update(PILOT_MODEL="compatible:scripted", PILOT_BASE_URL=model.url)
    pilot = Pilot(root, model)
    pilot.existing({f"module{n}.py": module("old", hunks) for n in range(FILES)})
    edits = [say.edit(f"module{n}.py", module("old", hunks), module("new", hunks)) for n in range(FILES)]
    model.say(Reply("Developer", calls=[*edits, say.write("whole.py", code("whole", lines // 2))]))
    model.say(Reply("Developer", "Done."))
    pilot("chat", "Rename them", status=3)
    model.close()


def review(page: Page, address: str) -> dict[str, str]:
    page.goto(address)
    page.wait_for_selector(".rv-row")
    shown = page.evaluate(PAINTED)
    page.wait_for_selector(".hl-string")
    coloured, asked = page.evaluate(PAINTED), page.evaluate(ASKED)
    lines, hunks = page.locator(".rv-row:not(.same)").count(), page.locator(".rv-hunk").count()
    page.evaluate(TIME_KEYS)
    for number in range(hunks):
        page.keyboard.press("n" if number % 10 == 9 else "y")
        page.evaluate(PAINTED)
    delays = sorted(page.evaluate("delays"))
    page.keyboard.press("Tab")
    began = time.monotonic()
    page.keyboard.press("Enter")
    page.wait_for_function(f"() => document.querySelectorAll('.rv-hunk').length === {hunks - hunks // 10}")
    return {
        "Changed lines": f"{lines:,}",
        "Hunks": str(hunks),
        "Diff shown, ms": f"{shown - asked:,.0f}",
        "In colour, ms": f"{coloured - asked:,.0f}",
        "Key: median, ms": f"{statistics.median(delays):.0f}",
        "Key: 95th percentile, ms": f"{delays[int(0.95 * (hunks - 1))]:.0f}",
        "Sent, applied and shown again, ms": f"{(time.monotonic() - began) * 1000:,.0f}",
        "Load": f"{os.getloadavg()[0]:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--lines", type=int, default=5000)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "app"
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_CACHE_HOME=folder)
        bring_to_review(root, parser.parse_args().lines)
        command = [*COMMAND, "ui", "-C", str(root), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server, sync_playwright() as driver:
            try:
                url = json.loads(server.stdout.readline())["url"]
                browser = driver.chromium.launch(executable_path=find_browser(), args=["--no-proxy-server"])
                row = review(browser.new_page(), f"{url}apps/{key_of(root)}/")
            finally:
                server.terminate()
    print(f"| {' | '.join(row)} |\n|{'--:|' * len(row)}\n| {' | '.join(row.values())} |")


if __name__ == "__main__":
    main()
