"""A chat completion's reply as a Messages reply."""

import secrets

from checkpoint.model import Json, ModelError, Overflow
from gateway.codec import dumps
from gateway.dialects.encoding import broken_arguments, event, parse_arguments
from gateway.dialects.fields import Fields
from gateway.dialects.messages.request import translate
from gateway.dialects.reply import Block, BlockExchange

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class MessagesExchange(BlockExchange):
    """`POST /v1/messages`. `max_tokens` is optional, so that `/v1/messages/count_tokens` can use `body` too."""

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self.body = translate(Fields(request, self.omitted))
        self._id = f"msg_{secrets.token_hex(12)}"

    def whole(self, completion: Json) -> Json:
        self._take_whole(completion)
        return self._message([_content(block) for block in self.blocks]) | self._stop()

    def end(self) -> bytes:
        return self._drain() + event("message_delta", delta=self._stop(), usage=self._usage()) + event("message_stop")

    def fail(self, error: ModelError) -> bytes:
        return event("error", error=self.error(error)["error"])

    def keep_alive(self) -> bytes:
        # The SDKs swallow pings, so a client that times the events it sees needs a delta, even an empty one.
        delta = _delta(self._waiting[0], "") if self._waiting else b""
        return self._begin() + event("ping") + delta

    @staticmethod
    def error(error: ModelError) -> Json:
        kind = _ERROR_TYPES.get(error.status, "invalid_request_error" if error.status < 500 else "api_error")
        # Claude Code knows an overflow by these words.
        message = f"prompt is too long: {error}" if isinstance(error, Overflow) else str(error)
        return {"type": "error", "error": {"type": kind, "message": message}}

    def _start(self) -> bytes:
        return event("message_start", message=self._message([]))

    def _open(self, block: Block) -> bytes:
        empty = _content(Block(block.kind, block.index, block.call_id, block.name))
        if block.kind == "reasoning":
            empty["signature"] = ""
        return event("content_block_start", index=block.index, content_block=empty)

    def _grow(self, block: Block, text: str) -> bytes:
        # Arguments wait until they are whole: the SDKs raise on malformed JSON, and complete JSON that was cut off.
        return b"" if block.kind == "call" else _delta(block, text)

    def _close(self, block: Block) -> bytes:
        last = b""
        if block.kind == "call":
            last = _delta(block, dumps(_input(block)).decode())
        elif block.kind == "reasoning":
            signature = {"type": "signature_delta", "signature": block.seal.packed()}
            last = event("content_block_delta", index=block.index, delta=signature)
        return last + event("content_block_stop", index=block.index)

    def _message(self, content: list[Json]) -> Json:
        return {
            "id": self._id,
            "type": "message",
            "role": "assistant",
            "model": self.request["model"],
            "content": content,
            "stop_reason": None,
            "stop_sequence": None,
            "usage": self._usage(),
        }

    def _usage(self) -> Json:
        # Here the prompt is the sum of three figures; in chat completions the cached tokens are part of the first.
        return {
            "input_tokens": self.usage.prompt - self.usage.cached,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": self.usage.cached,
            "output_tokens": self.usage.completion,
        }

    def _stop(self) -> Json:
        reason, sequence = "end_turn", None
        if self.cut_short:
            reason = "max_tokens" if self.finish["finish_reason"] == "length" else "refusal"
        elif any(block.kind == "call" for block in self.blocks):
            reason = "tool_use"
        elif self.finish.get("stop_reason") in self.body.get("stop", ()):  # vLLM names the sequence; most servers don't
            reason, sequence = "stop_sequence", self.finish["stop_reason"]
        return {"stop_reason": reason, "stop_sequence": sequence}


def _content(block: Block) -> Json:
    if block.kind == "call":
        return {"type": "tool_use", "id": block.call_id, "name": block.name, "input": _input(block)}
    if block.kind == "reasoning":  # clients drop a thinking block without a signature, so even an empty seal is sent
        return {"type": "thinking", "thinking": block.text, "signature": block.seal.packed()}
    return {"type": "text", "text": block.text}


def _input(call: Block) -> Json:
    arguments = None if call.cut else parse_arguments(call.text)
    return broken_arguments(call.text) if arguments is None else arguments


def _delta(block: Block, text: str) -> bytes:
    kind, key = {
        "text": ("text_delta", "text"),
        "reasoning": ("thinking_delta", "thinking"),
        "call": ("input_json_delta", "partial_json"),
    }[block.kind]
    return event("content_block_delta", index=block.index, delta={"type": kind, key: text})
