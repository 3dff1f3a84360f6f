"""The demo itself: both servers on loopback, and a client that plays the story against the gateway."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx
import uvicorn
from starlette.types import ASGIApp

from aams.log.events import Log
from aams.tree import Tree
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from gateway.app import create_app
from gateway.config import ConfigSource
from gateway.demo.model import model_server
from gateway.demo.screen import DemoScreen
from gateway.demo.story import MODEL, QUESTIONS, STEPS, SYSTEM, WINDOW, Scene
from gateway.errors import SetupError

_TOOLS = [{"type": "function", "function": {"name": n, "parameters": {"type": "object"}}} for n in ("read", "write")]


async def play(folder: Path, screen: DemoScreen) -> None:
    project = folder / "shop"
    project.mkdir()
    os.environ["BATON_HOME"] = str(folder / "home")  # the user's own projects and keys stay out of it
    tree = Tree(project)
    screen.opening(WINDOW)
    async with (
        _serving(model_server()) as upstream,
        _serving(create_app(ConfigSource(None, upstream, WINDOW, project), [project])) as gateway,
        httpx.AsyncClient(base_url=gateway, trust_env=False, timeout=60) as http,
    ):
        about_the_start, about_the_task = QUESTIONS
        chat = _ScriptedClient(http, "checkout", Log(tree), screen)
        screen.heading("One long chat")
        for step in STEPS:
            await chat.say(step.said, step)
        await chat.say(about_the_start)
        screen.heading("A new chat, with no history")
        await _ScriptedClient(http, "next-day", Log(tree), screen).say(about_the_task)
    screen.files(tree)


class _ScriptedClient:
    """As a coding agent does, it resends the whole history, and runs the tools that the model calls."""

    def __init__(self, http: httpx.AsyncClient, chat: str, log: Log, screen: DemoScreen) -> None:
        self._http, self._chat, self._log, self._screen = http, chat, log, screen
        self._messages: list[Json] = [{"role": "system", "content": SYSTEM}]
        self._events_shown = 0

    async def say(self, text: str, step: Scene | None = None) -> None:
        self._screen.user(text)
        self._messages.append({"role": "user", "content": text})
        reply, headers = await self._send()
        if step:
            self._screen.tool(step.tool, step.path)
            result = step.file_text if step.tool == "read" else "Written."
            self._messages += [{"role": "tool", "tool_call_id": c["id"], "content": result} for c in calls_of(reply)]
            reply, headers = await self._send()
        self._screen.answer(text_of(reply), int(headers["x-baton-session"]), float(headers["x-baton-fill"]))

    async def _send(self) -> tuple[Json, httpx.Headers]:
        body = {"model": MODEL, "messages": self._messages, "tools": _TOOLS}
        response = await self._http.post("chat/completions", json=body, headers={"x-baton-chat": self._chat})
        if response.is_error:
            raise SetupError(f"The demo's gateway answered with {response.status_code}: {response.text}")
        events = list(self._log.read(self._chat))
        self._screen.events(events[self._events_shown :])
        self._events_shown = len(events)
        self._messages.append(response.json()["choices"][0]["message"])
        return self._messages[-1], response.headers


class _DemoServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Ctrl-C ends the whole demo, not one of its servers


@asynccontextmanager
async def _serving(app: ASGIApp) -> AsyncIterator[str]:
    """Serve on a free port. Requests wait in the socket's queue until the server has started."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = _DemoServer(uvicorn.Config(app, log_config=None, access_log=False))
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.should_exit = True
            await running
