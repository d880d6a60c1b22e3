"""The files that an example is given."""

import base64
import mimetypes
from collections.abc import Callable

from pilot.base.errors import Refused
from pilot.checks.environment import FaultyExample
from pilot.schema.examples import Fixture


class Fixtures:
    """`put` writes a file into the working folder."""

    def __init__(self, put: Callable[[str, bytes], None]) -> None:
        self._put = put
        self._given: dict[str, bytes] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._given

    def add(self, fixture: Fixture) -> None:
        try:
            self._given[fixture.path] = _content(fixture)
            self._put(fixture.path, self._given[fixture.path])
        except (OSError, ValueError, Refused) as error:
            raise FaultyExample(f"{fixture.path!r} is not a file path inside the working folder") from error

    def content(self, path: str) -> bytes:
        if path not in self._given:
            raise FaultyExample(f"it needs {path!r}, which is not among its files; add a `file` line before that step")
        return self._given[path]


def media_type(path: str, content: bytes) -> str:
    return mimetypes.guess_type(path)[0] or ("application/octet-stream" if b"\0" in content else "text/plain")


def _content(fixture: Fixture) -> bytes:
    if fixture.form == "size":
        # Every byte value, so that an app which treats it as text spoils it.
        size = int(fixture.text)
        return (bytes(range(256)) * (size // 256 + 1))[:size]
    return base64.b64decode(fixture.text) if fixture.form == "base64" else fixture.text.encode(errors="replace")
