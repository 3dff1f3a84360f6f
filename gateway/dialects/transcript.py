"""Builds the chat completion's messages and options, in the form that every server takes."""

from checkpoint.model import Json
from gateway.dialects.seal import Seal

# Sampling options that local servers read beside the standard ones; an SDK sends them as `extra_body`.
SAMPLING: dict[str, type] = {
    "temperature": float,
    "top_p": float,
    "top_k": int,
    "min_p": float,
    "seed": int,
    "frequency_penalty": float,
    "presence_penalty": float,
    "repeat_penalty": float,
    "repetition_penalty": float,
    "chat_template_kwargs": dict,
}
ATTACHED = "[attached to the next user message]"


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def image_part(url: str, detail: str | None = None) -> Json:
    return {"type": "image_url", "image_url": {"url": url} | ({"detail": detail} if detail in ("low", "high") else {})}


def file_part(name: str, data_url: str) -> Json:
    return {"type": "file", "file": {"filename": name, "file_data": data_url}}


def function_tool(name: str, description: str | None, parameters: Json | None, strict: bool | None = None) -> Json:
    # Chat templates fail on a function without a description, and LM Studio on a schema without `properties`.
    schema = {"type": "object", **(parameters or {})}
    schema.setdefault("properties", {})
    function = {"name": name, "description": description or "", "parameters": schema}
    return {"type": "function", "function": function | ({"strict": True} if strict else {})}


class Transcript:
    """Takes a history piece by piece. The same pieces give the same messages, however the client grouped them."""

    def __init__(self) -> None:
        self._messages: list[Json] = []
        self._reply: Json | None = None  # the assistant message that is still taking pieces
        self._sealed: dict[int, tuple[Json, Seal]] = {}
        self._unanswered: set[str] = set()
        self._attached: list[Json] = []
        self._held: list[Json] = []  # servers allow nothing between a call and its result

    def system(self, text: str) -> None:
        if not text:
            return
        if len(self._messages) == 1 and self._messages[0]["role"] == "system":
            self._messages[0]["content"] += f"\n\n{text}"
        else:
            self._say({"role": "system", "content": text})

    def user(self, parts: list[Json]) -> None:
        """Parts stay apart, so that a client's wrappers can be told from the person's words."""
        # Claude Code sends the same message as one block while it is the newest, and as a string afterwards.
        plain = len(parts) == 1 and parts[0]["type"] == "text"
        self._say({"role": "user", "content": parts[0]["text"] if plain else parts or ""})

    def text(self, text: str) -> None:
        reply = self._assistant()
        if text:
            reply["content"] = (reply["content"] or "") + text

    def reasoning(self, text: str, seal: Seal | None) -> None:
        if seal:
            reply = self._assistant()
            self._sealed[id(reply)] = reply, seal  # a reply's last seal holds all of its fields
        if text:
            reply = self._assistant()
            reply["reasoning_content"] = reply.get("reasoning_content", "") + text

    def call(self, call_id: str, name: str, arguments: str) -> None:
        reply = self._assistant()
        reply["content"] = reply["content"] or None
        call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        reply.setdefault("tool_calls", []).append(call)
        self._unanswered.add(call_id)

    def end_reply(self) -> None:
        """The next piece of an assistant starts a new message, unless this one's calls are still unanswered."""
        if not self._unanswered:
            self._reply = None

    def result(self, call_id: str, parts: list[Json]) -> None:
        """A `tool` message holds text only, so images and files follow in a `user` message that has no words."""
        self._reply = None
        text = "\n".join(part["text"] if part["type"] == "text" else ATTACHED for part in parts)
        self._messages.append({"role": "tool", "tool_call_id": call_id, "content": text})
        self._attached += [part for part in parts if part["type"] != "text"]
        self._unanswered.discard(call_id)
        if not self._unanswered:
            self._release()

    def messages(self) -> list[Json]:
        self._release()
        for reply, seal in self._sealed.values():
            seal.put_back(reply)
        return self._messages

    def _say(self, message: Json) -> None:
        self._reply = None
        (self._held if self._unanswered else self._messages).append(message)

    def _assistant(self) -> Json:
        if self._reply is None:
            self._release()
            self._reply = {"role": "assistant", "content": ""}
            self._messages.append(self._reply)
        return self._reply

    def _release(self) -> None:
        if self._attached:
            self._messages.append({"role": "user", "content": self._attached})
        self._messages += self._held
        self._attached, self._held, self._unanswered = [], [], set()
