"""Decides where a provider's requests go, and which key may go there."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pilot.base.errors import UsageError
from pilot.llm.presets import PRESETS
from pilot.llm.providers.keys import checked, header_keys, stored_keys
from pilot.schema.settings import Settings

if TYPE_CHECKING:
    import httpx2

_OLLAMA_PORT = 11434
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_SLOWEST_TOKENS_PER_SECOND = 40


@dataclass(frozen=True)
class Endpoint:
    provider: str
    address: str
    settings: Settings = field(repr=False)
    key: str | None = field(default=None, repr=False)
    key_source: str | None = None
    """Where the key came from, in words for an error message."""
    headers: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def origin(self) -> str:
        return _origin(self.address)

    @property
    def root(self) -> str:
        """Where a local server keeps its own API, beside the compatible one."""
        return self.address.removesuffix("/v1")

    @property
    def is_home(self) -> bool:
        """Whether this is the provider's own address rather than a gateway's."""
        return self.origin in _homes(self.provider)

    def scrub(self, text: str) -> str:
        """An endpoint's words as one short line, without the credentials that it may have echoed."""
        for secret in filter(None, [self.key, *header_keys(self.headers)]):
            text = re.sub(rf"(?<![A-Za-z\d]){re.escape(secret)}" if len(secret) < 8 else re.escape(secret), "***", text)
        return " ".join("".join(each if each.isprintable() else " " for each in text[:2000]).split())[:400].rstrip(".")

    def client_options(self) -> dict[str, Any]:
        """A redirect would carry extra headers to another address, and a proxy cannot reach this machine."""
        import ssl

        address = urlsplit(self.address)
        is_local = is_loopback(address.hostname or "")
        options: dict[str, Any] = {"follow_redirects": False, "trust_env": not is_local}
        if not is_local:
            _check_proxies()
        if is_local and address.scheme == "http":
            # Loading the system's certificates is slow, and none is needed. This context trusts nobody.
            options["verify"] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return options

    def thinking_seconds(self, output_limit: int) -> float:
        """Unless the user has set the timeout, a model may spend its whole limit on reasoning that is not streamed."""
        if "first_token_timeout" in self.settings.model_fields_set:
            return self.settings.first_token_timeout
        return max(self.settings.first_token_timeout, output_limit / _SLOWEST_TOKENS_PER_SECOND)

    def timeout(self, read: float) -> "httpx2.Timeout":
        import httpx2

        return httpx2.Timeout(read, connect=self.settings.connect_timeout)

    def ask(self, url: str, body: dict[str, Any] | None = None) -> dict[str, Any] | None:
        """Ask a server about itself. None means that it does not say."""
        import httpx2
        from socksio import SOCKSError

        headers = ({"Authorization": f"Bearer {self.key}"} if self.key else {}) | self.headers
        try:
            with httpx2.Client(timeout=self.settings.connect_timeout, **self.client_options()) as client:
                response = client.request("GET" if body is None else "POST", url, json=body, headers=headers)
            answer = response.raise_for_status().json()
        except (httpx2.HTTPError, SOCKSError, ValueError):
            return None
        return answer if isinstance(answer, dict) else None


def endpoint_for(provider: str, settings: Settings, *, configured: bool) -> Endpoint:
    """`configured` says that `base_url`, `key_variable` and `headers` are meant for this provider."""
    preset = PRESETS[provider]
    base_url = settings.base_url if configured else None
    from_environment = os.environ.get(preset.address_variable or "", "").strip()
    if provider == "ollama" and from_environment:
        from_environment = _ollama_address(from_environment)
    usual = from_environment or preset.address
    address = _checked_address(provider, base_url or usual)
    headers = _checked_headers(settings.headers) if configured else {}

    if configured and settings.key_variable:
        return Endpoint(provider, address, settings, *_named_key(settings.key_variable, address), headers)
    for owner in PRESETS if provider == "compatible" else [provider]:
        if found := _own_key(owner, address):
            return Endpoint(provider, address, settings, *found, headers)
    if preset.hosted and _origin(address) == _origin(preset.address or "") and not header_keys(headers):
        raise UsageError(f"There is no key for {provider}. Set {preset.key_variables[0]}, or choose another --model.")
    return Endpoint(provider, address, settings, headers=headers)


def _own_key(provider: str, address: str) -> tuple[str, str] | None:
    preset = PRESETS[provider]
    if not preset.hosted or _origin(address) not in _homes(provider):
        return None
    for variable in preset.key_variables:
        if os.environ.get(variable, "").strip():
            return checked(os.environ[variable], variable), variable
    if _origin(address) == _origin(preset.address or "") and (key := stored_keys().get(provider)):
        return checked(key, "The stored key"), f"the stored key, or set {preset.key_variables[0]}"
    return None


def _named_key(variable: str, address: str) -> tuple[str, str]:
    if not re.fullmatch(r"[A-Za-z_]\w*", variable):
        raise UsageError("key_variable is not the name of an environment variable. Give the name, not the key.")
    for provider, preset in PRESETS.items():
        if variable in preset.key_variables and _origin(address) not in _homes(provider):
            raise UsageError(
                f"{variable} is only ever sent to {provider}, not to {_origin(address)}. "
                "Put that endpoint's key in a variable of its own, and name it in key_variable."
            )
    if not os.environ.get(variable, "").strip():
        raise UsageError(f"key_variable names {variable}, which is not set. Set it to the endpoint's key.")
    return checked(os.environ[variable], variable), variable


def _homes(provider: str) -> set[str]:
    """Where a key in the environment belongs: with its provider, or at the address that is set beside it."""
    preset = PRESETS[provider]
    return {_origin(each) for each in (preset.address, os.environ.get(preset.address_variable or "")) if each}


def _origin(address: str) -> str:
    try:
        parts = urlsplit(address.strip())
    except ValueError:
        return ""
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()


def _checked_address(provider: str, address: str | None) -> str:
    if not address:
        raise UsageError(f"The provider {provider} needs an address. Add --base-url, such as http://localhost:8000/v1.")
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s\x00-\x1f?#@]", address):
        raise UsageError(
            f"The address for {provider} is not a plain http(s) URL. Write it like http://localhost:8000/v1, "
            "without a query or a password."
        )
    address = re.sub("/(chat/completions|responses|messages)$", "", address.rstrip("/"))
    if PRESETS[provider].api == "messages":
        return address.removesuffix("/v1")
    return f"{address}/v1" if PRESETS[provider].free and not urlsplit(address).path else address


def _checked_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not re.fullmatch("[ -~]*", value):
            raise UsageError(f"The header {name!r} cannot be sent. Use one line of ASCII for its name and its value.")
    return {name: value.strip() for name, value in headers.items()}


def _check_proxies() -> None:
    """The HTTP client fails on any proxy that it does not know, even one that it would not use."""
    from urllib.request import getproxies

    for kind, address in getproxies().items():
        scheme, has_scheme, _ = address.lower().partition("://")
        if kind in ("http", "https", "all") and has_scheme and scheme not in _PROXY_SCHEMES:
            raise UsageError(
                f"{kind.upper()}_PROXY names a {scheme}:// proxy, which Pilot cannot use. "
                "Write it with socks5://, http:// or https://, or unset it."
            )


def _ollama_address(host: str) -> str:
    """OLLAMA_HOST may leave out the scheme, the host or the port, and may name the address that the server binds."""
    if "://" not in host:
        place, slash, path = host.partition("/")
        port = "" if re.search(r":\d+$", place) else f":{_OLLAMA_PORT}"
        host = f"http://{place}{port}{slash}{path}"
    host = re.sub(r"://(0\.0\.0\.0|\[::\])?(?=:\d|/|$)", "://127.0.0.1", host, count=1)
    return host.rstrip("/").removesuffix("/v1") + "/v1"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
