"""A client's requests that are no turn of the chat: titles and the like, and its own compaction."""

from contextlib import aclosing
from functools import partial

from checkpoint.conversation.notices import as_summary, without_any_notice
from checkpoint.conversation.request import Conversation, text_of
from checkpoint.model import Json, Model, Overflow, Rerouted
from checkpoint.prompts import render
from checkpoint.session import Session
from checkpoint.threads import in_thread
from checkpoint.turn.forward import Chunks, ask, within
from checkpoint.turn.idle import Idle
from checkpoint.turn.intake import TurnRequest, end_by_compaction
from checkpoint.turn.opening import brief_for
from checkpoint.turn.relay import Relay
from checkpoint.turn.reply import Reply
from checkpoint.window import policy
from checkpoint.window.meter import Meter, fixed_tokens, message_tokens
from checkpoint.window.shortening import shortened
from checkpoint.window.strict import in_strict_order, one_system_message, with_resendable_calls


class SideRequest(Reply):
    async def run(self) -> Chunks:
        async with aclosing(pass_aside(self.request.conversation, self.session.model.bare, self.relay)) as reply:
            async for chunks in reply:
                yield chunks
        yield self.relay.end()


async def pass_aside(conversation: Conversation, model: Model, relay: Relay) -> Chunks:
    overflowed = False
    while True:
        body = await in_thread(partial(_fitted, conversation, model.window * 3 // 4 if overflowed else model.window))
        try:
            async with aclosing(ask(model, body, relay)) as reply:
                async for chunks in reply:
                    yield chunks
            return
        except Rerouted:
            continue
        except Overflow:
            if overflowed or relay.started:
                raise
            overflowed = True


def _fitted(conversation: Conversation, window: int) -> Json:
    """A side request as it came, cut only if it would overflow. It leaves no trace in its chat."""
    rest = [with_resendable_calls(message) for message in (*conversation.history, *conversation.trailer)]
    messages = one_system_message(conversation.preamble, "") + in_strict_order(rest)
    meter, tools = Meter(doubt=0.2), fixed_tokens(conversation.body.get("tools") or [])
    sizes = [message_tokens(message) for message in messages]
    size = policy.cap(sizes, meter.most_estimate(window - min(256, window // 8)) - tools)
    if size is not None:
        messages = [shortened(message, size, None, False) for message in messages]
        sizes = [message_tokens(message) for message in messages]
    return within({**conversation.body, "messages": messages}, meter.longest_answer(sum(sizes) + tools, window))


async def answer_compaction(session: Session, request: TurnRequest, idle: Idle) -> str:
    """A summary from the records. The flattened chat never goes upstream."""
    await idle.see_through(end_by_compaction(session))
    return await in_thread(lambda: _summary(session, request.conversation))


def _summary(session: Session, conversation: Conversation) -> str:
    project, chat = session.project, session.chat
    if not conversation.history:
        # A flattened chat ends with tool results that no turn has brought yet.
        flattened = "\n".join(text_of(m) for m in conversation.body["messages"] if m.get("role") == "user")
        known = (message.text.strip()[-80:] for entry in reversed(chat.live[-8:]) if (message := entry.message))
        end = next((at + len(text) for text in known if len(text) > 20 and (at := flattened.rfind(text)) >= 0), 0)
        chat.archive_aside(without_any_notice(flattened[end:]))
    project.store(chat)
    text = ""
    with project.guarded(chat, "building the brief"):
        text = brief_for(session, session.share(), {}).text
    return conversation.reader.summary(as_summary(chat.id, text or render("go_on")))
