"""One answer for the client, out of a turn's upstream calls. Pure: chunks in, chunks out.

Calls come whole, and are held until they are checked. So is text that may be a call.
All else is passed on as it arrives.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from checkpoint.conversation.notices import notice_line
from checkpoint.conversation.provider_fields import REASONING, fields_of, merged
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.tools.answer import answer_of
from checkpoint.turn.written_calls import calls_in, start_of_calls
from checkpoint.window.tokens import count


@dataclass
class Round:
    """What one upstream call has said."""

    text: list[str] = field(default_factory=list)
    fields: Json = field(default_factory=dict)  # the provider's own, such as its reasoning
    calls: dict[int, Json] = field(default_factory=dict)
    shown: dict[int, int] = field(default_factory=dict)  # the client's calls: upstream's index to the client's
    finish: str | None = None
    facts: Json = field(default_factory=dict)  # usage, and llama.cpp's timings
    held: list[Json] = field(default_factory=list)  # the chunks that end a stream
    unsaid: str = ""  # the end of the text, while it may be a call that the server didn't parse
    altered: bool = False  # a call was mended, or taken from the text

    @property
    def held_calls(self) -> list[Json]:
        """The calls that the client has not been shown."""
        return [call for index, call in self.calls.items() if index not in self.shown]

    @property
    def client_calls(self) -> list[Json]:
        return [self.calls[index] for index in self.shown]

    def message(self, calls: list[Json], text: bool = True) -> Json:
        message: Json = {"role": "assistant", "content": "".join(self.text) if text else "", **self.fields}
        return message | ({"tool_calls": calls} if calls else {})


class Relay:
    def __init__(self, model: str, wants_usage: bool = False, several: bool = False) -> None:
        self.round = Round()
        self.tools: Sequence[Json] = ()  # those on offer. Without any, nothing is held
        self.earlier = ""  # the text of this turn's earlier rounds
        self.started = False  # the client has had a chunk
        self._model, self._wants_usage = model, wants_usage
        self.several = several  # n > 1: every choice passes untouched, and the first is recorded
        self._id: object = None
        self._opening = ""  # notices that a whole reply starts with
        self._completion: Json = {}

    @property
    def text(self) -> str:
        return self.earlier + "".join(self.round.text)

    def next_round(self) -> None:
        self.earlier, self.round = self.text, Round()

    def discard_round(self) -> None:
        self.round = Round()

    def feed(self, chunks: list[Json]) -> list[Json]:
        passed = [out for chunk in chunks if (out := self._chunk(chunk)) is not None]
        self.started = self.started or bool(passed)
        return passed

    def take(self, completion: Json) -> None:
        """Read a round that wasn't streamed."""
        message, _ = answer_of(completion)
        self._completion, self.round.facts = completion, completion
        self.round.finish = next((choice.get("finish_reason") for choice in completion.get("choices") or []), None)
        calls = [{**call, "index": index} for index, call in enumerate(calls_of(message))]
        self._delta({**message, "content": text_of(message), "tool_calls": calls})

    def recover_calls(self) -> tuple[list[Json], bool]:
        """Turn held text into calls when a round ends.

        Returns the chunks of what was no call, and whether any was one.
        """
        current = self.round
        written, current.unsaid = current.unsaid, ""
        thoughts = next((text for name in REASONING if isinstance(text := current.fields.get(name), str)), "")
        is_silent = not (written or current.calls or "".join(current.text).strip())
        is_whole = current.finish != "length" and bool(self.tools)
        calls = calls_in(thoughts[start_of_calls(thoughts) :] if is_silent else written, self.tools) if is_whole else []
        for call in calls:
            current.calls[max(current.calls, default=-1) + 1], current.altered = call, True
        if calls or not written:
            return [], bool(calls)
        return [self._own_chunk({"content": self._said(written)})], False

    def release(self, indexes: Sequence[int]) -> list[Json]:
        """The chunks that give these calls to the client."""
        chunks = []
        for index in indexes:
            place = self.round.shown[index] = len(self.round.shown)
            chunks.append(self._own_chunk({"tool_calls": [{"index": place, **self.round.calls[index]}]}))
        return chunks

    def conclude(self, text: str) -> list[Json]:
        """End the turn with words of Baton's. The usage stays that of the last call."""
        last = self.round
        self.next_round()
        self.round = Round(finish=last.finish and "tool_calls", facts=last.facts, held=last.held, altered=True)
        return [self._own_chunk({"content": self._said(text)})]

    def notices(self, lines: list[str]) -> list[Json]:
        """Lines for the user: before the text if there is none yet, else after it."""
        if not lines:
            return []
        block = "\n\n".join(map(notice_line, lines))
        text = f"\n\n{block}" if self.started and self.text else f"{block}\n\n"
        self._opening += f"{block}\n\n"
        return [self._own_chunk({"content": text})]

    def say(self, text: str) -> list[Json]:
        """Answer in the model's place."""
        self.round = Round(text=[text], finish="stop")
        usage = {"prompt_tokens": 0, "completion_tokens": (tokens := count(text)), "total_tokens": tokens}
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        self._completion = {**self._envelope("chat.completion"), "choices": [choice], "usage": usage}
        chunk = self._own_chunk({"content": text})
        self.round.held = [self._own_chunk({}, "stop"), {**chunk, "choices": [], "usage": usage}]
        return [chunk]

    def end(self) -> list[Json]:
        """The chunks that end the stream: those of the last round alone, so that usage is never a sum."""
        held = [chunk for chunk in self.round.held if chunk.get("choices") or self._wants_usage]
        for chunk in held:
            for choice in chunk.get("choices") or []:
                choice["finish_reason"] = self._finish_reason(choice.get("finish_reason"))
        if self.round.finish is None and not self.several:
            held.insert(0, self._own_chunk({}, "tool_calls" if self.round.shown else "stop"))
        elif not self.started:
            held.insert(0, self._own_chunk({}))
        return held

    def whole(self) -> Json:
        completion = self._completion
        if (
            self.several
            or not (self._opening or self.earlier or self.round.held_calls or self.round.altered)
            or not completion.get("choices")
        ):
            return completion
        choice, message = completion["choices"][0], dict(answer_of(completion)[0])
        made = message.pop("tool_calls", None) or []
        message["content"] = self._opening + self.text or (None if self.round.shown else "")
        if shown := [*self.round.client_calls, *(call for call in made if "function" not in call)]:
            message["tool_calls"] = shown
        finish = self._finish_reason(choice.get("finish_reason"))
        return {**completion, "choices": [{**choice, "message": message, "finish_reason": finish}]}

    def _finish_reason(self, reason: str | None) -> str | None:
        current = self.round
        if current.altered and current.shown and reason == "stop":
            return "tool_calls"
        has_none = not current.shown and (current.held_calls or current.altered)
        return "stop" if reason == "tool_calls" and has_none else reason

    def _said(self, text: str) -> str:
        """Note text of this round, and return it as the client gets it."""
        is_apart = self.earlier and not self.round.text and not (self.earlier[-1].isspace() or text[0].isspace())
        self.round.text.append(text)
        if is_apart:  # two messages of the model's become two paragraphs of one
            self.earlier += "\n\n"
        return f"\n\n{text}" if is_apart else text

    def _chunk(self, chunk: Json) -> Json | None:
        current = self.round
        if self._id is None:
            self._id = chunk.get("id")
        elif chunk.get("id") != self._id:
            chunk["id"] = self._id
        choices = chunk.get("choices")
        if chunk.get("usage") or chunk.get("timings"):
            current.facts |= {name: chunk[name] for name in ("usage", "timings") if chunk.get(name)}
            if not choices:
                current.held.append(chunk)
                return None
        if not choices or (self.several and choices[0].get("index")):
            return chunk
        choice = choices[0]
        delta = choice.get("delta") or {}
        if self.several:
            self._delta(dict(delta))
            return chunk
        had_output = bool(delta.get("tool_calls") or delta.get("content"))
        self._delta(delta)
        if self.started or self.earlier:
            delta.pop("role", None)  # the SDKs join repeated strings: "assistantassistant"
        if choice.get("finish_reason"):
            current.finish = choice["finish_reason"]
            current.held.append({**chunk, "choices": [{**choice, "delta": {}}]})
            rest = {name: value for name, value in chunk.items() if name != "usage"}
            return {**rest, "choices": [{**choice, "finish_reason": None}]} if any(delta.values()) else None
        return None if had_output and not any(delta.values()) else chunk

    def _delta(self, delta: Json) -> None:
        """Note what a delta says, and take out what is held."""
        current = self.round
        if (text := delta.get("content")) and isinstance(text, str):
            if self.tools and (current.unsaid or "<" in text or "[" in text):
                text = current.unsaid + text
                start = start_of_calls(text, current.text)
                text, current.unsaid = text[:start], text[start:]
            delta["content"] = text and self._said(text)
        if fields := fields_of(delta):
            current.fields = merged(current.fields, fields)
        if not delta.get("tool_calls"):
            return
        shown = []
        for call in delta.pop("tool_calls"):
            index = call.get("index", 0)
            current.calls[index] = {"type": "function", **call, "function": {"arguments": "", **call["function"]}}
            current.calls[index].pop("index", None)
            if not (self.tools and call["function"].get("name")):
                current.shown[index] = len(current.shown)
                shown.append({**call, "index": current.shown[index]})
        if shown:
            delta["tool_calls"] = shown

    def _envelope(self, kind: str) -> Json:
        self._id = self._id or f"chatcmpl-{secrets.token_hex(12)}"
        return {"id": self._id, "object": kind, "created": int(time.time()), "model": self._model}

    def _own_chunk(self, delta: Json, finish: str | None = None) -> Json:
        delta, self.started = delta if self.started else {"role": "assistant", **delta}, True
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {**self._envelope("chat.completion.chunk"), "choices": [choice]}
