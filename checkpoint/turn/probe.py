"""Trying a model out with one small ritual in a scratch project: its level, its thinking, its cache and its speed."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from time import monotonic

from checkpoint.conversation.request import Conversation
from checkpoint.model import Json, Model, ModelError, Rerouted, ToolsUnsupported
from checkpoint.project import Project
from checkpoint.prompts import render
from checkpoint.rituals.run import run_rituals
from checkpoint.session import Session
from checkpoint.settings import Settings
from checkpoint.tools.answer import ModelAnswer
from checkpoint.tools.loop import LEAST_THINKING
from checkpoint.turn import handoff, intake
from checkpoint.window.life import RITUALS

_TOOL = {"type": "function", "function": {"name": "list_files", "parameters": {"type": "object", "properties": {}}}}
_LISTED_FILES = 100  # they make the prompt long enough for a server to cache it, and for its reading to be timed
_TELLING_SECONDS = 0.5


@dataclass(frozen=True)
class Trial:
    level: str
    decisions: int  # recorded, of the one that the chat holds
    failure: str | None
    thinking: int = 0  # tokens before the ritual's answer
    keeps_cache: bool | None = None  # None: the server doesn't tell, and is too quick for the time to show it
    ritual_seconds: float = 0.0
    seconds_per_token: float = 0.0  # of reading a prompt

    def handoff_seconds(self, fresh_window: int) -> float:
        """An estimate: three such rituals, and the reading of a fresh window of that many tokens."""
        return len(RITUALS) * self.ritual_seconds + fresh_window * self.seconds_per_token


async def try_ritual(model: Model, settings: Settings) -> Trial:
    # The folder's name is new each time, so that no earlier trial's prompt is in the cache.
    files = " ".join([f"{token_hex(4)}/", *(f"part_{number}.py" for number in range(_LISTED_FILES))])
    system: list[Json] = [{"role": "system", "content": f"The project's files: {files}"}]
    history: list[Json] = [{"role": "user", "content": render("trial")}, {"role": "assistant", "content": "OK."}]
    conversation = Conversation({"messages": system + history, "tools": [_TOOL]}, system, history, chat="trial")
    events: list[Json] = []
    with tempfile.TemporaryDirectory() as folder, closing(Project("trial", Path(folder), lambda: settings)) as project:
        project.listeners.append(events.append)
        chat, request = await intake.identify(project, conversation)
        session = Session(project, chat, model)
        await intake.reconcile(session, request)
        await handoff.open_first(session)
        view = session.view()
        turn = {"messages": view.messages(1), "tools": view.tools}
        try:
            opening, _ = await _read(model, {"messages": history[:1]}, 16)  # the server may have to load the model
            session.thinking.in_turn(LEAST_THINKING if opening.thinking_tokens else 0)
            _, cold = await _read(model, turn)
            await run_rituals(session, session.marks.soft)
            after, warm = await _read(model, turn | {"messages": [*view.messages(), *history[:1]]})
        except ModelError as error:
            return Trial("floor", 0, str(error))
        ritual = next(event for event in events if event["event"] == "ritual")
        cached = after.cached_tokens
        by_time = 2 * warm < cold if cold >= _TELLING_SECONDS else None
        return Trial(
            level=ritual["level"],
            decisions=len(project.documents.decisions()),
            failure=next((event["cause"] for event in events if event["event"] == "failure"), None),
            thinking=ritual["thinking"],
            keeps_cache=by_time if cached is None else 2 * cached >= view.tokens,
            ritual_seconds=ritual["seconds"],
            seconds_per_token=cold / view.tokens,
        )


async def _read(model: Model, body: Json, limit: int = 1) -> tuple[ModelAnswer, float]:
    """Have the server read a prompt. Returns the beginning of its answer, and the seconds taken."""
    while True:
        started = monotonic()
        try:
            completion = await model.complete({"model": model.name, **body, "max_tokens": limit}, "warm")
        except Rerouted:
            continue
        except ToolsUnsupported:
            if "tools" not in body:
                raise
            body = {"messages": body["messages"]}
            continue
        return ModelAnswer.of(completion), monotonic() - started
