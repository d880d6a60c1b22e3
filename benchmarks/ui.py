"""Measures how soon an event reaches the page of `pilot ui`.

    python benchmarks/ui.py [--steps N] [--events N]

The record is the inspector benchmark's. This process adds events to it, as a build in a terminal would, while the real
`pilot ui` serves a real Chromium. The time runs from before the event is committed until the frame that shows it.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inspector import Writer
from playwright.sync_api import Page, sync_playwright

from pilot.checks.browser.chromium import find_browser
from pilot.project.project import writing
from pilot.schema.events import Note
from pilot.store.record import Record
from pilot.ui.workspace import key_of

AWAIT_NOTE = """(text) => void (window.shownAt = new Promise((resolve) => {
  const story = document.querySelector("#story");
  new MutationObserver((_, observer) => {
    if (!story.lastElementChild.textContent.includes(text)) return;
    observer.disconnect();
    requestAnimationFrame(() => resolve(Date.now()));
  }).observe(story, { childList: true, subtree: true });
}))"""


def delays(record: Record, page: Page, events: int) -> list[float]:
    """In milliseconds. Each event begins a step of its own, so that all of the page must be looked at again."""
    history, found = record.history, []
    for number in range(events):
        page.evaluate(AWAIT_NOTE, text := f"Event {number}.")
        time.sleep(random.uniform(0.1, 0.2))
        began = time.time()
        with record.transaction():
            step = history.child_of(history.head, "develop", "Developer")
            history.branch.step_id = step.id
            record.effects.add_event(step, Note(text=text))
        found.append(page.evaluate("shownAt") - began * 1000)
    return found


def measure(root: Path, record: Record, events: int) -> None:
    command = [sys.executable, "-m", "pilot", "ui", "-C", str(root), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, sync_playwright() as driver:
        try:
            url = json.loads(server.stdout.readline())["url"]
            page = driver.chromium.launch(executable_path=find_browser(), args=["--no-proxy-server"]).new_page()
            page.goto(f"{url}apps/{key_of(root)}/")
            page.wait_for_selector("#status .tag")
            found = sorted(delays(record, page, events))
        finally:
            server.terminate()
    print("| Steps | Events | Median, ms | 95th percentile, ms | Slowest, ms | Load |\n|--:|--:|--:|--:|--:|--:|")
    figures = (statistics.median(found), found[int(0.95 * (events - 1))], found[-1])
    columns = " | ".join(f"{each:.0f}" for each in figures)
    print(f"| {record.history.newest_id - events:,} | {events} | {columns} | {os.getloadavg()[0]:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--events", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "app"
        os.environ["XDG_CONFIG_HOME"] = folder
        with writing(root, create=True) as project:
            with project.record.transaction():
                Writer(project.record).write(options.steps)
            measure(root, project.record, options.events)


if __name__ == "__main__":
    main()
