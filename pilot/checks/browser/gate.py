"""The SOCKS proxy through which the browser makes every connection, whether for a page, a worker or a websocket."""

import socket
import threading
from base64 import b64encode
from collections.abc import Callable, Iterable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from ipaddress import IPv6Address, ip_address
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from pilot.checks.server import HOST

_CONNECT_SECONDS = 10.0
_NO_SIGN_IN = b"\x05\x00"
_GRANTED, _REFUSED = (b"\x05" + code + b"\x00\x01" + bytes(6) for code in (b"\x00", b"\x02"))
_BY_NAME = b"\x05\x01\x00\x03"


class Gate(ThreadingTCPServer):
    """`admitted` gives the addresses of the app and its stand-ins. With `network`, public addresses are open too."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, admitted: Callable[[], Iterable[str]], *, network: bool) -> None:
        super().__init__((HOST, 0), _Handler)
        self.url = f"socks5://{HOST}:{self.server_address[1]}"
        self._admitted, self._network = admitted, network
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """A connection that broke off shows in the browser, and not on the user's terminal."""

    def connect(self, host: str, port: int) -> socket.socket:
        for own in map(urlsplit, self._admitted()):
            if port == own.port and host in (own.hostname, "localhost", HOST):
                return socket.create_connection((own.hostname, port), _CONNECT_SECONDS)
        if not self._network:
            raise PermissionError(host)
        addresses = _addresses(host)
        if not all(map(is_public, addresses)):
            raise PermissionError(host)
        proxy = getproxies().get("http" if port == 80 else "https")
        # Behind a proxy, public names may be known to the proxy alone.
        if proxy and "." in host and not proxy_bypass(host):
            return _tunnel(proxy, host, port)
        # By the address that was judged, since a second look-up could give another.
        for address in addresses:
            with suppress(OSError):
                return socket.create_connection((address, port), _CONNECT_SECONDS)
        raise ConnectionError(host)


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        parsed = parsed.ipv4_mapped or parsed
    return parsed.is_global and not parsed.is_multicast


def _addresses(host: str) -> list[str]:
    if host.rstrip(".").rpartition(".")[2] == "localhost":
        return [HOST]
    with suppress(socket.gaierror):
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    return []


def _tunnel(proxy: str, host: str, port: int) -> socket.socket:
    """Through the user's own HTTP proxy."""
    place = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    sign_in = b64encode(unquote(f"{place.username}:{place.password or ''}").encode()).decode()
    connection = HTTPConnection(place.hostname or "", place.port, timeout=_CONNECT_SECONDS)
    connection.set_tunnel(host, port, {"Proxy-Authorization": f"Basic {sign_in}"} if place.username else {})
    connection.connect()
    tunnel: socket.socket = connection.sock
    return tunnel


class _Handler(BaseRequestHandler):
    server: Gate
    request: socket.socket

    def handle(self) -> None:
        self._read(self._read(2)[1])
        self.request.sendall(_NO_SIGN_IN)
        # Chromium gives every host as a name, even one that is an address.
        if self._read(4) != _BY_NAME:
            return
        host, port = self._read(self._read(1)[0]).decode(), int.from_bytes(self._read(2))
        try:
            other = self.server.connect(host.strip("[]"), port)
        except (OSError, ValueError, HTTPException):
            self.request.sendall(_REFUSED)
            return
        with other:
            other.settimeout(None)
            self.request.sendall(_GRANTED)
            sending = threading.Thread(target=_pass_on, args=(self.request, other), daemon=True)
            sending.start()
            _pass_on(other, self.request)
            sending.join()

    def _read(self, size: int) -> bytes:
        return self.request.recv(size, socket.MSG_WAITALL)


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
