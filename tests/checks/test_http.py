import socket

import pytest

from pilot.checks.environment import FaultyExample
from pilot.checks.http import app_path
from pilot.checks.server import serving
from pilot.schema.checks import Stack
from pilot.schema.examples import Exchange, HttpExample
from tests.checks.conftest import PYTHON, SHOP, check_of


def asks(request, status=200, output="", match="contains", **more):
    method, path = request.split(" ", 1)
    return Exchange(method=method, path=path, status=status, match=match, output=output, **more)


def example(*exchanges):
    return HttpExample(exchanges=exchanges)


def test_each_check_gets_a_fresh_server_on_fresh_data(shop):
    adding = asks("POST /items", 201, "application/json", body='{"name": "чай"}')
    check = check_of(example(adding, asks("GET /items", 200, '["чай"]', "json")))
    with shop.checker(SHOP) as checker:
        assert [checker.run(check).summary for _ in range(2)] == ["as expected"] * 2
    assert shop.paths() == ["shop.py"]


def test_cookies_redirects_and_fields_carry_over(shop):
    exchanges = [
        asks("GET /me", 401),
        asks("GET /me", headers=("Authorization: Bearer {{session.token}}",)),
        asks("POST /login", 303, "/me", "exact", body="user=bob"),
        asks("POST /login", 200, '{"name": "ann"}', "json", body="user=ann"),
        asks("GET http://localhost:8000/me"),
        asks("GET /no such page", 404),
    ]
    assert shop.run(example(*exchanges), SHOP).summary == "as expected"


def test_a_redirect_out_of_the_app_is_not_followed(shop):
    assert shop.run(example(asks("GET /away")), SHOP).summary.endswith("expected status 200, got 302")


@pytest.mark.parametrize("address", ["http://example.invalid/", "//example.invalid", "file:///a"])
def test_an_example_names_only_paths_in_the_app(address):
    with pytest.raises(FaultyExample):
        app_path(address)


def test_a_failure_shows_the_log_of_its_request(shop):
    first, second = (shop.run(example(asks("GET /items"), asks("GET /broken")), SHOP) for _ in range(2))
    assert first.summary == "Request 2 of 2: GET /broken: expected status 200, got 500"
    assert "the till is jammed" in first.evidence
    assert '"GET /items' not in first.evidence
    assert first.evidence == second.evidence


def test_a_dropped_connection_fails_with_the_traceback(shop):
    result = shop.run(example(asks("GET /crash")), SHOP)
    assert "no complete response" in result.summary
    assert 'File "shop.py"' in result.evidence


@pytest.mark.parametrize(
    ("run", "timeout", "told"), [(f"{PYTHON} -S -c 1/0", 60, "ZeroDivisionError"), ("sleep 60", 0.2, "$PORT")]
)
def test_a_server_that_does_not_start(project, run, timeout, told):
    result = project.run(example(asks("GET /")), Stack(run=run), timeout=timeout)
    assert (result.status, result.remedy) == ("failed", "")
    assert told in result.summary


def test_the_server_is_stopped_whatever_happens(shop):
    with pytest.raises(KeyboardInterrupt), serving(shop.shell(), SHOP) as server:
        socket.create_connection(("127.0.0.1", server.port)).close()
        raise KeyboardInterrupt
    assert server.process.status is not None


def test_with_the_network_off(shop):
    if shop.shell(network=False).sandbox.kind != "bubblewrap":
        pytest.skip("bubblewrap is not available")
    failing = example(asks("GET /items", output="[]"), asks("GET /broken"))
    assert shop.run(failing, SHOP, network=False).but(seconds=0) == shop.run(failing, SHOP).but(seconds=0)
