"""What every page goes through: the project, the check against other sites, the headers, and errors as pages."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from urllib.parse import parse_qsl, quote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from aams.records import DocumentError
from checkpoint.model import ModelError
from checkpoint.threads import in_thread
from gateway.dashboard.rendering import render, static_files
from gateway.dashboard.visit import PageResponse, Redirect, Visit
from gateway.errors import refusal
from gateway.http.access import is_own_origin
from gateway.http.answer import unexpected
from gateway.http.api import allowed_projects, hub_of, project_of
from gateway.http.wire import read_body

Handler = Callable[[Visit], Awaitable[PageResponse | Redirect]]
FORM_BYTES = 1 << 17
_IN_PROJECT = re.compile(r"/p/(?P<project>[^/]+)")
HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # with `no-referrer`, a browser would send its forms from the origin `null`
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "cache-control": "no-store",
}


def on_disk(page: Callable[[Visit], PageResponse | Redirect]) -> Handler:
    """Run a page in a thread, because reading files or the database must not hold up the chats."""
    return lambda visit: in_thread(lambda: page(visit))


def endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def serve(request: Request) -> Response:
        visit = None
        try:
            _refuse_other_sites(request)
            visit = _visit(request)
            visit.project.tree.screen.use()
            if request.method == "POST":
                visit = replace(visit, form=await _form(request))
            return await _respond(visit, await handler(visit))
        except ClientDisconnect:
            return Response(status_code=499)
        except Exception as error:
            return await _respond(visit, _failure(error))

    return serve


async def static_file(request: Request) -> Response:
    file = (await asyncio.to_thread(static_files)).get(request.path_params["name"])
    if file is None:
        return await _respond(None, _failure(refusal(404, "unknown_file", "The dashboard has no such file.")))
    # Pages name each file with a hash of its content.
    return Response(file.content, 200, HEADERS | {"cache-control": "private, max-age=31536000"}, file.media_type)


def with_error_page(fallback: ASGIApp) -> ASGIApp:
    """Answer an address that has no route: with a page for a browser, and with `fallback` for a program."""

    async def missing(visit: Visit) -> PageResponse:
        raise refusal(404, "unknown_page", "The dashboard has no page at this address.")

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or "text/html" not in Request(scope).headers.get("accept", ""):
            return await fallback(scope, receive, send)
        project = _IN_PROJECT.match(scope["path"])
        response = await endpoint(missing)(Request({**scope, "path_params": project.groupdict() if project else {}}))
        return await response(scope, receive, send)

    return answer


def _refuse_other_sites(request: Request) -> None:
    """Stricter than `Access`: pages in `[access] origins` may call the API only, and a change must prove its origin."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if origin is None and request.method != "POST":
        return
    # Over plain HTTP to another machine, browsers send the origin alone.
    if not (site == "same-origin" if site else is_own_origin(request.headers)):
        message = "This request didn't come from the dashboard's own pages, so it was refused. Use the buttons there."
        raise refusal(403, "origin_not_allowed", message)


def _visit(request: Request) -> Visit:
    hub, allowed, name = hub_of(request), allowed_projects(request), request.path_params.get("project")
    path = request.scope["path"].removeprefix(f"/p/{name}" if name else "").removeprefix("/")
    return Visit(
        hub=hub,
        project=project_of(request).project,
        base=f"/p/{quote(name, safe='')}" if name else "",
        path=path,
        projects=[each for each in hub.folders() if allowed is None or each in allowed],
        limited=allowed is not None,
        query=dict(request.query_params),
    )


async def _form(request: Request) -> dict[str, str]:
    try:
        body = await read_body(request, replace(hub_of(request).source.current().limits, body_bytes=FORM_BYTES))
    except ModelError as error:
        if error.status != 413:
            raise
        message = f"The form holds more than {FORM_BYTES:,} bytes. Go back and shorten the text."
        raise refusal(413, "request_too_large", message) from error
    return dict(parse_qsl(body.decode(errors="replace")))


def _failure(error: Exception) -> PageResponse:
    if isinstance(error, DocumentError):
        error = refusal(409, "document_error", str(error))
    elif isinstance(error, OSError):
        error = refusal(500, "file_error", f"A file can't be read: {error.strerror}. Check its permissions.")
    known = error if isinstance(error, ModelError) else unexpected(error)
    return PageResponse("error", {"status": known.status, "message": str(known)}, known.status)


async def _respond(visit: Visit | None, answer: PageResponse | Redirect) -> Response:
    if isinstance(answer, Redirect):
        return RedirectResponse(answer.to, 303, HEADERS)
    return HTMLResponse(await asyncio.to_thread(render, visit, answer), answer.status, HEADERS)
