"""The routes that clients call, under `/v1` and under `/p/<name>/v1`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from urllib.parse import quote

from fastapi import APIRouter
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from checkpoint.model import ModelError
from checkpoint.threads import unless
from checkpoint.turn.reply import Reply
from checkpoint.turn.turn import Turn
from checkpoint.window.meter import fixed_tokens, message_tokens
from gateway.clients import recognise
from gateway.dialects.base import Exchange
from gateway.dialects.chat import ChatExchange
from gateway.dialects.messages import MessagesExchange
from gateway.dialects.responses import ResponsesExchange
from gateway.disconnect import disconnect
from gateway.errors import refusal
from gateway.http.answer import TurnResponse, unexpected
from gateway.http.wire import json_response, parse_body, read_body, unobtrusively
from gateway.projects.hub import Hub, Served

Handler = Callable[[Request], Awaitable[Response]]


def hub_of(request: Request) -> Hub:
    hub: Hub = request.app.state.hub
    return hub


def allowed_projects(request: Request) -> Collection[str] | None:
    """The projects that the client's key is limited to; None for all."""
    allowed: Collection[str] | None = request.scope.get("state", {}).get("projects")
    return allowed


def project_of(request: Request) -> Served:
    """The project in the URL, else the default."""
    return hub_of(request).named(request.path_params.get("project"), allowed_projects(request))


def in_dialect(dialect: type[Exchange], handler: Handler) -> Handler:
    """Give whatever goes wrong that dialect's error shape."""

    async def endpoint(request: Request) -> Response:
        try:
            return await handler(request)
        except ClientDisconnect:
            return Response(status_code=499)
        except Exception as raised:
            error = raised if isinstance(raised, ModelError) else unexpected(raised)
            hub_of(request).upstreams.metrics.request(_name(dialect), error.status, 0.0)
            return json_response(dialect.error(error), error.status, error.headers)

    return endpoint


def _name(dialect: type[Exchange]) -> str:
    return dialect.__name__.removesuffix("Exchange").lower()


def turns(dialect: type[Exchange]) -> Handler:
    async def take_turn(request: Request) -> Response:
        hub, started = hub_of(request), time.monotonic()
        limits = hub.source.current().limits
        if hub.requests_running >= limits.concurrency:
            message = f"Baton is serving {limits.concurrency} requests already. Retry, or raise `[limits] concurrency`."
            raise refusal(429, "too_many_requests", message, {"retry-after": "1"})

        def done(status: int) -> None:
            hub.requests_running -= 1
            hub.upstreams.metrics.request(_name(dialect), status, time.monotonic() - started)

        hub.requests_running += 1
        response = None
        try:
            response = await _begin(request, dialect, done)
        finally:
            hub.requests_running -= not isinstance(response, TurnResponse)
        return response

    return in_dialect(dialect, take_turn)


async def _read(request: Request, dialect: type[Exchange]) -> tuple[Exchange, int]:
    """The request and its size. Its bytes are let go here, before the turn needs memory of its own."""
    limits = hub_of(request).source.current().limits
    data = await read_body(request, limits)
    value, size = await unobtrusively(len(data), partial(parse_body, data, limits)), len(data)
    data.clear()
    return await unobtrusively(size, partial(dialect, value)), size


async def _begin(request: Request, dialect: type[Exchange], done: Callable[[int], None]) -> Response:
    hub, headers, allowed = hub_of(request), dict(request.headers), allowed_projects(request)
    limits, named = hub.source.current().limits, request.path_params.get("project")
    untouched = headers.get("x-baton", "").strip().lower() == "off"
    if untouched and dialect is ChatExchange:
        return await _relay(request)
    exchange, size = await _read(request, dialect)
    if isinstance(exchange, ResponsesExchange):
        await asyncio.to_thread(exchange.recall, project_of(request).responses)
    if untouched:
        if named:
            project_of(request)
        passing = await hub.upstreams.pass_on(exchange.body, headers)
        return TurnResponse(passing, exchange, lambda: passing.headers, done)
    if len(exchange.body["messages"]) > limits.messages:
        message = f"The chat has more than {limits.messages:,} messages. Start a new one, or raise `[limits] messages`."
        raise refusal(413, "too_many_messages", message)
    conversation = await unobtrusively(size, partial(recognise, headers, exchange.body))
    served = hub.choose(named, conversation, allowed)
    served.project.tree.screen.use()
    hub.requests_taken[served.project.name] += 1
    route = await hub.upstreams.route(exchange.body["model"], headers)
    turn = await Turn.begin(served.project, conversation, route, served.idle)
    route.project, route.chat = served.project.name, turn.chat.id
    if not served.registered:
        where = f"{conversation.folder} is" if conversation.folder else "This chat's folder is"
        turn.remark(
            f"{where} no registered project, so its documents aren't used. Run `baton init` there to register it."
        )
    if hub.source.problem:
        turn.remark(hub.source.problem)
    return TurnResponse(turn, exchange, lambda: route.reply_headers | _headers_of(turn), done)


def _headers_of(turn: Reply) -> dict[str, str]:
    return {
        "x-baton-chat": quote(turn.chat.id, safe=" !\"#$%&'()*+,/:;<=>?@[\\]^`{|}"),
        "x-baton-session": str(turn.number),
        "x-baton-fill": f"{turn.fill:.4f}",
    }


async def _relay(request: Request) -> Response:
    hub = hub_of(request)
    if "project" in request.path_params:
        project_of(request)
    body = await read_body(request, hub.source.current().limits)
    asking = asyncio.create_task(hub.upstreams.relay(request.url.path, body, dict(request.headers)))
    if not await unless(asking, asyncio.create_task(disconnect(request.receive))):
        raise ClientDisconnect
    return asking.result()


async def _models(request: Request) -> Response:
    if "project" in request.path_params:
        project_of(request)
    models, wanted = await hub_of(request).upstreams.models(), request.path_params.get("model")
    if wanted is None:
        return json_response({"object": "list", "data": models})
    for model in models:
        if model["id"] == wanted:
            return json_response(model)
    raise refusal(404, "model_not_found", f"There is no model {wanted!r}. GET /v1/models lists them.")


async def _count_tokens(request: Request) -> Response:
    body = (await _read(request, MessagesExchange))[0].body
    counted = await asyncio.to_thread(lambda: sum(map(message_tokens, body["messages"])))
    return json_response({"input_tokens": counted + fixed_tokens(body.get("tools") or [])})


async def _stored_response(request: Request) -> Response:
    store = project_of(request).responses
    action = store.delete if request.method == "DELETE" else store.get
    return json_response(await asyncio.to_thread(action, request.path_params["id"]))


def add_routes(router: APIRouter) -> None:
    routes: list[tuple[str, list[str], Handler]] = [
        ("/chat/completions", ["POST"], turns(ChatExchange)),
        ("/responses", ["POST"], turns(ResponsesExchange)),
        ("/messages", ["POST"], turns(MessagesExchange)),
        ("/messages/count_tokens", ["POST"], in_dialect(MessagesExchange, _count_tokens)),
        ("/responses/{id}", ["GET", "DELETE"], in_dialect(ResponsesExchange, _stored_response)),
        ("/models", ["GET"], in_dialect(ChatExchange, _models)),
        ("/models/{model:path}", ["GET"], in_dialect(ChatExchange, _models)),
        ("/embeddings", ["POST"], in_dialect(ChatExchange, _relay)),
        ("/completions", ["POST"], in_dialect(ChatExchange, _relay)),
    ]
    for prefix in ("/v1", "/p/{project}/v1"):
        for path, methods, handler in routes:
            router.add_route(prefix + path, handler, methods)
