"""Telling from a reply's form whether the chat needs its user."""

from checkpoint.chat.chat import Chat
from checkpoint.chat.last_turn import State
from checkpoint.conversation.request import text_of
from checkpoint.conversation.work import Work
from checkpoint.model import Json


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
