"""The tool loop of side turns: rituals, capture and the curator. Bounded in rounds, tokens and time."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from checkpoint.conversation.message import appended
from checkpoint.conversation.request import calls_of
from checkpoint.model import Json, Model, ModelError, Overflow, Purpose, Rerouted, ToolsUnsupported
from checkpoint.prompts import render
from checkpoint.threads import in_thread
from checkpoint.tools.answer import ModelAnswer, usage_of
from checkpoint.tools.text_calls import Form, answer_in, read_calls
from checkpoint.tools.toolbox import Toolbox, ToolCall, ToolResult
from checkpoint.window.meter import Meter, fixed_tokens, message_tokens
from checkpoint.window.strict import resendable

Level = Literal["tools", "text", "floor"]
MOST_CALLS = 32  # in one reply
SMALLEST_REPLY = 48  # tokens; with less room than this a round isn't worth asking for
LEAST_THINKING = 2048  # tokens that a model which thinks at all may spend on it, where the window has them


@dataclass(frozen=True)
class SideTurn:
    purpose: Purpose
    toolbox: Toolbox
    messages: list[Json]  # what comes before the instruction
    ask_tools: str | None  # the instruction at the `tools` level; None skips that level
    ask_text: str | None  # the one at the `text` level, which is tried when the first gave nothing
    form: Form
    offered: list[Json] | None = None  # a chat's tool list, sent at both levels to keep its cache warm
    extra: Json = field(default_factory=dict)  # further request fields
    meter: Meter = field(default_factory=lambda: Meter(doubt=0.25))
    estimate: int | None = None  # of `messages`, where the caller knows it
    rounds: int = 4
    tokens: int = 1024  # for each reply
    thinking: int = 0  # what the model is expected to think before a reply
    constrained: bool = True  # the `text` level sends its form as a JSON schema
    seconds: float = 300.0
    # Whether to stop after a round that did something. The default stops once no call failed.
    finished: Callable[[], bool] | None = None
    # The call that an answer in prose stands for. Unless prose is wanted, it counts only if nothing else does.
    from_prose: Callable[[str], ToolCall | None] = lambda prose: None
    wants_prose: bool = False


@dataclass
class SideTurnResult:
    level: Level = "floor"
    accepted: list[tuple[ToolCall, ToolResult]] = field(default_factory=list)
    refused: list[tuple[ToolCall, ToolResult]] = field(default_factory=list)
    rounds: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    thinking: int = 0  # the most tokens that it thought before one reply
    starved: bool = False  # a reply ended before its thinking did
    prose: str = ""  # its longest whole answer in words, with no call
    cached: list[int | None] = field(default_factory=list)  # of each prompt's tokens, where the server tells
    schema_in_prompt: bool = False  # the cache was kept until a JSON schema was sent
    called_tools: bool | None = None  # whether the model made real tool calls; None if it wasn't asked to
    wrote_calls: bool = False  # asked for tool calls, it wrote them as text
    failure: str | None = None  # what ended the side turn early
    error: ModelError | None = None


def with_instruction(messages: list[Json], instruction: str) -> list[Json]:
    """Append to the last message where possible: Mistral's template rejects a user message after a tool result."""
    if not messages or messages[-1].get("role") not in ("user", "tool"):
        return [*messages, {"role": "user", "content": instruction}]
    return [*messages[:-1], appended(messages[-1], instruction)]


async def run_side_turn(model: Model, side_turn: SideTurn, after: SideTurnResult | None = None) -> SideTurnResult:
    """Ask at the `tools` level, then at the `text` level. A model's or a server's failure is in the outcome.

    `after` is an earlier try, whose costs the outcome includes.
    """
    loop = _Loop(model, side_turn)
    if after:
        loop.outcome = SideTurnResult(
            rounds=after.rounds,
            prompt_tokens=after.prompt_tokens,
            completion_tokens=after.completion_tokens,
            cached=after.cached,
        )
    try:
        async with asyncio.timeout(side_turn.seconds):
            if side_turn.ask_tools is not None:
                await loop.converse("tools", side_turn.ask_tools)
            if side_turn.ask_text is not None and loop.outcome.level == "floor":
                await loop.converse("text", side_turn.ask_text)
    except TimeoutError:
        loop.outcome.failure = f"the model took longer than {side_turn.seconds:g} s"
    except ModelError as error:
        loop.outcome.failure, loop.outcome.error = str(error), error
    await loop.fall_back()
    return loop.outcome


class _Loop:
    def __init__(self, model: Model, side_turn: SideTurn) -> None:
        self.model, self.side_turn, self.outcome = model, side_turn, SideTurnResult()
        self.constrained = side_turn.constrained
        self.refusal: tuple[list[Json], int] | None = None  # the prompt after real calls that were all refused
        self.held: list[ToolCall] = []  # written as text, which a small model does much worse than it fills in a form
        self.prefix = sum(map(message_tokens, side_turn.messages)) if side_turn.estimate is None else side_turn.estimate

    async def converse(self, level: Level, instruction: str) -> None:
        side_turn, outcome = self.side_turn, self.outcome
        messages, estimate = self.refusal or (side_turn.messages, self.prefix)
        messages, estimate = (
            with_instruction(messages, instruction),
            estimate + message_tokens({"content": instruction}),
        )
        seen: dict[str, ToolResult] = {}
        # Shown its errors, a small model sends the same form again, or writes about the errors.
        for _ in range(side_turn.rounds if level == "tools" else 1):
            answer = await self._ask(level, messages, estimate)
            if answer is None:
                return
            made = calls_of(answer.message)[: -1 if answer.cut_off else None][:MOST_CALLS]
            text = answer.text or answer_in(answer.thoughts, answer.cut_off)
            if made:
                calls = [ToolCall(str(c["function"].get("name")), c["function"].get("arguments")) for c in made]
                understood = False
            else:
                calls, understood = read_calls(text, side_turn.toolbox, side_turn.form, answer.cut_off)
            if answer.only_thought and not understood:
                outcome.starved = True
                return
            if level == "tools" and not side_turn.wants_prose:
                outcome.called_tools = outcome.called_tools or bool(made)
                if calls and side_turn.ask_text and not outcome.called_tools:
                    self.held, outcome.wrote_calls = calls[:MOST_CALLS], True
                    return
            if not (calls or understood or answer.cut_off or seen):
                outcome.prose = max(answer.text, outcome.prose, key=len)
            if side_turn.wants_prose and not (calls or understood or answer.cut_off):
                calls = list(filter(None, [side_turn.from_prose(answer.text)]))
            if understood and not calls and outcome.level == "floor":
                outcome.level = "text"
            if seen.keys() >= set(map(repr, calls)):
                return  # nothing, or nothing but repeats
            accepted = len(outcome.accepted)
            results = [await self._run(call, "tools" if made else "text", seen) for call in calls[:MOST_CALLS]]
            # A model that makes one call at a time may have more to say; one that makes several has said it.
            complete = len(made) != 1 and all(result.ok for result in results)
            if side_turn.finished() if side_turn.finished else complete:
                return
            exchange = _exchange(answer.message, text, made, results)
            messages = [*messages, *exchange]
            estimate += sum(map(message_tokens, exchange))
            if self._room(estimate, level) < answer.thinking_tokens + SMALLEST_REPLY:
                return  # another round would end in mid-thought
            if len(outcome.accepted) == accepted and not side_turn.finished:
                # Asked in the same way again, a small model says the same again. One that calls tools can read errors.
                self.refusal = (messages, estimate) if made and self._room(estimate, level) > side_turn.tokens else None
                return

    async def fall_back(self) -> None:
        """If the form gave no entry, use the calls that were written as text. If those give none, use the prose."""
        seen: dict[str, ToolResult] = {}
        for call in () if self.outcome.accepted else self.held:
            await self._run(call, "text", seen)
        outcome = self.outcome
        if outcome.level == "floor" and not outcome.refused and (notes := self.side_turn.from_prose(outcome.prose)):
            await self._run(notes, "text", seen)

    async def _run(self, call: ToolCall, level: Level, seen: dict[str, ToolResult]) -> ToolResult:
        if repr(call) in seen:
            return seen[repr(call)]
        result = seen[repr(call)] = await in_thread(lambda: self.side_turn.toolbox.run(call))
        (self.outcome.accepted if result.ok else self.outcome.refused).append((call, result))
        if result.ok and self.outcome.level != "tools":
            self.outcome.level = level
        return result

    def _tools(self, level: Level) -> list[Json]:
        side_turn = self.side_turn
        return (
            side_turn.offered
            if side_turn.offered is not None
            else side_turn.toolbox.schemas
            if level == "tools"
            else []
        )

    def _room(self, estimate: int, level: Level) -> int:
        return self.side_turn.meter.longest_answer(estimate + fixed_tokens(self._tools(level)), self.model.window)

    async def _ask(self, level: Level, messages: list[Json], estimate: int) -> ModelAnswer | None:
        """One call, or None where this level can't go on."""
        side_turn, outcome, tools = self.side_turn, self.outcome, self._tools(level)
        limit = side_turn.tokens + (max(2 * side_turn.thinking, LEAST_THINKING) if side_turn.thinking else 0)
        while True:
            room = self._room(estimate, level)
            if room < SMALLEST_REPLY:
                return None
            body = {**side_turn.extra, "messages": messages, "max_tokens": min(limit, room)}
            if not side_turn.thinking:  # greedy thinking runs in circles
                body["temperature"] = 0
            if tools:  # and no `tool_choice`: for "none", some servers leave the tools out of the prompt
                body["tools"] = tools
            if level == "text" and self.constrained:
                schema = {"name": side_turn.purpose, "schema": side_turn.form.schema}
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
            try:
                completion = await self.model.complete({"model": self.model.name, **body}, side_turn.purpose)
            except Rerouted:
                continue
            except ToolsUnsupported:
                outcome.called_tools = False
                if level == "tools" or not tools:
                    return None
                tools = []
            except ModelError as error:
                if isinstance(error, Overflow) or error.status not in (400, 422) or "response_format" not in body:
                    raise
                self.constrained = False  # not every server knows json_schema
            else:
                return self._note(ModelAnswer.of(completion), constrained="response_format" in body)

    def _note(self, answer: ModelAnswer, constrained: bool) -> ModelAnswer:
        outcome, prompt, cached = self.outcome, usage_of(answer.facts, "prompt_tokens"), answer.cached_tokens
        if constrained and cached is not None and outcome.cached and 2 * cached < (outcome.cached[0] or 0):
            outcome.schema_in_prompt = True
        outcome.rounds += 1
        outcome.prompt_tokens += prompt
        outcome.completion_tokens += usage_of(answer.facts, "completion_tokens")
        outcome.thinking = max(outcome.thinking, answer.thinking_tokens)
        outcome.cached.append(cached)
        return answer


def _exchange(message: Json, text: str, made: list[Json], results: list[ToolResult]) -> list[Json]:
    """The model's reply and what came of it, for the next round."""
    if made:
        return [{**message, "role": "assistant", "tool_calls": [resendable(call) for call in made]}] + [
            {"role": "tool", "tool_call_id": call.get("id"), "content": result.text}
            for call, result in zip(made, results, strict=True)
        ]
    return [
        {"role": "assistant", "content": text},
        {"role": "user", "content": render("results", results=results)},
    ]
