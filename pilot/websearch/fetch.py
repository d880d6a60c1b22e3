"""Downloads one untrusted page."""

import re
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pilot.websearch.addresses import PUBLIC_ONLY, AddressPolicy, Unreachable
from pilot.websearch.transfer import read_at_most, with_client

if TYPE_CHECKING:
    import httpx2

MOST_BYTES = 1_000_000
MOST_SECONDS = 15.0
MOST_REDIRECTS = 5

_HTML = ("text/html", "application/xhtml+xml")
_PLAIN = ("text/plain", "text/markdown", "text/x-rst")
_LONGEST_URL = 2000
# The server chooses among Python's codecs, and punycode would take minutes over a megabyte.
_NOT_FOR_PAGES = re.compile("puny|idna|escape", re.IGNORECASE)
_DECLARED_CHARSET = re.compile(rb"<meta[^>]{0,200}charset=[\"']?([\w-]+)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Page:
    url: str
    """Where the redirects ended."""
    text: str
    is_html: bool


def fetch(url: str, policy: AddressPolicy = PUBLIC_ONLY, seconds: float = MOST_SECONDS) -> Page:
    """The page, cut at MOST_BYTES. Raises Unreachable for whatever keeps it from being read."""
    # No proxy: it would make the connection, to an address that was never checked.
    return with_client(lambda client: _follow(client, url, policy), seconds)


def _follow(client: "httpx2.Client", start: str, policy: AddressPolicy) -> Page:
    import httpx2

    url = httpx2.URL(start)
    for _ in range(MOST_REDIRECTS + 1):
        with closing(_open(client, url, policy)) as response:
            if not response.has_redirect_location:
                return _read(str(url), response)
            try:
                url = url.join(response.headers["Location"])
            except ValueError as error:
                raise Unreachable("a redirect leads to a malformed address") from error
    raise Unreachable("too many redirects")


def _open(client: "httpx2.Client", url: "httpx2.URL", policy: AddressPolicy) -> "httpx2.Response":
    import httpx2

    if url.scheme not in ("http", "https") or not url.raw_host or url.userinfo:
        raise Unreachable("only plain http and https addresses are fetched")
    if len(str(url)) > _LONGEST_URL or not 0 < (url.port or 1) < 2**16:
        raise Unreachable("the address is malformed")
    host = url.raw_host.decode("ascii")
    headers = {"Host": url.netloc.decode("ascii"), "Accept": ", ".join(_HTML + _PLAIN)}
    client.cookies.clear()  # They would be filed by address, which unrelated hosts can share.
    failure = None
    for address in policy.addresses_of(host):
        # The name goes only into the header and the certificate check, so a second DNS answer cannot move us.
        pinned = url.copy_with(host=str(address))
        request = client.build_request("GET", pinned, headers=headers, extensions={"sni_hostname": host})
        try:
            return client.send(request, stream=True)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            failure = error
    raise Unreachable(f"{host} could not be reached: {failure}")


def _read(url: str, response: "httpx2.Response") -> Page:
    if not response.is_success:
        raise Unreachable(f"the page answered {response.status_code}")
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if media_type not in _HTML + _PLAIN:
        raise Unreachable("the page is not text")
    return Page(url, _decoded(read_at_most(response, MOST_BYTES), response.charset_encoding), media_type in _HTML)


def _decoded(body: bytes, charset: str | None) -> str:
    if not charset and (declared := _DECLARED_CHARSET.search(body[:2000])):
        charset = declared[1].decode("ascii")
    if not charset or _NOT_FOR_PAGES.search(charset):
        charset = "utf-8"
    try:
        return body.decode(charset, "replace")
    except (LookupError, ValueError):
        return body.decode("utf-8", "replace")
