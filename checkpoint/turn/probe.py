"""Finding out which ritual level a model reaches, with one small ritual in a scratch project."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from checkpoint.conversation.request import Conversation
from checkpoint.model import Json, Model
from checkpoint.project import Project
from checkpoint.prompts import render
from checkpoint.rituals.run import run_rituals
from checkpoint.session import Session
from checkpoint.settings import Settings
from checkpoint.turn import handoff, intake

_TOOL = {"type": "function", "function": {"name": "list_files", "parameters": {"type": "object", "properties": {}}}}


@dataclass(frozen=True)
class Trial:
    level: str
    decisions: int  # recorded, of the one that the chat holds
    failure: str | None


async def try_ritual(model: Model, settings: Settings) -> Trial:
    history: list[Json] = [{"role": "user", "content": render("trial")}, {"role": "assistant", "content": "OK."}]
    conversation = Conversation({"messages": history, "tools": [_TOOL]}, [], history, chat="trial")
    events: list[Json] = []
    with tempfile.TemporaryDirectory() as folder, closing(Project("trial", Path(folder), lambda: settings)) as project:
        project.listeners.append(events.append)
        chat, request = await intake.identify(project, conversation)
        session = Session(project, chat, model)
        await intake.reconcile(session, request)
        await handoff.open_first(session)
        await run_rituals(session, session.marks.soft)
        failure = next((event["cause"] for event in events if event["event"] == "failure"), None)
        return Trial(chat.phase.rituals["soft"], len(project.documents.decisions()), failure)
