"""A handoff in idle time: the next window is opened and sent ahead, so that the server has it in its cache."""

from checkpoint.conversation.request import calls_of
from checkpoint.model import Json, ModelError, Rerouted
from checkpoint.session import Session
from checkpoint.window.life import FULL
from checkpoint.window.meter import message_tokens
from checkpoint.window.view import View

_LOOKED_AT = 16  # messages


def fill_ahead(session: Session) -> float:
    """The fill; or FULL, if a message of this session's usual size would leave the next turn no use of this window."""
    view, marks = session.view(), session.marks
    fill = session.pressure(view)
    incoming = [shape.tokens for shape in view.shapes()[-_LOOKED_AT:] if shape.role != "assistant"]
    usual = max(marks.window // 50, sum(incoming) // max(1, len(incoming)))
    return FULL if fill >= max(marks.hard, marks.handoff - usual) else fill


async def send_ahead(session: Session) -> None:
    project, chat, view = session.project, session.chat, session.view()
    session.gauge.sent = chat.live[-1].number  # so no note may change these messages any more
    if not session.fits(view):
        return
    body = {**session.frame.extra, "model": session.model.name, "messages": _answerable(view), "max_tokens": 1}
    try:
        await session.model.complete(body | ({"tools": view.tools} if view.tools else {}), "warm")
    except (ModelError, Rerouted) as error:  # the next turn only takes longer
        project.event(chat, "warm", failure=str(error))
    else:
        project.event(chat, "warm", tokens=session.predict(view))


def _answerable(view: View) -> list[Json]:
    """The view ends with a reply, which no server takes as the end of a prompt."""
    *before, last = messages = view.messages()
    if last["role"] != "assistant":
        return messages
    # A true prefix also serves a model that can't roll its cache back, so a short reply is left for the turn.
    # But a user message changes how Qwen3.5 renders the tool loop before it, so one has to follow a finished loop.
    stays = before[-1]["role"] == "user" or (before[-1]["role"] == "tool" and calls_of(last))
    if stays and message_tokens(last) <= view.tokens // 20:
        return before
    results = [{"role": "tool", "tool_call_id": call.get("id"), "content": "…"} for call in calls_of(last)]
    return messages + (results or [{"role": "user", "content": "…"}])
