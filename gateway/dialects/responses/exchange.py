"""A chat completion's reply as a response."""

import logging
import secrets
import time
from itertools import count

from checkpoint.model import Json, ModelError, Overflow
from gateway.dialects.encoding import event
from gateway.dialects.fields import Fields, invalid, label
from gateway.dialects.reply import Block, BlockExchange
from gateway.dialects.responses.request import input_items, is_reference, translate
from gateway.dialects.responses.store import ResponseStore
from gateway.dialects.seal import Seal

logger = logging.getLogger("baton")

_ITEM_PREFIXES = {"text": "msg", "reasoning": "rs", "function": "fc", "custom": "ctc", "local_shell": "lsh"}
_ECHOED = ("instructions", "max_output_tokens", "previous_response_id", "reasoning", "temperature", "top_p", "user")


class ResponsesExchange(BlockExchange):
    """`POST /v1/responses`. Until `recall` has run, `body` lacks what the request only refers to."""

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._fields = Fields(request, self.omitted)
        self._previous = self._fields.get("previous_response_id", str)
        self.stores = self._fields.get("store", bool) is not False
        self._metadata = self._fields.child("metadata").raw
        self._items = input_items(self._fields)
        if not self._items and not self._previous:
            raise invalid("input", "must hold at least one item.")
        self.body, self._tools = translate(self._fields, [item for item in self._items if not is_reference(item)])
        self._store: ResponseStore | None = None
        self._key = secrets.token_hex(16)
        self._created = int(time.time())
        self._sequence = count()

    def recall(self, store: ResponseStore) -> None:
        """Add to `body` the stored items that the request only refers to, and store the reply there later."""
        if self.stores:
            self._store = store
        if not self._previous and not any(map(is_reference, self._items)):
            return
        self._items = [_resolved(item, store) if is_reference(item) else item for item in self._items]
        earlier = store.history(self._previous) if self._previous else []
        if earlier is None:
            problem = f"is `{label(self._previous or '')}`, which this project hasn't stored. Resend the history."
            raise invalid("previous_response_id", problem, "previous_response_not_found")
        stored = [self._fields.beside(item, "previous_response_id") for item in earlier]
        self.body, self._tools = translate(self._fields, stored + self._items)

    def whole(self, completion: Json) -> Json:
        self._take_whole(completion)
        for block in self.blocks:
            block.closed = True
        return self._finished()

    def end(self) -> bytes:
        rest = self._drain()
        response = self._finished()
        return rest + self._event(f"response.{response['status']}", response=response)

    def fail(self, error: ModelError) -> bytes:
        # The SDK raises on an `error` event with an `error` in it; Codex reads `response.failed`.
        start, detail = self._begin(), self.error(error)["error"]
        cause = {"code": _failure(error, detail["code"]), "message": detail["message"]}
        return (
            start
            + self._event("error", **cause, param=detail["param"], error=detail)
            + self._event("response.failed", response=self._response("failed") | {"error": cause, "store": False})
        )

    def keep_alive(self) -> bytes:
        # Codex times the gaps between events, and an SSE comment is none.
        return self._begin() or self._event("response.in_progress", response=self._response("in_progress"))

    @staticmethod
    def error(error: ModelError) -> Json:
        # llama.cpp's `code` is a number and LM Studio's `error` a string; typed clients can read neither.
        given = error.body.get("error")
        kept = {k: v for k, v in given.items() if isinstance(v, str)} if isinstance(given, dict) else {}
        kind = "invalid_request_error" if error.status < 500 else "api_error"
        detail = {"type": kind, "param": None, "code": None, **kept, "message": str(error)}
        return {"error": detail | ({"code": "context_length_exceeded"} if isinstance(error, Overflow) else {})}

    def _event(self, kind: str, **fields: object) -> bytes:
        return event(kind, sequence_number=next(self._sequence), **fields)

    def _about(self, block: Block, kind: str, **fields: object) -> bytes:
        if block.kind != "call":
            fields["content_index" if block.kind == "text" else "summary_index"] = 0
        return self._event(f"response.{kind}", item_id=self._item_id(block), output_index=block.index, **fields)

    def _start(self) -> bytes:
        response = self._response("in_progress")
        return self._event("response.created", response=response) + self._event(
            "response.in_progress", response=response
        )

    def _open(self, block: Block) -> bytes:
        empty = Block(block.kind, block.index, block.call_id, block.name)
        added = self._event("response.output_item.added", output_index=block.index, item=self._item(empty))
        if block.kind == "call" or not block.pieces:
            return added
        part = "content_part" if block.kind == "text" else "reasoning_summary_part"
        return added + self._about(block, f"{part}.added", part=_part(empty))

    def _grow(self, block: Block, text: str) -> bytes:
        if block.kind == "text":
            return self._about(block, "output_text.delta", delta=text, logprobs=[])
        if block.kind == "reasoning":
            return self._about(block, "reasoning_summary_text.delta", delta=text)
        if self._tools.kind(block) == "function":
            return self._about(block, "function_call_arguments.delta", delta=text)
        return b""  # the other kinds of call are unwrapped from their arguments, once those are whole

    def _close(self, block: Block) -> bytes:
        item, sent = self._item(block), b""
        if block.kind == "text":
            sent += self._about(block, "output_text.done", text=block.text, logprobs=[])
            sent += self._about(block, "content_part.done", part=_part(block))
        elif block.kind == "reasoning" and block.pieces:
            sent += self._about(block, "reasoning_summary_text.done", text=block.text)
            sent += self._about(block, "reasoning_summary_part.done", part=_part(block))
        elif item["type"] == "function_call":
            if item["arguments"] != block.text:  # a call without arguments
                sent += self._grow(block, item["arguments"])
            sent += self._about(block, "function_call_arguments.done", name=item["name"], arguments=item["arguments"])
        elif item["type"] == "custom_tool_call":
            sent += self._about(block, "custom_tool_call_input.delta", delta=item["input"])
            sent += self._about(block, "custom_tool_call_input.done", input=item["input"])
        return sent + self._event("response.output_item.done", output_index=block.index, item=item)

    def _item_id(self, block: Block) -> str:
        """It holds the response's key, so that an `item_reference` leads to its response."""
        kind = self._tools.kind(block) if block.kind == "call" else block.kind
        return f"{_ITEM_PREFIXES.get(kind, 'tsc')}_{self._key}_{block.index}"

    def _item(self, block: Block) -> Json:
        status = "incomplete" if block.cut else "completed" if block.closed else "in_progress"
        head = {"id": self._item_id(block), "status": status}
        if block.kind == "call":
            return head | self._tools.item(block)
        parts = [_part(block)] if block.pieces else []
        if block.kind == "text":
            return head | {"type": "message", "role": "assistant", "content": parts}
        # As a summary, because that is the field that clients show and send back.
        sealed = {} if block.seal == Seal() else {"encrypted_content": block.seal.packed()}
        return head | {"type": "reasoning", "summary": parts} | sealed

    def _response(self, status: str) -> Json:
        request = self.request
        return {
            "id": f"resp_{self._key}",
            "object": "response",
            "created_at": self._created,
            "status": status,
            "model": request["model"],
            "output": [self._item(block) for block in self.blocks if block.closed or block.sent is not None],
            "error": None,
            "incomplete_details": None,
            "usage": None,
            "store": self._store is not None,
            "metadata": self._metadata,
            "tools": request.get("tools") or [],
            "tool_choice": request.get("tool_choice") or "auto",
            "parallel_tool_calls": request.get("parallel_tool_calls") is not False,
            "text": request.get("text") or {"format": {"type": "text"}},
            **{key: request.get(key) for key in _ECHOED},
        }

    def _finished(self) -> Json:
        response = self._response("incomplete" if self.cut_short else "completed")
        if self.cut_short:
            reason = "max_output_tokens" if self.finish["finish_reason"] == "length" else "content_filter"
            response["incomplete_details"] = {"reason": reason}
        response["usage"] = {
            "input_tokens": self.usage.prompt,
            "input_tokens_details": {"cached_tokens": self.usage.cached, "cache_write_tokens": 0},
            "output_tokens": self.usage.completion,
            "output_tokens_details": {"reasoning_tokens": self.usage.reasoning},
            "total_tokens": self.usage.prompt + self.usage.completion,
        }
        if self._store is not None:
            try:
                self._store.put(response, [item.raw for item in self._items])
            except ModelError as error:  # the answer is still owed; `store: false` tells the client
                logger.warning("%s", error)
                response["store"] = False
        return response


def _part(block: Block) -> Json:
    if block.kind == "text":
        return {"type": "output_text", "text": block.text, "annotations": [], "logprobs": []}
    return {"type": "summary_text", "text": block.text}


def _resolved(reference: Fields, store: ResponseStore) -> Fields:
    item_id = reference.name("id")
    key = item_id.partition("_")[2].partition("_")[0]
    for item in store.output(f"resp_{key}"):
        if item["id"] == item_id:
            return reference.beside(item, reference.path)
    raise invalid(reference.at("id"), f"is `{label(item_id)}`, which this project hasn't stored. Send the item itself.")


def _failure(error: ModelError, code: str | None) -> str:
    """The code by which Codex decides whether to retry."""
    if code in ("context_length_exceeded", "insufficient_quota"):
        return code
    return "rate_limit_exceeded" if error.status == 429 else "invalid_prompt" if error.status < 500 else "server_error"
