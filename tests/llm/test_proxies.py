import os
import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from pilot.base.errors import UsageError
from pilot.llm.errors import ModelError
from tests.llm.streams import anthropic, chat, responses
from tests.llm.support import ask, model_at

REPLIES = {"compatible:coder": chat, "anthropic:claude-x": anthropic, "openai:gpt-x": responses}
every_api = pytest.mark.parametrize("spec", REPLIES)


class Socks(BaseRequestHandler):
    """Takes any SOCKS 5 request to the test's own endpoint."""

    def handle(self):
        client = self.request
        for answer in self.server.handshake:
            client.recv(512)
            client.sendall(answer)
        if len(self.server.handshake) < 2:
            return
        self.server.connections += 1
        with socket.create_connection(self.server.target) as target:
            other = {client: target, target: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(server, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    # Only a remote endpoint is reached through a proxy, so the loopback one has to pass for that.
    monkeypatch.setattr("pilot.llm.providers.endpoints.is_loopback", lambda _: False)
    with ThreadingTCPServer(("127.0.0.1", 0), Socks) as socks:
        socks.daemon_threads, socks.target, socks.connections = True, server.server_address, 0
        socks.handshake = [b"\5\0", b"\5\0\0\1" + bytes(6)]
        socks.place = f"127.0.0.1:{socks.server_address[1]}"
        monkeypatch.setenv("ALL_PROXY", f"socks5://{socks.place}")
        threading.Thread(target=socks.serve_forever, args=(0.005,), daemon=True).start()
        yield socks
        socks.shutdown()


@every_api
def test_a_socks_proxy_is_used(server, observer, proxy, spec):
    server.script(REPLIES[spec]("Hello"))
    assert model_at(server, spec).send(ask(), observer).message.text == "Hello"
    assert proxy.connections == len(server.headers)


@every_api
def test_a_proxy_that_does_not_speak_socks_ends_in_one_line(server, observer, proxy, spec):
    proxy.handshake = [b"HTTP/1.1 400 Bad Request\r\n\r\n"]
    with pytest.raises(ModelError, match="proxy"):
        model_at(server, spec).send(ask(), observer)


@every_api
@pytest.mark.parametrize("scheme", ["socks", "socks4"])
def test_a_proxy_of_an_unknown_kind_is_named(server, observer, proxy, monkeypatch, spec, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:password@{proxy.place}")
    with pytest.raises(UsageError, match=f"ALL_PROXY names a {scheme}://.*socks5://") as raised:
        model_at(server, spec).send(ask(), observer)
    assert "password" not in str(raised.value)
