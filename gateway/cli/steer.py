"""`baton checkpoint`, `handoff` and `close`: the rituals on demand."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from gateway.cli.opening import ChatId, chosen_chat, opened
from gateway.cli.options import AsJson, ProjectFolder
from gateway.cli.terminal import emit_json, say, warn, working
from gateway.errors import SetupError


def register(app: typer.Typer) -> None:
    for command in (checkpoint, handoff, close):
        app.command()(command)


def checkpoint(project: ProjectFolder = None, chat: ChatId = None, as_json: AsJson = False) -> None:
    """Have the model document a chat now: SOFT and HARD.

    \b
    Example:
      baton checkpoint
    """
    _order("checkpoint", project, chat, as_json)


def handoff(project: ProjectFolder = None, chat: ChatId = None, as_json: AsJson = False) -> None:
    """End a chat's session now. Its next message starts a fresh window.

    \b
    Example:
      baton handoff
    """
    _order("handoff", project, chat, as_json)


def close(
    words: Annotated[
        list[str] | None, typer.Argument(help="The task's name or title, what came of it, or both.")
    ] = None,
    project: ProjectFolder = None,
    chat: ChatId = None,
    as_json: AsJson = False,
) -> None:
    """Close a task: promote its lasting decisions, and move its workpaper to closed/. By default the latest chat's.

    \b
    Examples:
      baton close The export works and is tested.
      baton close WP-2026-03-02-TASK-export-a9z It works.
    """
    from checkpoint.chat.state import load_chat
    from checkpoint.rituals.task import named
    from checkpoint.turn.commands import close as close_task

    text = " ".join(words or ())
    with opened(project) as (found, _):
        paper, _ = named(found.documents, text)
        if paper and not chat:
            chat = next((one for one in reversed(paper.chats) if load_chat(found.db, one)), None)
        if paper and not chat:  # as in a clone, which has the documents alone
            result = close_task(found, found.chats.named("terminal"), text)
            return emit_json({"chat": None, "session": 0, "fill": 0.0, "result": result}) if as_json else say(result)
    return _order("close", project, chat, as_json, text)


def _order(order: str, folder: Path | None, wanted: str | None, as_json: bool, text: str = "") -> None:
    import asyncio

    import httpx

    from checkpoint.model import AbsentModel
    from checkpoint.session import Session
    from checkpoint.turn.commands import carry_out
    from gateway.launch.remote import running_gateway

    with opened(folder) as (project, source), running_gateway(project.tree, source) as gateway:
        state = chosen_chat(project, wanted)
        if gateway is None:
            if order != "close":
                warn("No gateway is running, so no model is asked: Baton writes only the floor.")
            session = Session(project, project.chats.named(state.id), AbsentModel(state.model, state.window))
            answer = asyncio.run(carry_out(session, order, text))
        else:
            try:
                with working("The documents are being written"):
                    reply = gateway.post(f"/api/chats/{quote(state.id, safe='')}/{order}", json={"text": text})
            except httpx.HTTPError as error:
                raise SetupError(f"The gateway stopped answering ({error}). Run the command again.") from None
            answer = reply.json()
            if reply.is_error:
                raise SetupError(answer["error"]["message"])
    emit_json(answer) if as_json else say(answer["result"])
