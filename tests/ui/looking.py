"""What the tests of the page do again and again."""

import os
from pathlib import Path

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def press(page, *labels):
    for label in labels:
        page.locator("#dock").get_by_role("button", name=label).click()


def asked(page, text):
    expect(page.locator("#asked")).to_contain_text(text)


def reply(page, text):
    page.locator("#question [name=text]").fill(text)
    page.keyboard.press("Enter")


def phase(page, text):
    expect(page.locator("#status .tag")).to_have_text(text)


def inspect(page, name):
    """axe-core finds nothing serious, and nothing is cut off: wide and light, then narrow and dark.

    With UI_PICTURES set to a folder, each is also pictured there.
    """
    script = pytest.importorskip("axe_playwright_python.base").AXE_SCRIPT
    if not page.evaluate("Boolean(window.axe)"):
        page.evaluate(f"() => {{ {script}\n}}")
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 860})
        found = page.evaluate("axe.run({iframes: false, preload: false, resultTypes: ['violations']})")["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(name, each["id"], each["nodes"][0]["html"]) for each in serious] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("UI_PICTURES"):
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=scheme == "dark")
