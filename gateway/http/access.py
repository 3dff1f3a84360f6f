"""Who may use the gateway: programs on this machine, holders of a client key, and no foreign web page."""

import base64
import hmac
import html
from collections.abc import Iterator, Mapping

from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from checkpoint.model import ModelError
from gateway.config import ClientAccess, Config, ConfigSource, is_loopback
from gateway.config.source import CLIENT_KEY
from gateway.errors import SetupError, refusal

_BATON_HEADERS = b"x-baton-chat, x-baton-session, x-baton-fill, retry-after"
_REFUSAL = (  # without the dashboard's style, which is refused too
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta name="color-scheme" content="light dark"><title>{heading} · Baton</title>'
    "<main><h1>{heading}</h1><p>{cause}</p></main></html>"
)


def check_binding(source: ConfigSource, host: str) -> None:
    """Refuse to listen beyond this machine without a client key."""
    config = source.current()
    if not is_loopback(host) and not any(client.keys for client in config.clients):
        unusable = "".join(f" {warning}" for warning in config.warnings) if config.clients else ""
        raise SetupError(
            f"On {host or 'every address'}, other machines could use your models and read your projects' memory, "
            f"so clients need a key. Set {CLIENT_KEY} to a long random text, or add [clients.NAME] with `keys` "
            f"to models.toml. Or leave out `--host`.{unusable}"
        )


class Access:
    """ASGI middleware. It sets `scope["state"]["projects"]`: the names that the client may use, or None for all."""

    def __init__(self, app: ASGIApp, source: ConfigSource, host: str) -> None:
        self._app = app
        self._source = source
        self._loopback = is_loopback(host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        config = self._source.current()
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        app = self._app
        try:
            self._check_host(config, headers)
            if _is_invited_page(config, scope["method"], headers):
                send = _with_cors(send, headers["origin"])
                if scope["method"] == "OPTIONS":  # a browser sends no key with it
                    return await _preflight(headers)(scope, receive, send)
            client = self._identify(config, headers)
            projects = client.projects if client else None
            _check_path(scope["path"], projects)
            scope["state"] = {**scope.get("state", {}), "projects": projects, "client": client and client.name}
        except ModelError as error:
            app = _refused(error, scope["path"], "text/html" in headers.get("accept", ""))
        return await app(scope, receive, send)

    def _check_host(self, config: Config, headers: dict[str, str]) -> None:
        """A page can point its own name at 127.0.0.1, but its requests then carry that name."""
        host = headers.get("host", "localhost").lower()
        name = _without_port(host)
        if self._loopback and not is_loopback(name) and name not in (_without_port(h) for h in config.access.hosts):
            message = f"Baton doesn't answer to the name {name[:100]}. Use 127.0.0.1, or list it in [access] hosts."
            raise refusal(403, "host_not_allowed", message)

    def _identify(self, config: Config, headers: dict[str, str]) -> ClientAccess | None:
        if self._loopback and not config.clients:
            return None
        presented = [key.encode("latin-1") for key in _presented_keys(headers) if key]
        for client in config.clients:
            if any(hmac.compare_digest(key.secret.encode(), given) for key in client.keys for given in presented):
                return client
        message = (
            f"{'This is not a client key of this gateway' if presented else 'This gateway needs a client key'}. "
            f"Send one from [clients] in its models.toml, or its {CLIENT_KEY}, as the API key. "
            "In a browser, enter it as the password."
        )
        raise refusal(401, "invalid_api_key", message, {"www-authenticate": 'Basic realm="Baton"'})


def is_own_origin(headers: Mapping[str, str]) -> bool:
    """Whether the page that sent a request has the address that the request went to."""
    return headers.get("origin", "").partition("://")[2].lower() == headers.get("host", "").lower() != ""


def _without_port(host: str) -> str:
    return (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]).lower()


def _presented_keys(headers: dict[str, str]) -> Iterator[str]:
    yield headers.get("x-api-key", "").strip()
    scheme, _, value = headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "bearer":
        yield value.strip()
    elif scheme.lower() == "basic":
        try:
            user, _, password = base64.b64decode(value).decode("latin-1").partition(":")
        except ValueError:
            return
        yield password or user


def _is_invited_page(config: Config, method: str, headers: dict[str, str]) -> bool:
    """True for a page in `[access] origins`, False for a program or Baton's own page. Any other page is refused."""
    origin = headers.get("origin", "").lower()
    if origin and origin in (allowed.lower().rstrip("/") for allowed in config.access.origins):
        return True
    site = headers.get("sec-fetch-site")
    if site == "same-origin":  # no script can set it, and it holds where a referrer policy makes the origin `null`
        return False
    if origin:
        own = is_own_origin(headers)
    else:  # an image, a script or a frame sends no origin; a link that a person follows is fine
        link = method == "GET" and headers.get("sec-fetch-dest", "document") == "document"
        own = site in (None, "none") or (link and headers.get("sec-fetch-mode") == "navigate")
    if not own:
        message = (
            f"Baton doesn't serve other web pages. To let {origin[:100] or 'one'} in, list it in [access] origins."
        )
        raise refusal(403, "origin_not_allowed", message)
    return False


def _check_path(path: str, projects: frozenset[str] | None) -> None:
    if projects is None:
        return
    parts = [part for part in path.split("/") if part]
    if parts == ["metrics"] or (len(parts) > 1 and parts[0] == "p" and parts[1] not in projects):
        allowed = ", ".join(sorted(projects)) or "none"
        message = f"This key is limited to these projects: {allowed}. Use /p/NAME/v1 with one of them, or another key."
        raise refusal(403, "project_not_allowed", message)


def _refused(error: ModelError, path: str, is_browser: bool) -> Response:
    if error.status == 401 and path == "/healthz":  # a container's health check has no key, and learns nothing
        return JSONResponse({"status": "ok"})
    if is_browser:
        heading = "A key is needed" if error.status == 401 else "Not allowed"
        headers = {"content-security-policy": "default-src 'none'; frame-ancestors 'none'", **error.headers}
        return HTMLResponse(_REFUSAL.format(heading=heading, cause=html.escape(str(error))), error.status, headers)
    return JSONResponse({"type": "error", **error.body}, error.status, error.headers)  # `type`: Anthropic's SDK


def _preflight(headers: dict[str, str]) -> Response:
    allowed = {
        "access-control-allow-methods": "GET, POST",
        "access-control-allow-headers": headers.get("access-control-request-headers", ""),
        "access-control-allow-private-network": "true",
    }
    return Response(status_code=204, headers=allowed)


def _with_cors(send: Send, origin: str) -> Send:
    added = [
        (b"access-control-allow-origin", origin.encode("latin-1")),
        (b"access-control-expose-headers", _BATON_HEADERS),
        (b"vary", b"origin"),
    ]

    async def send_with_cors(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message.get("headers", ()), *added]}
        await send(message)

    return send_with_cors
