"""Whole builds in the browser."""

import pytest

from tests.support import calculator as calc

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser


def test_a_build_that_waits_goes_on_from_the_page(pilot, model, app_url, page):
    model.say(calc.one_task())
    pilot.new(status=3)
    page.goto(app_url)
    for label in ("Approve the spec", "Approve the plan", "Approve and commit"):
        page.get_by_role("button", name=label).click()
    expect(page.locator("#status")).to_have_text("Done")
    assert pilot.subjects() == ["Add numbers"]
