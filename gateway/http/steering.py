"""The routes by which the command line and a client's plugin ask about a live chat, and steer it."""

import asyncio

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from aams.records import DocumentError
from checkpoint.chat.chat import Chat
from checkpoint.chat.last_turn import LastTurn
from checkpoint.model import AbsentModel, Json, ModelError
from checkpoint.rituals.run import capture, has_new_work, write_notes
from checkpoint.session import Session
from checkpoint.threads import in_thread, unless
from checkpoint.turn.commands import carry_out
from checkpoint.turn.opening import brief_for
from gateway.dialects.chat import ChatExchange
from gateway.errors import refusal
from gateway.http.api import allowed_projects, hub_of, in_dialect, project_of
from gateway.http.wire import json_response, parse_body, read_body
from gateway.projects.hub import Served

ORDERS = ("checkpoint", "handoff", "close")


def _chat(request: Request) -> tuple[Served, Chat]:
    chat_id = request.path_params["chat"]
    among = [project_of(request).project.name] if "project" in request.path_params else allowed_projects(request)
    served = hub_of(request).holding(chat_id, among) or project_of(request)
    chat = served.project.chats.get(chat_id)
    if chat is None or not chat.session.number:
        raise refusal(404, "unknown_chat", f"There is no chat {chat_id!r} in this project. `baton status` lists them.")
    return served, chat


async def _session(request: Request, served: Served, chat: Chat) -> Session:
    served.idle.give_way(chat)
    served.project.tree.screen.use()
    try:
        route = await hub_of(request).upstreams.route(chat.state.model, background=True)
    except ModelError:
        return Session(served.project, chat, AbsentModel(chat.state.model, chat.state.window))
    route.project, route.chat = served.project.name, chat.id
    return Session(served.project, chat, route)


async def _brief(request: Request) -> Response:
    """The brief that a fresh window would start from now."""
    served, chat = _chat(request)
    session = await _session(request, served, chat)
    async with chat.lock:
        brief = await in_thread(lambda: brief_for(session, session.share(), {}))
    return json_response({"brief": brief.text})


async def _notices(request: Request) -> Response:
    served, chat = _chat(request)
    after = request.query_params.get("after", "0")
    if not (after.isascii() and after.isdecimal() and len(after) < 12):
        raise refusal(400, "invalid_request", "`after` must be the number of the last notice that you have, or 0.")
    events = await asyncio.to_thread(lambda: [e for e in served.project.log.read(chat.id) if e["event"] == "notice"])
    notices = [{"n": n, "text": event["text"]} for n, event in enumerate(events, 1)]
    return json_response({"notices": notices[int(after) :]})


async def _order(request: Request) -> Response:
    order = request.path_params["order"]
    if order not in ORDERS:
        raise refusal(404, "unknown_order", f"A chat takes these orders: {', '.join(ORDERS)}.")
    text = str((await _json_in(request)).get("text") or "")
    served, chat = _chat(request)
    session = await _session(request, served, chat)
    try:
        return json_response(await carry_out(session, order, text))
    except DocumentError as error:
        raise refusal(409, "document_error", str(error)) from error


async def _notes(request: Request) -> Response:
    """The chats with work that no notes cover. A POST has the model write them, for as long as its sender waits."""
    due = []
    for served in hub_of(request).checkouts(project_of(request).project):
        chats = served.project.chats.in_memory() if served.project.settings().capture else []
        due += [(served, chat) for chat in chats if not chat.turns_running and has_new_work(served.project, chat)]
    due.sort(key=lambda pair: pair[1].part(LastTurn).last_turn, reverse=True)
    if request.method == "GET":
        return json_response({"chats": [chat.id for _, chat in due]})
    await _json_in(request)
    written = []

    async def write() -> None:
        for served, chat in due:
            session = await _session(request, served, chat)
            with served.project.guarded(chat, "writing the notes"):
                async with chat.lock:
                    if not await session.model.wait_idle(0):
                        continue
                    if await write_notes(session):
                        written.append(chat.id)
                    await capture(session)  # no idle time will follow

    await unless(asyncio.create_task(write()), asyncio.ensure_future(request.receive()))
    return json_response({"chats": written})


async def _running(request: Request) -> Response:
    """The chats whose turn is under way, which the database can't tell."""
    return json_response({"chats": hub_of(request).running(project_of(request).project)})


async def _json_in(request: Request) -> Json:
    if not request.headers.get("content-type", "").startswith("application/json"):  # no web form can send this
        raise refusal(415, "invalid_request", "Send a JSON object, with `content-type: application/json`.")
    limits = hub_of(request).source.current().limits
    return parse_body(await read_body(request, limits), limits)


def add_routes(router: APIRouter) -> None:
    for prefix in ("/api", "/p/{project}/api"):
        router.add_route(f"{prefix}/notes", in_dialect(ChatExchange, _notes), ["GET", "POST"])
        router.add_route(f"{prefix}/running", in_dialect(ChatExchange, _running), ["GET"])
    for prefix in ("/api/chats/{chat:path}", "/p/{project}/api/chats/{chat:path}"):
        router.add_route(f"{prefix}/brief", in_dialect(ChatExchange, _brief), ["GET"])
        router.add_route(f"{prefix}/notices", in_dialect(ChatExchange, _notices), ["GET"])
        router.add_route(f"{prefix}/{{order}}", in_dialect(ChatExchange, _order), ["POST"])
