"""Turns chat-completion chunks into blocks that open, grow and close one at a time, as both APIs stream them."""

from abc import abstractmethod
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from gateway.codec import count, dig, string
from gateway.dialects.base import Exchange
from gateway.dialects.encoding import parse_arguments
from gateway.dialects.seal import Seal

Kind = Literal["reasoning", "text", "call"]


@dataclass
class Block:
    kind: Kind
    index: int
    call_id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    sent: int | None = None  # how many pieces went out; None until the block is opened
    closed: bool = False
    cut: bool = False  # the reply ended before this block did
    seal: Seal = field(default_factory=Seal)  # a reasoning block carries the provider's fields, as far as they had come

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass(frozen=True)
class Usage:
    prompt: int = 0
    cached: int = 0
    completion: int = 0
    reasoning: int = 0

    @classmethod
    def of(cls, usage: Json) -> "Usage":
        def tokens(*path: str) -> int:
            return count(dig(usage, *path)) or 0

        prompt = tokens("prompt_tokens")
        cached = min(prompt, tokens("prompt_tokens_details", "cached_tokens"))
        return cls(prompt, cached, tokens("completion_tokens"), tokens("completion_tokens_details", "reasoning_tokens"))


class BlockExchange(Exchange):
    """An exchange whose reply is a list of blocks. Subclasses write the events; this decides when."""

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self.blocks: list[Block] = []
        self.usage = Usage()
        self.finish: Json = {}  # the choice that carried the `finish_reason`
        self._waiting: deque[Block] = deque()  # the first is the open one
        self._seal = self._sealed = Seal()  # what has come, and what a block carries
        self._started = False

    @abstractmethod
    def _start(self) -> bytes: ...

    @abstractmethod
    def _open(self, block: Block) -> bytes: ...

    @abstractmethod
    def _grow(self, block: Block, text: str) -> bytes: ...

    @abstractmethod
    def _close(self, block: Block) -> bytes: ...

    @property
    def cut_short(self) -> bool:
        return self.finish.get("finish_reason") in ("length", "content_filter")

    def events(self, chunks: list[Json]) -> bytes:
        for chunk in chunks:
            self._take(chunk, "delta")
        return self._begin() + self._advance(final=False)

    def _begin(self) -> bytes:
        """The stream's opening, the first time that it is asked for."""
        started, self._started = self._started, True
        return b"" if started else self._start()

    def _drain(self) -> bytes:
        """All that is still held back, once the model has finished."""
        self._conclude()
        return self._begin() + self._advance(final=True)

    def _take_whole(self, completion: Json) -> None:
        self._take(completion, "message")
        self._conclude()

    def _conclude(self) -> None:
        for block in self._waiting if self.cut_short else ():
            block.cut = _is_broken_call(block) if block.kind == "call" else block is self.blocks[-1]
        self._carry_fields()

    def _take(self, chunk: Json, key: str) -> None:
        if isinstance(usage := chunk.get("usage"), dict):
            self.usage = Usage.of(usage)
        choices = chunk.get("choices")
        if not (isinstance(choices, list) and choices and isinstance(choice := choices[0], dict)):
            return
        if choice.get("finish_reason"):
            self.finish = choice
        if not isinstance(delta := choice.get(key), dict):
            return
        self._seal = self._seal.with_delta(delta)
        self._write("reasoning", string(delta.get("reasoning_content")) or string(delta.get("reasoning")))
        self._write("text", text_of(delta) + string(delta.get("refusal")))
        for call in calls_of(delta):
            self._call(call)

    def _write(self, kind: Kind, text: str) -> None:
        if text:
            if not self.blocks or self.blocks[-1].kind != kind:
                self._add(kind)
            self.blocks[-1].pieces.append(text)

    def _call(self, call: Json) -> None:
        """Calls come whole, each with an ID of its own."""
        self._seal = self._seal.with_call(call["id"], call)
        block = self._add("call", call["id"], string(call["function"].get("name")))
        block.pieces.append(string(call["function"].get("arguments")))

    def _add(self, kind: Kind, call_id: str = "", name: str = "") -> Block:
        if kind != "reasoning":
            self._carry_fields()
        block = Block(kind, len(self.blocks), call_id, name)
        self.blocks.append(block)
        self._waiting.append(block)
        return block

    def _carry_fields(self) -> None:
        """Put what is new of the provider's fields into the open reasoning block, or else into an empty one."""
        if self._seal != self._sealed:
            is_open = self.blocks and self.blocks[-1].kind == "reasoning"
            block = self.blocks[-1] if is_open else self._add("reasoning")
            block.seal = self._sealed = self._seal

    def _advance(self, final: bool) -> bytes:
        sent = []
        while self._waiting:
            block = self._waiting[0]
            if block.sent is None:
                sent.append(self._open(block))
            if text := "".join(block.pieces[block.sent :]):
                sent.append(self._grow(block, text))
            block.sent = len(block.pieces)
            if not final and (len(self._waiting) == 1 or _is_broken_call(block)):  # it may yet turn out to be cut
                break
            block.closed = True
            sent.append(self._close(self._waiting.popleft()))
        return b"".join(sent)


def _is_broken_call(block: Block) -> bool:
    return block.kind == "call" and not (block.text.rstrip().endswith("}") and parse_arguments(block.text) is not None)
