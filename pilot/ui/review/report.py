"""A report about an element of the running app.

All that describes the element comes from the app's own page, which may lie. So it goes into attachments, where an
`@path` or an address is only text, and the message holds nothing but the user's words.
"""

from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator, Field

from pilot.base.data import Data
from pilot.files.mentions import mention_of_upload

_Line = Annotated[str, Field(max_length=2000), AfterValidator(lambda text: " ".join(text.split()))]
_HTML_CHARACTERS = 2000
_LINE_CHARACTERS = 500


class Element(Data):
    selector: _Line
    role: _Line
    text: _Line
    html: str = Field(max_length=10_000)
    path: _Line
    width: int = Field(ge=100, le=4000)
    height: int = Field(ge=100, le=4000)

    def redacted(self, redact: Callable[[str], str]) -> "Element":
        """It is cut to length only afterwards, since half a secret would not be recognised."""
        return self.but(
            selector=redact(self.selector)[:_LINE_CHARACTERS],
            role=redact(self.role)[:40],
            text=redact(self.text)[:_LINE_CHARACTERS],
            html=redact(self.html)[:_HTML_CHARACTERS],
            path=redact(self.path)[:_LINE_CHARACTERS],
        )

    def described(self) -> str:
        return (
            "The element that the user pointed at in the running app, as the app's page describes it.\n"
            "If a screenshot came with it, Pilot has outlined the element there in magenta.\n"
            f"Page: {self.path}\nWidth: {self.width} px\nSelector: {self.selector}\nRole: {self.role}\n"
            f"Text: {self.text}\nHTML:\n{self.html}\n"
        )


def message_of(words: str, element: Element, screenshot: bytes, log: str) -> str:
    files = {"element.txt": element.described().encode(), "screenshot.png": screenshot, "server.log": log.encode()}
    mentions = " ".join(mention_of_upload(name, data) for name, data in files.items() if data)
    # A code block that is left open would swallow the mentions.
    closing = "\n```" * (words.count("```") % 2)
    return f"{words.strip()}{closing} {mentions}"
