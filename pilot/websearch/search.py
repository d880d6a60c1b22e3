"""Searches, reads the top pages, and keeps what bears on the error."""

from concurrent.futures import ThreadPoolExecutor

from pilot.base.data import Data
from pilot.websearch.addresses import PUBLIC_ONLY, AddressPolicy, Unreachable
from pilot.websearch.backends import Backend
from pilot.websearch.extraction import printable, text_of
from pilot.websearch.fetch import Page, fetch
from pilot.websearch.passages import relevant_text

CHARACTERS_PER_PAGE = 1500

_LONGEST_TITLE = 150
_ERROR_TAIL = 1000
"""A long traceback is mostly the app's own lines, and ends in the message."""
_PAGES_AT_ONCE = 8


class Passage(Data):
    """Part of a web page. All three fields are a stranger's words."""

    url: str
    title: str
    text: str


def research(
    query: str, error: str, backend: Backend, pages: int, *, policy: AddressPolicy = PUBLIC_ONLY
) -> list[Passage]:
    """A passage from each of the top pages that loads and is relevant. Only `query` leaves the machine."""
    if pages < 1 or not query.strip():
        return []
    titles: dict[str, str] = {}
    for hit in backend.search(query, pages):
        if hit.url and len(titles) < pages:
            titles.setdefault(hit.url.partition("#")[0], hit.title or "")
    with ThreadPoolExecutor(_PAGES_AT_ONCE) as pool:
        fetched = list(pool.map(lambda url: _page_or_none(url, policy), titles))
    passages: dict[str, Passage] = {}
    for page, title in zip(fetched, titles.values(), strict=True):
        if page and (text := relevant_text(text_of(page), f"{query}\n{error[-_ERROR_TAIL:]}", CHARACTERS_PER_PAGE)):
            line = printable(" ".join(title.split()))[:_LONGEST_TITLE]
            passages.setdefault(page.url, Passage(url=page.url, title=line or page.url, text=text))
    return list(passages.values())


def _page_or_none(url: str, policy: AddressPolicy) -> Page | None:
    try:
        return fetch(url, policy)
    except Unreachable:
        return None
