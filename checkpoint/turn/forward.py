"""Sending a turn upstream: hidden exchanges, and one more try where the server proves it wrong."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from time import monotonic

from aams.secrets import redact
from checkpoint.conversation.provider_fields import with_prose
from checkpoint.conversation.request import Conversation
from checkpoint.model import Json, Model, Overflow, Rerouted, ToolsUnsupported
from checkpoint.session import Session
from checkpoint.turn import usage
from checkpoint.turn.exchanges import Verdicts, exchange_of, settle_calls
from checkpoint.turn.relay import Relay
from checkpoint.window import policy
from checkpoint.window.meter import message_tokens

Chunks = AsyncGenerator[list[Json], None]
MakeRoom = Callable[[bool], Awaitable[str | None]]  # gives Baton's own answer, if the chat has to stop
_NO_ANSWER = "The model kept calling Baton's tools and gave no answer, so the turn ends here."
_LIMITS = ("max_tokens", "max_completion_tokens")


def within(body: Json, room: int) -> Json:
    """`body` with its answer limit lowered to what fits: vLLM counts the limit toward the window."""
    return body | {name: max(1, room) for name in _LIMITS if isinstance(body.get(name), int) and body[name] > room}


async def ask(model: Model, body: Json, relay: Relay, before: Callable[[], list[Json]] = list) -> Chunks:
    """Make one upstream call, and read it into `relay`. `before` gives the chunks that precede its first."""
    if not body.get("stream"):
        completion = await model.complete(body)
        before()
        relay.take(completion)
        return
    first = True
    async with aclosing(model.stream(body)) as stream:
        async for chunks in stream:
            yield before() + relay.feed(chunks) if first else relay.feed(chunks)
            first = False


class Forward:
    """Make it under the chat's lock: it keeps the view as it is then, whatever a parallel request does."""

    def __init__(self, session: Session, conversation: Conversation, relay: Relay) -> None:
        self.session, self.conversation, self.relay = session, conversation, relay
        self.project, self.chat, self.model = session.project, session.chat, session.model
        self.hidden: list[Json] = []
        self.ending = ""  # why an add-on ended the turn
        self._shortened = False  # the answer's limit, after an overflow
        self._thought_again = False
        self._waited = 0.0  # seconds until the last call's first output
        self._take_view()

    async def run(self, make_room: MakeRoom, notices: Callable[[], list[Json]]) -> Chunks:
        project, chat, session, relay = self.project, self.chat, self.session, self.relay
        rounds, recovered = 0, False
        while True:
            overflowed, body = False, self._body(last=rounds >= project.settings().tool_rounds)
            before = self._timing(list if relay.text else notices)
            try:
                async with aclosing(ask(self.model, body, relay, before)) as reply:
                    async for chunks in reply:
                        yield chunks
            except Rerouted as fallback:
                project.notify(chat, str(fallback))
                session.meter.forget()
                chat.state.model = self.model.name
            except ToolsUnsupported:
                session.habits.toolless = True
                raise
            except Overflow as overflow:
                if recovered or relay.round.text or relay.round.calls or relay.round.unsaid:
                    raise
                session.meter.overflowed(self.sent.estimate, overflow.prompt_tokens)
                if not self._shortened and usage.limit_was_the_cause(session, self.sent, overflow):
                    self._shortened = True
                else:
                    recovered = overflowed = True
                    await usage.believe_overflow(session, self.sent, overflow)
            else:
                chunks, has_written_calls = relay.recover_calls()
                yield chunks
                if has_written_calls:
                    project.event_later(chat, "mended", tool=relay.round.held_calls[-1]["function"]["name"], how="text")
                read_whole = await usage.learn_from(session, self.sent, relay.round, self._waited)
                if not (read_whole or body.get("stream") or recovered):
                    recovered = overflowed = True
                    relay.discard_round()
                elif self._thinks_again():
                    relay.discard_round()
                else:
                    chunks, go_on = await self._settle_calls()
                    yield chunks
                    if go_on and (rounds := rounds + 1) > project.settings().tool_rounds:
                        project.notify(chat, _NO_ANSWER)
                        return
                    if not go_on:
                        return
                    if session.fits(self._view):
                        continue
            async with chat.lock:
                stop = await make_room(overflowed)
                self._take_view()
            if stop:
                yield relay.say(stop)
                return

    def _timing(self, before: Callable[[], list[Json]]) -> Callable[[], list[Json]]:
        """`before`, which now also notes how long a call that starts now takes to its first output."""
        started = monotonic()

        def on_first_output() -> list[Json]:
            self._waited = monotonic() - started
            return before()

        return on_first_output

    def _thinks_again(self) -> bool:
        """Whether the window ended the answer in mid-thought, and a fresh one would leave it more room."""
        session, marks, chat = self.session, self.session.marks, self.chat
        if not (session.gauge.cut_short and usage.said_in(self.relay.round).only_thought) or self.relay.several:
            return False
        view = self._view
        # A fresh window keeps the request and the pending calls, and gains a brief.
        earlier = sum(piece.tokens for piece in view.pieces[: policy.pending(view.shapes())])
        if self._thought_again or earlier < marks.window // 20 or chat.live[-1].number <= chat.session.opened:
            self.project.notify(
                chat,
                f"{self.model.name} was still thinking when its window of {marks.window:,} tokens was full. "
                "Lower the reasoning effort, or load the model with a larger window.",
            )
            return False
        self._thought_again = True
        return True

    def _take_view(self) -> None:
        self._view, self._number = self.session.view(), self.chat.session.number
        self.relay.tools = () if self.relay.several else self._view.tools

    def _body(self, last: bool) -> Json:
        session, view, asked = self.session, self._view, self.conversation.body
        body = {**asked, "messages": [*view.messages(trailer=self.conversation.trailer), *self.hidden]}
        if self.relay.tools and session.own_tools:
            body |= {"tools": view.tools, "tool_choice": "none"} if last else {"tools": view.tools}
        body = within(body, session.room_for_answer(view) // (2 if self._shortened else 1))
        limit = max(body.get(name) or 0 for name in _LIMITS)
        wanted = max(asked.get(name) or 0 for name in _LIMITS)
        estimate, streamed = view.tokens + session.extra, bool(body.get("stream"))
        self.sent = usage.Sent(view, self._number, estimate, session.predict(view), limit, limit < wanted, streamed)
        return body

    async def _settle_calls(self) -> tuple[list[Json], bool]:
        """Returns the chunks for the client, and whether the model now has to go on."""
        relay, current = self.relay, self.relay.round
        verdicts = await settle_calls(self.session, self._view, current) if relay.tools else Verdicts()
        chunks = relay.release(verdicts.passed)
        if not (verdicts.results or verdicts.reminder):
            if self.hidden or self._thought_again:  # the record that `window.hidden` reads
                self.hidden.append({"role": "assistant", **with_prose(current.fields, redact)})
            return chunks, False
        go_on = not current.shown and current.finish != "length"
        exchange = exchange_of(current, verdicts, with_text=go_on or bool(verdicts.ending))
        self.hidden += exchange
        self.session.extra += sum(map(message_tokens, exchange))
        if verdicts.ending:
            self.hidden.append({"role": "assistant"})
            self.ending = verdicts.ending
            return relay.conclude(verdicts.ending), False
        if go_on:
            relay.next_round()
        return chunks, go_on
