"""Decides which addresses a page may be fetched from. Nothing here opens a connection."""

import re
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TypeAlias
from urllib.parse import urlsplit

from pilot.base.errors import PilotError

Address: TypeAlias = IPv4Address | IPv6Address

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Not on the open internet, though some or all versions of `ipaddress` call them global.
_ALSO_PRIVATE = (
    ip_network("168.63.129.16/32"),  # Azure's services for its own machines
    ip_network("192.0.0.0/24"),
    ip_network("192.88.99.0/24"),
    ip_network("2002::/16"),  # 6to4, which can wrap any IPv4 address
    ip_network("3fff::/20"),
)
_RESERVED_NAME = re.compile(
    r"[^.]*|(?:.*\.)?(?:example\.(?:com|org|net)|example|test|invalid|local|localhost|internal)"
)


class Unreachable(PilotError):
    """An address may not be fetched, or gave no usable answer."""


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:  # How an IPv6-only network reaches IPv4 sites.
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _ALSO_PRIVATE)


def may_be_public(url: str) -> bool:
    """By the look of it: false for localhost, a private address, and the names that are kept for examples."""
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return False
    try:
        return is_public(ip_address(host))
    except ValueError:
        return not _RESERVED_NAME.fullmatch(host)


def resolve_by_dns(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


@dataclass(frozen=True, slots=True)
class AddressPolicy:
    allows: Callable[[Address], bool] = is_public
    resolve: Callable[[str], Sequence[str]] = resolve_by_dns

    def addresses_of(self, host: str) -> list[Address]:
        """The host's addresses, provided that every one is allowed. Connect to these, and never resolve again."""
        try:
            addresses = [ip_address(each) for each in dict.fromkeys(self._literal_or_resolved(host))]
        except (OSError, ValueError) as error:
            raise Unreachable(f"{host} could not be resolved") from error
        if not addresses:
            raise Unreachable(f"{host} has no address")
        if not all(map(self.allows, addresses)):
            raise Unreachable(f"{host} is not a public address")
        return addresses

    def _literal_or_resolved(self, host: str) -> Sequence[str]:
        try:
            return [str(ip_address(host))]
        except ValueError:
            return self.resolve(host)


PUBLIC_ONLY = AddressPolicy()
