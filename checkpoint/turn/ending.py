"""How a chat's last turn ended, which says whether the chat needs its user."""

from dataclasses import dataclass
from typing import Literal

from aams.secrets import redact
from aams.text.plain import one_line, shorten
from checkpoint.chat.chat import Chat
from checkpoint.conversation.request import text_of
from checkpoint.conversation.work import Work
from checkpoint.model import Json
from checkpoint.storage.parts import part
from checkpoint.storage.tables import now

State = Literal["working", "waiting", "stopped", "failed", "finished", ""]  # empty: an earlier release didn't note it


@part("latest")
@dataclass
class LastTurn:
    last_turn: str = ""  # when the model last answered or failed to; a chat is also stored after idle work
    state: State = ""
    detail: str = ""  # the question, the cause, or the call that the client runs

    def end(self, state: State, detail: str) -> None:
        self.last_turn, self.state, self.detail = now(), state, shorten(one_line(redact(detail[:4000])), 600)


def how_it_ended(chat: Chat, reply: Json) -> tuple[State, str]:
    steps = chat.frame.reader.steps(reply) if chat.frame and reply.get("tool_calls") else []
    for step in steps:
        if step.kind == "question":
            return "waiting", step.subject or "The model has a question."
        if step.kind == "mode" and not step.subject:
            return "waiting", "A plan waits for your approval."
    for step in steps[:1]:
        what = step.command or " ".join(
            [step.call["function"]["name"], step.subject, *(one.path for one in step.files)]
        )
        return "working", what
    ending = text_of(reply).strip().rpartition("\n\n")[2]
    if ending.rstrip("*_ ").endswith(("?", "\uff1f")):
        return "waiting", ending
    if left := sum(todo.status != "done" for todo in chat.part(Work).todos):
        return "waiting", f"It has answered, with {left} of its todos still open."
    return "finished", ""
