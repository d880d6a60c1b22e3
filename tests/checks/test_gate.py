"""What the browser may reach beyond the app. A server on loopback plays the public one."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pilot.checks.browser.gate import Gate, is_public


def test_which_addresses_are_public():
    inside = ["127.0.0.2", "0.0.0.0", "::1", "::ffff:127.0.0.1", "10.1.2.3", "192.168.0.9", "169.254.7.7", "fe80::7"]
    assert not any(map(is_public, inside))
    assert is_public("93.184.215.14")


@pytest.fixture
def public(monkeypatch):
    monkeypatch.setattr("pilot.checks.browser.gate.is_public", lambda _: True)
    monkeypatch.setattr("pilot.checks.browser.gate.getproxies", dict)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        yield server


def test_a_public_address_is_open_only_with_the_network_on(public):
    with closing(Gate(list, network=False)) as gate, pytest.raises(PermissionError):
        gate.connect(*public.getsockname())
    with closing(Gate(list, network=True)) as gate, gate.connect(*public.getsockname()) as connection:
        assert connection.getpeername() == public.getsockname()


def test_the_users_own_proxy_is_used(public, monkeypatch):
    port = public.getsockname()[1]
    monkeypatch.setattr("pilot.checks.browser.gate.getproxies", lambda: {"https": f"http://ann:pw@127.0.0.1:{port}"})
    monkeypatch.setattr("pilot.checks.browser.gate.proxy_bypass", lambda _: False)
    with closing(Gate(list, network=True)) as gate, ThreadPoolExecutor(1) as pool:
        connecting = pool.submit(gate.connect, "127.0.0.1", port)
        with public.accept()[0] as proxy:
            asked = proxy.recv(1000)
            proxy.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            connecting.result().close()
    assert asked.startswith(b"CONNECT 127.0.0.1:%d " % port)
    assert b"Proxy-Authorization: Basic YW5uOnB3" in asked
