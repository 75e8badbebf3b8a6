"""The address at which a user's server is loaded, which is always on loopback."""

from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import quote, urlsplit

MAX_LENGTH = 8000
_EXAMPLE = "such as http://127.0.0.1:8080/"
_LOCALHOST = (IPv4Address("127.0.0.1"), IPv6Address("::1"))


@dataclass(frozen=True)
class Url:
    text: str
    addresses: tuple[IPv4Address | IPv6Address, ...]
    """The first on which the server listens is used."""
    port: int
    request: str | None
    """All of the HTTP request. None for a server that echoes."""


def parse_url(given: object) -> Url:
    """Raises ValueError with a text that completes a sentence about it. No name is looked up."""
    text = str(given).strip()
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH:,} characters")
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise ValueError(f"is not a URL {_EXAMPLE}") from None
    if parts.scheme not in ("http", "tcp"):
        raise ValueError("is not an http:// URL, or a tcp:// one for a server that echoes")
    if parts.username is not None:
        raise ValueError("has a user name, which the client cannot send")
    if port == 0 or (port is None and parts.scheme == "tcp"):
        raise ValueError(f"needs a port, {_EXAMPLE}")
    addresses: tuple[IPv4Address | IPv6Address, ...] = ()
    with suppress(ValueError):
        addresses = _LOCALHOST if host == "localhost" else (ip_address(host),)
    if not any(
        each == _LOCALHOST[1] or (each.version == 4 and each.is_loopback) for each in addresses
    ):
        raise ValueError(
            "is not on loopback. iobench loads only the server that it starts, so give "
            "localhost, an address that begins with 127, or [::1]"
        )
    target = (parts.path or "/") + f"?{parts.query}" * bool(parts.query)
    target = quote(target, safe="%/:?[]@!$&'()*+,;=", errors="surrogateescape")
    request = f"GET {target} HTTP/1.1\r\nHost: {parts.netloc}\r\nAccept: */*\r\n\r\n"
    return Url(text, addresses, port or 80, request if parts.scheme == "http" else None)
