"""Servers' addresses, as people type them."""

import ipaddress
import re
from urllib.parse import quote, urlsplit


def is_loopback(host: str) -> bool:
    host = host.strip("[]").lower().removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_local(url: str) -> bool:
    return is_loopback(urlsplit(url).hostname or "")


def connectable(host: str) -> str:
    """Servers print the address that they listen on, which Windows can't connect to."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def base_url(value: object) -> str:
    """The URL to which `/chat/completions` is added. Raises ValueError, which never quotes it: it may hold a key."""
    example = 'such as "http://127.0.0.1:1234/v1"'
    text = value.strip() if isinstance(value, str) else ""
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise ValueError(f"has a host or port that isn't valid. Write a URL {example}") from None
    if url.scheme not in ("", "http", "https") or not re.fullmatch(r"[\w.:-]+", host) or host.isdigit() or port == 0:
        raise ValueError(f"must be an http or https URL, {example}")
    if re.fullmatch(r"\d+(\.\d+){3}", host) and any(int(part) > 255 for part in host.split(".")):
        raise ValueError(f"has an IP address that isn't valid. Write a URL {example}")
    if url.username or url.password or url.query:
        raise ValueError("can't hold a user name, a password or a query. A key belongs in `keys`")
    host = connectable(host)
    scheme = url.scheme or ("http" if is_loopback(host) or port not in (None, 443) else "https")
    path = quote(url.path.rstrip("/"), safe="/%:@")
    if path.endswith("/chat/completions"):
        path = path.removesuffix("/chat/completions")
    elif not re.search(r"/v\d[^/]*(/|$)", path):
        path += "/v1"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}{f':{port}' if port else ''}{path}"
