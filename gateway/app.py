"""The gateway as an ASGI application."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from checkpoint.window.tokens import encoding
from gateway import dashboard
from gateway.config import ConfigSource
from gateway.errors import refusal
from gateway.http import api, steering
from gateway.http.access import Access
from gateway.http.wire import json_response
from gateway.projects.hub import Hub

VERSION = version("baton-gateway")


def create_app(
    source: ConfigSource, folders: list[Path], host: str = "127.0.0.1", ready: Callable[[Hub], None] | None = None
) -> FastAPI:
    """`folders` are the projects, the default first; `host` is the address that the server is bound to."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        encoding()
        async with Hub(source, folders) as hub:
            app.state.hub = hub
            if ready:
                ready(hub)
            yield

    app = FastAPI(lifespan=lifespan, openapi_url=None, exception_handlers={HTTPException: _no_route})
    api.add_routes(app.router)
    steering.add_routes(app.router)
    app.router.add_route("/healthz", _health, ["GET"])
    app.router.add_route("/metrics", _metrics, ["GET"])
    dashboard.add_routes(app.router)
    app.add_middleware(Access, source=source, host=host)
    return app


async def _health(request: Request) -> Response:
    allowed = api.allowed_projects(request)
    folders = {name: str(f) for name, f in api.hub_of(request).folders().items() if allowed is None or name in allowed}
    requests = {name: api.hub_of(request).requests_taken[name] for name in folders}
    return json_response({"status": "ok", "version": VERSION, "projects": folders, "requests": requests})


async def _metrics(request: Request) -> Response:
    body, media_type = api.hub_of(request).upstreams.metrics.render()
    return Response(body, media_type=media_type)


async def _no_route(request: Request, raised: Exception) -> Response:
    assert isinstance(raised, HTTPException)
    fix = "Chats go to /v1/chat/completions: set the client's base URL to http://HOST:PORT/v1, or to /p/PROJECT/v1."
    if raised.status_code == 405:
        fix = f"It takes {(raised.headers or {}).get('Allow', 'another method')}."
    error = refusal(
        raised.status_code, "unknown_route", f"Baton doesn't serve {request.method} {request.url.path}. {fix}"
    )
    return json_response(error.body, error.status, raised.headers)
