"""Keys stay on their own side: a client's never goes upstream, a provider's never comes back."""

from collections.abc import Iterable, Mapping

MASK = b"[provider key]"
# Words that local servers' manuals give as keys. A model may well write them.
_PLACEHOLDERS = {"ollama", "lm-studio", "lmstudio", "EMPTY", "none", "dummy", "not-needed", "sk-no-key-required"}
_CREDENTIALS = ("auth", "key", "token", "secret", "cookie", "password", "signature")
_NOT_FORWARDED = (
    *("host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "http2-settings"),
    *("accept", "accept-encoding", "origin", "referer", "forwarded", "openai-organization", "openai-project"),
)
_NOT_FORWARDED_PREFIXES = ("content-", "x-baton", "x-forwarded-", "proxy-", "sec-", "anthropic-")


def forwarded(headers: Mapping[str, str]) -> dict[str, str]:
    """The client's headers that may go upstream."""
    kept, keys = {}, []
    for name, value in headers.items():
        name = name.lower()
        if any(word in name for word in _CREDENTIALS):
            keys.append(value.rpartition(" ")[2])
        elif name not in _NOT_FORWARDED and not name.startswith(_NOT_FORWARDED_PREFIXES):
            kept[name] = value
    keys = [key for key in keys if len(key) >= 8]
    return {k: v for k, v in kept.items() if v.isascii() and v.isprintable() and not any(key in v for key in keys)}


def scrub(data: bytes, secrets: Iterable[str]) -> bytes:
    """An error without the provider's keys, which servers like to quote."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 4 and secret not in _PLACEHOLDERS:
            for form in {secret, secret.replace("/", "\\/"), secret.replace("/", "%2F")}:
                data = data.replace(form.encode(), MASK)
    return data


class Scrubber:
    """Takes one key out of a successful reply, however the reads cut it."""

    def __init__(self, secret: str) -> None:
        # Masking a short key would mangle ordinary text.
        self._secret = secret.encode() if len(secret) >= 12 and secret not in _PLACEHOLDERS else b""
        self.held = b""

    def feed(self, data: bytes) -> bytes:
        if not self._secret:
            return data
        data, self.held = (self.held + data).replace(self._secret, MASK), b""
        start = max(len(data) - len(self._secret), -1)
        while (start := data.find(self._secret[0], start + 1)) >= 0:
            if self._secret.startswith(data[start:]):
                data, self.held = data[:start], data[start:]
                break
        return data
