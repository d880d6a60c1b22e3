"""The guard as a pure function: nothing here resolves a name or connects."""

from ipaddress import ip_address

import pytest

from pilot.websearch.addresses import AddressPolicy, Unreachable, is_public

NOT_PUBLIC = """
    0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1 240.0.0.1
    255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1 ff0e::1 2001:db8::1 2001::1
    ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1::
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_addresses_off_the_open_internet_are_refused(address):
    with pytest.raises(Unreachable, match="not a public address"):
        AddressPolicy(resolve=lambda host: [address]).addresses_of("docs.test")


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"])
def test_global_addresses_pass(address):
    assert is_public(ip_address(address))


def test_one_private_answer_spoils_a_name():
    with pytest.raises(Unreachable, match="not a public address"):
        AddressPolicy(resolve=lambda host: ["93.184.216.34", "10.0.0.1"]).addresses_of("docs.test")


def test_a_literal_address_is_judged_as_it_stands():
    with pytest.raises(Unreachable, match="not a public address"):
        AddressPolicy(resolve=lambda host: ["93.184.216.34"]).addresses_of("10.0.0.1")


def test_names_without_an_address_are_unreachable():
    def fail(host):
        raise OSError("no such name")

    for resolve in (fail, lambda host: [], lambda host: ["nonsense"]):
        with pytest.raises(Unreachable, match=r"docs\.test"):
            AddressPolicy(resolve=resolve).addresses_of("docs.test")
