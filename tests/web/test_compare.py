"""The part of a comparison that the inspector shows."""

from tests.web.pages import words


def test_the_inspector_compares_from_the_record_and_offers_no_action(client):
    assert "/compare?a=main" in client.get("").text
    page = client.get("compare").text
    assert "Multiply numbers task done to do" in words(page)
    assert '-    "mul": lambda a, b: a * b,' in page.replace("&#34;", '"')
    assert "what-if" not in page + client.get("decisions").text
    assert "compare.js" not in page
    assert "No step, marker or branch is called 'nowhere'" in words(client.get("compare?a=nowhere").text)
