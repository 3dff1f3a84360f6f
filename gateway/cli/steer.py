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
    result: Annotated[list[str] | None, typer.Argument(help="What came of the task, in a sentence.")] = None,
    project: ProjectFolder = None,
    chat: ChatId = None,
    as_json: AsJson = False,
) -> None:
    """Close a chat's task: promote its lasting decisions, and move its workpaper to closed/.

    \b
    Example:
      baton close The export works and is tested.
    """
    _order("close", project, chat, as_json, " ".join(result or ()))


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
