"""HTTP within a limit of time and of size, for search services and pages alike."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from pilot.websearch.addresses import Unreachable

if TYPE_CHECKING:
    import httpx2

Result = TypeVar("Result")

# The library inflates gzip a piece at a time, so a small download cannot swell past the limit unseen.
_HEADERS = {"User-Agent": "pilot-builder", "Accept-Encoding": "gzip"}


def with_client(work: "Callable[[httpx2.Client], Result]", seconds: float, *, use_proxy: bool = False) -> Result:
    """Runs `work` with a client that follows no redirects, and gives up after `seconds` in all."""
    import httpx2

    outcome: Future[Result] = Future()

    def run(client: httpx2.Client) -> None:
        try:
            outcome.set_result(work(client))
        except Exception as error:
            outcome.set_exception(error)

    timeout = httpx2.Timeout(seconds, connect=seconds / 3)
    # Two hosts can share an address, and each must show its own certificate.
    no_reuse = httpx2.Limits(max_keepalive_connections=0)
    trust = httpx2.create_ssl_context()  # Honours SSL_CERT_FILE even where proxy variables are ignored.
    with httpx2.Client(headers=_HEADERS, timeout=timeout, limits=no_reuse, verify=trust, trust_env=use_proxy) as client:
        # Socket timeouts bound neither a name lookup nor a server that sends a byte now and then.
        # Closing the client ends a thread that has overrun.
        threading.Thread(target=run, args=(client,), daemon=True).start()
        try:
            return outcome.result(seconds)
        except (TimeoutError, httpx2.TimeoutException) as error:
            raise Unreachable(f"no answer within {seconds:g} seconds") from error
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            raise Unreachable(str(error) or type(error).__name__) from error


def read_at_most(response: "httpx2.Response", limit: int) -> bytes:
    """The start of the body, counted after decompression."""
    if response.headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip", "deflate"):
        raise Unreachable("the reply is compressed in a way that was not asked for")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) >= limit:
            break
    return bytes(body[:limit])
