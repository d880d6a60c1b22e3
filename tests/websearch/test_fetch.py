import gzip
import shutil
import ssl
import subprocess
import sys
import threading

import pytest

from pilot.websearch.addresses import Unreachable
from pilot.websearch.fetch import MOST_BYTES, MOST_REDIRECTS, Page, fetch


def test_the_connection_goes_to_the_address_that_was_checked(site):
    site.serve("/a", "hello")
    url = site.url("/a", "docs.test")
    assert fetch(url, site.policy) == Page(url, "hello", is_html=True)
    assert site.lookups == ["docs.test"]
    assert site.requests[0].headers["Host"] == f"docs.test:{site.server_port}"


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("openssl"), reason="needs OpenSSL's trust settings")
def test_the_certificate_must_fit_the_name(site, tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=a"
    subprocess.run([*command.split(), "-addext", "subjectAltName=DNS:docs.test"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    site.socket = context.wrap_socket(site.socket, server_side=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    site.serve("/", "hello", Content_Length="5")
    assert fetch(f"https://docs.test:{site.server_port}/", site.policy).text == "hello"
    with pytest.raises(Unreachable, match="certificate"):
        fetch(f"https://other.test:{site.server_port}/", site.policy)


def test_loopback_is_refused_by_default(site):
    with pytest.raises(Unreachable, match="not a public address"):
        fetch(site.serve("/", "private"))
    assert site.requests == []


def test_a_proxy_in_the_environment_is_not_used(site, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url())
    monkeypatch.setenv("no_proxy", "")
    fetch(site.serve("/a", "hello"), site.policy)
    assert site.requests[0].path == "/a"


def test_a_relative_redirect_keeps_the_name_and_no_cookie(site):
    site.serve("/old", status=301, Location="new", Set_Cookie="a=1")
    site.serve("/new", "moved")
    assert fetch(site.url("/old", "docs.test"), site.policy).url == site.url("/new", "docs.test")
    assert "Cookie" not in site.requests[1].headers


@pytest.mark.parametrize(
    "target",
    [
        "http://forbidden.test:{}/b",
        "ftp://docs.test:{}/b",
        "http://me:word@docs.test:{}/b",
        "http://docs.test:{}x/b",
        "data:text/html,{}",
    ],
)
def test_every_redirect_is_checked(site, target):
    site.serve("/b", "private")
    with pytest.raises(Unreachable):
        fetch(site.serve("/a", status=302, Location=target.format(site.server_port)), site.policy)
    assert [request.route for request in site.requests] == ["/a"]


def test_redirects_end(site):
    with pytest.raises(Unreachable, match="too many redirects"):
        fetch(site.serve("/a", status=302, Location="/a"), site.policy)
    assert len(site.requests) == MOST_REDIRECTS + 1


def test_size_is_counted_after_decompression(site):
    url = site.serve("/", gzip.compress(b"a" * MOST_BYTES * 5), Content_Encoding="gzip")
    assert fetch(url, site.policy).text == "a" * MOST_BYTES


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n"])
def test_a_server_that_never_finishes_is_given_up_on(site, start):
    done = threading.Event()

    def drip(request):
        request.wfile.write(start)
        while not done.wait(0.01):
            request.wfile.write(b"a")

    site.routes["/"] = drip
    try:
        with pytest.raises(Unreachable, match="no answer within"):
            fetch(site.url("/"), site.policy, seconds=0.2)
    finally:
        done.set()


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 500},
        {"content_type": "application/pdf"},
        {"Content_Encoding": "gzip"},
        {"Content_Encoding": "gzip, gzip"},
        {"Content_Length": "999"},
    ],
)
def test_unusable_replies_are_unreachable(site, reply):
    with pytest.raises(Unreachable):
        fetch(site.serve("/", "some text", **reply), site.policy)


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("ошибка".encode("cp1251"), "text/plain; charset=windows-1251"),
        ("<meta charset='koi8-r'>ошибка".encode("koi8-r"), "text/html"),
        ("ошибка".encode(), "text/html; charset=nonsense"),
        ("ошибка".encode(), "text/html; charset=punycode"),
    ],
)
def test_character_sets(site, body, content_type):
    assert fetch(site.serve("/", body, content_type=content_type), site.policy).text.endswith("ошибка")
