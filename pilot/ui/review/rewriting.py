"""What the proxy changes in an app's responses, so that they work in a frame on another site."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

PICKER_PATH = "/__pilot__/picker.js"
MOST_PAGE_BYTES = 32_000_000
_DROPPED = ("x-frame-options", "connection", "keep-alive", "strict-transport-security", "alt-svc")
_COOKIE_SCOPES = ("domain", "samesite", "secure", "partitioned")
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<!--.*?-->|<\?xml[^>]*>|<!doctype[^>]*>|<html(?:\s[^>]*)?>|<head(?:\s[^>]*)?>)*",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Rewriter:
    origin: str
    """The proxy's, as the browser knows it."""
    page_origin: str
    """That of Pilot's page, which alone may frame the app."""
    app_port: int
    nonce: str

    def headers(self, given: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        for name, value in given:
            match name.lower():
                case "set-cookie":
                    yield name, _framed_cookie(value)
                case "location" | "refresh" | "hx-redirect" | "hx-location":
                    yield name, self._addresses(value)
                case "content-security-policy" | "content-security-policy-report-only":
                    yield name, ", ".join(map(self._policy, value.split(",")))
                case other if other not in _DROPPED:
                    yield name, value
        yield "Content-Security-Policy", f"frame-ancestors {self.page_origin} 'self'"

    def page(self, html: bytes) -> bytes:
        """The picker comes before any script or policy of the page, but after its doctype."""
        html = self._addresses(html.decode("latin-1")).encode("latin-1")
        opening = _OPENING.match(html)
        at = opening.end() if opening else 0
        return html[:at] + f'<script src="{PICKER_PATH}" nonce="{self.nonce}"></script>'.encode() + html[at:]

    def _addresses(self, text: str) -> str:
        """An app that spells out its own $PORT would lead the frame past the proxy."""
        return re.sub(rf"http://(?:127\.0\.0\.1|localhost|0\.0\.0\.0|\[::1?\]):{self.app_port}\b", self.origin, text)

    def _policy(self, policy: str) -> str:
        """It stays in force, so that the app behaves as it will. Only the frame and the picker are let in."""
        directives: dict[str, list[str]] = {}
        for name, *sources in filter(None, map(str.split, policy.split(";"))):
            directives.setdefault(name.lower(), sources)
        for name in ("frame-ancestors", "upgrade-insecure-requests"):
            directives.pop(name, None)
        ruling = next((name for name in ("script-src-elem", "script-src", "default-src") if name in directives), None)
        if ruling:
            sources = [each for each in directives[ruling] if each != "'none'"]
            # A nonce would switch 'unsafe-inline' off, and 'strict-dynamic' ignores addresses.
            picker = f"'nonce-{self.nonce}'" if "'strict-dynamic'" in sources else self.origin + PICKER_PATH
            directives["script-src-elem"] = [*sources, picker]
        return "; ".join(" ".join([name, *sources]) for name, sources in directives.items())


def _framed_cookie(cookie: str) -> str:
    """A frame on another site keeps only such cookies. Being partitioned, they leave those of `pilot run` alone."""
    pair, *attributes = (part.strip() for part in cookie.split(";"))
    kept = [each for each in attributes if each and each.partition("=")[0].strip().lower() not in _COOKIE_SCOPES]
    return "; ".join([pair, *kept, "SameSite=None", "Secure", "Partitioned"])


def decompressed(body: bytes, encoding: str) -> bytes | None:
    """None for what cannot be read. Such a page is passed on as it is, without the picker."""
    if encoding in ("", "identity"):
        return body
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS) if encoding in ("gzip", "x-gzip", "deflate") else ():
        inflater = zlib.decompressobj(window)
        try:
            plain = inflater.decompress(body, MOST_PAGE_BYTES)
        except zlib.error:
            continue
        return plain if inflater.eof else None
    return None
