"""Reduces a page to its prose and its code blocks."""

import re
import warnings
from html.parser import HTMLParser

from pilot.websearch.fetch import Page

_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
_SKIPPED = {"script", "style", "noscript", "template", "svg", "title", "nav", "footer", "aside", "button", "select"}
_BLOCKS = {"p", "div", "section", "article", "blockquote", "table", "ul", "ol", "dl", "h1", "h2", "h3", "h4", "h5"}
_LINES = {"br", "li", "tr", "dt", "dd"}


def printable(text: str) -> str:
    """Without what could steer a terminal, or hide words from the person who reads along."""
    return _UNPRINTABLE.sub("", text)


def text_of(page: Page) -> str:
    """Paragraphs with blank lines between them, and code in fences."""
    text = printable(page.text)
    return printable(_by_trafilatura(text) or _by_tags(text)) if page.is_html else text


def _by_trafilatura(html: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of SOCKS support for downloads it never makes here.
            import trafilatura
    except ImportError:
        return None
    try:
        return trafilatura.extract(html, output_format="markdown", favor_recall=True, fast=True)
    except (RecursionError, ValueError):
        return None


def _by_tags(html: str) -> str:
    reader = _TextReader()
    # An unfinished tag at the end is dropped by not closing the reader, which on some Pythons takes quadratic time.
    reader.feed(html.replace("<![", "<!") + "\n")
    return re.sub(r"\n{3,}", "\n\n", "".join(reader.pieces)).strip()


class _TextReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._skipping = 0
        self._in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._skipping += tag in _SKIPPED
        if tag == "pre" and not self._in_code:
            self._add("\n\n```\n")
            self._in_code = True
        elif tag in _LINES:
            self._add("\n")
        elif not self._in_code:
            self._add("\n\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")

    def handle_endtag(self, tag: str) -> None:
        if tag in _SKIPPED:
            self._skipping = max(0, self._skipping - 1)
        elif tag == "pre" and self._in_code:
            self._add("```\n\n" if self.pieces[-1].endswith("\n") else "\n```\n\n")
            self._in_code = False
        elif tag in _BLOCKS:
            self._add("\n" if self._in_code else "\n\n")

    def handle_data(self, data: str) -> None:
        if not self._in_code:
            data = re.sub(r"\s+", " ", data)
            data = data.lstrip() if self.pieces[-1].endswith("\n") else data
        self._add(data)

    def _add(self, piece: str) -> None:
        if piece and not self._skipping:
            self.pieces.append(piece)
