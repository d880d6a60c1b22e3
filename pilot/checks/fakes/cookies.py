"""A cookie jar for an app whose clock has been moved."""

import re
from email.utils import formatdate, mktime_tz, parsedate_tz
from http.client import HTTPMessage, HTTPResponse
from http.cookiejar import Cookie, CookieJar, CookiePolicy
from types import SimpleNamespace
from typing import Any
from urllib.request import Request

from pilot.checks.fakes.control import Fakes

_FAR_AHEAD = 2**33


class AppTimeCookies(CookieJar):
    """Reads expiry dates by the app's clock. By the real one, a sign-in of last March would be over at once."""

    def __init__(self, fakes: Fakes, policy: CookiePolicy) -> None:
        super().__init__(policy)
        self._fakes = fakes

    def make_cookies(self, response: HTTPResponse, request: Request) -> list[Cookie]:
        if not self._fakes.offset:
            return list(super().make_cookies(response, request))
        headers = HTTPMessage()
        for line in response.headers.get_all("Set-Cookie", []):
            headers["Set-Cookie"] = re.sub(r"(?i)(;\s*expires=)([^;]+)", self._in_real_time, line)
        shifted: Any = SimpleNamespace(info=lambda: headers)
        return list(super().make_cookies(shifted, request))

    def _in_real_time(self, expiry: re.Match[str]) -> str:
        if not (moment := parsedate_tz(expiry[2])):
            return expiry[0]
        seconds = min(max(mktime_tz(moment) - self._fakes.offset, 0), _FAR_AHEAD)
        return expiry[1] + formatdate(seconds, usegmt=True)
