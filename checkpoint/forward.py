"""Sending a turn upstream: hidden exchanges with Baton's tools, and recovery from what the server reveals."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

import orjson

from aams.secrets import redact
from checkpoint.conversation import Conversation
from checkpoint.meter import message_tokens
from checkpoint.model import Json, Overflow, Rerouted, ToolsUnsupported
from checkpoint.policy import SMALLEST_ANSWER
from checkpoint.project import in_thread
from checkpoint.relay import Relay
from checkpoint.scribe import Scribe
from checkpoint.session import Session
from checkpoint.toolloop import MOST_CALLS, resendable, usage_of
from checkpoint.tools import Call, Result

MakeRoom = Callable[[bool], Awaitable[str | None]]
_LIMITS = ("max_tokens", "max_completion_tokens")


def within(body: Json, room: int) -> Json:
    """`body` with its answer limit lowered to what fits: vLLM counts the limit toward the window."""
    return body | {name: max(1, room) for name in _LIMITS if isinstance(body.get(name), int) and body[name] > room}


class Forward:
    def __init__(self, session: Session, relay: Relay, streaming: bool) -> None:
        self.session, self.relay, self.streaming = session, relay, streaming
        self.project, self.chat, self.model = session.project, session.chat, session.model
        self.hidden: list[Json] = []
        self.conversation: Conversation | None = None
        self._shortened = False  # the answer's limit, after an overflow

    def load(self, conversation: Conversation) -> None:
        """Take the view as it is now, under the chat's lock: a parallel request may change the chat afterwards."""
        self.conversation, self.view = conversation, self.session.view()
        self.own = [tool["function"]["name"] for tool in self.session.own_tools] if not self.relay.several else []
        self.number = self.chat.session.number

    async def call(self, body: Json, before: Callable[[], list[Json]] = list) -> AsyncGenerator[list[Json], None]:
        """One upstream call. `before` gives the chunks that precede its first."""
        if not self.streaming:
            completion = await self.model.complete(body)
            before()
            self.relay.take(completion)
            return
        first = True
        async with aclosing(self.model.stream(body)) as stream:
            async for chunks in stream:
                opening, first = before() if first else [], False
                yield opening + self.relay.feed(chunks)

    async def run(self, make_room: MakeRoom, notices: Callable[[], list[Json]]) -> AsyncGenerator[list[Json], None]:
        assert self.conversation is not None
        project, chat, relay = self.project, self.chat, self.relay
        rounds, recovered = 0, False
        while True:
            relay.own, overflowed = self.own, False
            body = self._body(last=rounds >= project.settings().tool_rounds)
            try:
                async with aclosing(self.call(body, list if relay.text else notices)) as reply:
                    async for chunks in reply:
                        yield chunks
            except Rerouted as fallback:
                project.notify(chat, str(fallback))
                self.session.meter.forget()
                chat.state.model = self.model.name
            except ToolsUnsupported:
                project.toolless.add(self.model.name)
                raise
            except Overflow as overflow:
                if recovered or relay.round.text or relay.round.calls:
                    raise
                if not self._shortened and self._limit_was_the_cause(body, overflow):
                    self._shortened = True
                    self.session.meter.overflowed(self._estimate, overflow.prompt_tokens)
                else:
                    recovered = overflowed = True
                    await self._believe(overflow)
            else:
                if await self._truncated() and not (self.streaming or recovered):
                    recovered = overflowed = True
                    relay.discard_round()
                elif not await self._run_own_calls():
                    return
                elif (rounds := rounds + 1) > project.settings().tool_rounds:
                    project.notify(
                        chat, "The model kept calling Baton's tools without answering, so the turn was ended."
                    )
                    return
                elif self.session.fits(self.view):
                    continue
            async with chat.lock:
                spoken = await make_room(overflowed)
                self.load(self.conversation)
            if spoken is not None:
                yield relay.say(spoken, {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0})
                return

    def log(self, fill: float, said: int) -> None:
        if self.conversation is None:
            return  # Baton answered itself
        facts = self.relay.round.facts
        self.project.event(
            self.chat,
            "turn",
            model=self.model.name,
            fill=fill,
            tokens=self._predicted,
            window=self.model.window,
            reported=usage_of(facts, "prompt_tokens") or None,
            completion=usage_of(facts, "completion_tokens") or None,
            parts={name: round(size * self._predicted / self._estimate) for name, size in self.view.parts.items()},
            said=said,
        )

    def _body(self, last: bool) -> Json:
        assert self.conversation is not None
        session, trailer = self.session, self.conversation.trailer
        self._estimate, self._predicted = self.view.tokens + session.extra, session.predict(self.view)
        self._room = session.room_for_answer(self.view) // (2 if self._shortened else 1)
        body = {**self.conversation.body, "messages": [*self.view.messages(trailer=trailer), *self.hidden]}
        if self.own:
            body["tools"] = self.view.tools
            if last:
                body["tool_choice"] = "none"
        return within(body, self._room)

    def _limit_was_the_cause(self, body: Json, overflow: Overflow) -> bool:
        """Whether the prompt fits, and only the prompt and the answer's limit together don't."""
        prompt, window = overflow.prompt_tokens or self._predicted, self.model.window
        limit = max(body.get(name) or 0 for name in _LIMITS)
        return prompt < self.session.marks.handoff and prompt + limit > 0.8 * window

    async def _believe(self, overflow: Overflow) -> None:
        """The server is right, whatever the meter said: either the window is smaller, or the prompt larger."""
        meter = self.session.meter
        meter.overflowed(self._estimate, overflow.prompt_tokens)
        if not overflow.window and (overflow.prompt_tokens or self._predicted) + SMALLEST_ANSWER <= self.model.window:
            known = meter.peak if meter.peak < self._predicted else 0
            await self.model.shrink(max(known, self._predicted * 3 // 4))
        self.project.event(self.chat, "overflow", tokens=self._predicted, window=self.model.window, cause=str(overflow))

    async def _truncated(self) -> bool:
        """Correct the meter from the round's usage. True if it shows that the server dropped part of the prompt."""
        chat, meter, current = self.chat, self.session.meter, self.relay.round
        reported, written = usage_of(current.facts, "prompt_tokens"), usage_of(current.facts, "completion_tokens")
        if chat.session.number != self.number:
            return False  # a parallel request has handed off meanwhile
        if current.finish == "length":
            asked = min(
                (n for name in _LIMITS if isinstance(n := self.conversation and self.conversation.body.get(name), int)),
                default=None,
            )
            full = (reported or self._predicted) + written >= 0.97 * self.model.window
            chat.state.details.cut_short |= full or (asked is not None and asked > self._room)
        if not reported:
            return False
        least = self._estimate - sum(piece.reasoning for piece in self.view.pieces)
        if meter.truncated(least, reported, self.view.parts["tools"]):
            await self.model.shrink(max(reported, meter.peak))
            chat.state.details.cut_short = True
            cause = f"the server read only {reported:,} of about {self._predicted:,} tokens"
            self.project.event(chat, "overflow", tokens=self._predicted, window=self.model.window, cause=cause)
            self.project.notify(chat, f"The prompt was cut: {cause}. Baton now keeps to {self.model.window:,}.")
            return True
        self._watch_cache(current.facts)
        meter.learn(self._estimate, reported, self.view.parts["tools"])
        return False

    def _watch_cache(self, facts: Json) -> None:
        """Some models can't roll their cache back after a side turn, so that each costs the whole prompt again."""
        chat, meter = self.chat, self.session.meter
        details = facts["usage"].get("prompt_tokens_details") or {}
        cached = (facts.get("timings") or {}).get("cache_n", details.get("cached_tokens"))
        after_side_turn, chat.side_turn_since_reply = chat.side_turn_since_reply, False
        if not isinstance(cached, int) or meter.fresh or meter.anchor[1] < 1024 or self._estimate < meter.anchor[0]:
            return
        warm = cached >= meter.anchor[1] // 2
        if after_side_turn and chat.cache_was_warm and not warm and self.model.name not in self.project.cold:
            self.project.cold.add(self.model.name)
            self.project.notify(
                chat,
                f"{self.model.name} loses its prompt cache to a side turn, so Baton makes no more idle calls to it.",
            )
        chat.cache_was_warm = warm

    async def _run_own_calls(self) -> bool:
        """Run the round's calls to Baton's tools. True if the model now has to go on."""
        current = self.relay.round
        cut_off = list(current.calls.values())[-1:] if current.finish == "length" else []
        calls = [call for call in current.own_calls if call not in cut_off][:MOST_CALLS]
        if not calls:
            return False
        go_on = not current.shown and current.finish != "length"
        async with self.chat.lock:
            results = await in_thread(lambda: self._results(calls))
        # What is replayed must come from the database, which holds no secret, so the model sees it redacted now.
        exchange = [_redacted(current.message([resendable(call) for call in calls], text=go_on))]
        exchange += [
            {"role": "tool", "tool_call_id": call.get("id"), "content": redact(result.text)}
            for call, result in zip(calls, results, strict=True)
        ]
        self.hidden += exchange
        self.session.extra += sum(map(message_tokens, exchange))
        if go_on:
            self.relay.next_round()
        return go_on

    def _results(self, calls: list[Json]) -> list[Result]:
        self.project.store(self.chat)  # a quote is looked for in the archive
        room = self.session.meter.in_estimates(self.session.room_for_answer(self.view)) // (len(calls) + 1)
        toolbox = Scribe(self.project, self.chat, max(100, min(self.session.share() // 2, 2000, room))).toolbox
        results = []
        for call in calls:
            result = Result(False, "Error: Baton could not do that now. Go on with the task.")
            with self.project.guarded(self.chat, f"running {call['function']['name']}"):
                result = toolbox.run(Call(call["function"]["name"], call["function"]["arguments"]))
            if result.failure:
                self.project.fail(self.chat, "writing the documents", result.failure)
            results.append(result)
        return results


def _redacted(message: Json) -> Json:
    def clean(value: object) -> object:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        return (
            [clean(item) for item in value]
            if isinstance(value, list)
            else redact(value)
            if isinstance(value, str)
            else value
        )

    calls = []
    for call in message["tool_calls"]:
        arguments = orjson.loads(call["function"]["arguments"])
        if (cleaned := clean(arguments)) != arguments:
            call = {**call, "function": {**call["function"], "arguments": orjson.dumps(cleaned).decode()}}
        calls.append(call)
    return {name: redact(value) if isinstance(value, str) else calls for name, value in message.items()}
