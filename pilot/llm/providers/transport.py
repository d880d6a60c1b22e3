"""What the HTTP adapters share: deadlines on a stream, and one reading of both SDKs' errors."""

import json
import math
import re
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from types import ModuleType
from typing import Any

import httpx2
from socksio import SOCKSError

from pilot.llm.adapter import Arrival, Failure
from pilot.llm.observer import Observer
from pilot.llm.providers.endpoints import Endpoint

_GLANCE_SECONDS = 0.1
_STATED_WAIT = re.compile(r"(?:try again in |retry in |retrydelay\W+)((?:\d+(?:\.\d+)? ?(?:ms|[hms]))+)")
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


class Watchdog:
    """Ends a stream that is cancelled, or falls silent. A socket timeout has one length, and keep-alives reset it."""

    def __init__(self, endpoint: Endpoint, observer: Observer, output_limit: int) -> None:
        self._observer = observer
        self._settings = endpoint.settings
        self._changed = threading.Condition()
        self._thinking_seconds = endpoint.thinking_seconds(output_limit)
        self._deadline = time.monotonic() + self._thinking_seconds
        self.timeout = endpoint.timeout(self._thinking_seconds)
        """For the request, up to the headers of its response."""
        self._finished = False
        self.heard_any = False
        self.expired = False

    def heard(self) -> None:
        """A token arrived."""
        self.heard_any = True
        self._allow(self._settings.idle_timeout)

    def thinking(self) -> None:
        """The model began something that is not streamed, so the next token is like a first one."""
        self._allow(max(self._thinking_seconds, self._settings.idle_timeout))

    @contextmanager
    def watching(self, response: httpx2.Response) -> Iterator[None]:
        # The request's own read timeout has bounded the wait for headers; the body is timed here.
        response.request.extensions["timeout"]["read"] = None
        connection = response.extensions["network_stream"].get_extra_info("socket")
        threading.Thread(target=self._watch, args=(connection,), daemon=True).start()
        try:
            yield
        finally:
            with self._changed:
                self._finished = True
                self._changed.notify()
            response.close()

    def _allow(self, seconds: float) -> None:
        with self._changed:
            earlier, self._deadline = self._deadline, time.monotonic() + seconds
            if self._deadline < earlier:
                self._changed.notify()

    def _watch(self, connection: socket.socket) -> None:
        with self._changed:
            while (
                not (self._finished or self._observer.is_cancelled) and (left := self._deadline - time.monotonic()) > 0
            ):
                self._changed.wait(min(left, _GLANCE_SECONDS))
            if not self._finished:
                self.expired = True
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def attempt(sdk: ModuleType, endpoint: Endpoint, arrival: Arrival, output_limit: int) -> Iterator[Watchdog]:
    """Turn an SDK's exceptions into `Failure`, but let a stream that breaks after its first token end as cut."""
    watchdog = Watchdog(endpoint, arrival.observer, output_limit)
    try:
        yield watchdog
    except (sdk.APIConnectionError, httpx2.TransportError, SOCKSError) as error:
        if not watchdog.heard_any and not watchdog.expired:
            raise _connection_failure(error.__cause__ or error, endpoint) from None
    except sdk.APIError as error:
        response = getattr(error, "response", None)
        status = response.status_code if response is not None and response.status_code != 200 else None
        failure = failure_from(error.body or error.message, endpoint, status)
        if response is not None and (wait := _retry_after(response.headers)) is not None:
            failure.retry_after = wait
        failure.usage = arrival.usage
        raise failure from None
    except (json.JSONDecodeError, UnicodeDecodeError):
        if not watchdog.heard_any:
            raise Failure("its stream is not JSON", kind="dropped") from None
    if watchdog.expired and not watchdog.heard_any:
        raise Failure("no first token in time", kind="silent", usage=arrival.usage)


def failure_from(body: object, endpoint: Endpoint, status: int | None = None) -> Failure:
    """Read an error body. Providers nest it differently: in `error`, in a list, or as bare text."""
    if isinstance(body, list) and body:
        return failure_from(body[0], endpoint, status)
    if not isinstance(body, dict):
        return Failure(endpoint.scrub(str(body)), status=status, retry_after=_stated_wait(body))
    if body.get("error"):
        return failure_from(body["error"], endpoint, status)
    code, window, metadata = body.get("code"), body.get("n_ctx"), body.get("metadata")
    upstream = metadata.get("raw", "") if isinstance(metadata, dict) else ""
    return Failure(
        endpoint.scrub(f"{body.get('message') or body.get('detail') or body} {upstream}"),
        status=status or (code if isinstance(code, int) and 400 <= code < 600 else None),
        code=" ".join(str(body[key]) for key in ("type", "code", "error_code", "param", "details") if body.get(key)),
        retry_after=_stated_wait(body),
        window=window if isinstance(window, int) else None,
    )


def require_stream(response: httpx2.Response) -> None:
    """A web page or an unstreamed answer would otherwise look like a stream that is cut every time."""
    kind = response.headers.get("content-type", "").partition(";")[0]
    if kind in ("text/html", "application/json"):
        raise Failure(f"it sent {kind} instead of an event stream", status=406)


def count(record: Any, *path: str) -> int:
    """A number from a usage record, any level of which an endpoint may leave out."""
    for name in path:
        record = getattr(record, name, None)
    return record if isinstance(record, int) and record > 0 else 0


def _connection_failure(cause: BaseException, endpoint: Endpoint) -> Failure:
    message = endpoint.scrub(str(cause) or type(cause).__name__)
    if isinstance(cause, httpx2.ReadTimeout):
        return Failure("no first token in time", kind="silent")
    if isinstance(cause, httpx2.ProxyError | SOCKSError):
        return Failure(f"the proxy failed: {message}", kind="unreachable")
    unreachable = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
    return Failure(message, kind="unreachable" if unreachable else "dropped")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / per_second):
                return max(0, seconds)
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _stated_wait(body: object) -> float | None:
    """Read from the whole body, since Gemini states its wait far behind the part of a message that is shown."""
    waits = (
        sum(float(number) * _SECONDS_IN[unit] for number, unit in re.findall(r"([\d.]+) ?(ms|[hms])", written))
        for written in _STATED_WAIT.findall(str(body).lower())
    )
    return max(waits, default=None)
