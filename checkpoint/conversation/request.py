"""A request as the checkpoint logic sees it, whichever client and API it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from checkpoint.conversation.step import Outcome, Step
from checkpoint.model import Json


def text_of(message: Json) -> str:
    """The text of a chat message, whether its content is a string, a list of parts or null."""
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(p["text"] for p in content if isinstance(p, dict) and isinstance(p.get("text"), str))
    return content if isinstance(content, str) else ""


def calls_of(message: Json) -> list[Json]:
    """The function calls of a chat message."""
    calls = message.get("tool_calls")
    if not isinstance(calls, list):
        return []
    return [call for call in calls if isinstance(call, dict) and isinstance(call.get("function"), dict)]


class Reader:
    """Reads a client's messages by their structure. This one knows no client; the gateway has one for each."""

    name = "unknown"
    folder: str | None = None  # the working directory that the client announces

    def words(self, message: Json) -> str:
        """What the person typed in a `user` message: without the client's wrappers, and empty if it wrote it all."""
        return text_of(message)

    def steps(self, message: Json) -> list[Step]:
        """The calls that an `assistant` message makes, as yet without an outcome."""
        return [Step(call) for call in calls_of(message)]

    def finished(self, pending: Sequence[Step], message: Json) -> list[Step]:
        """The last reply's steps whose outcome this message gives, and any mode that it announces."""
        answered = (step for step in pending if step.call.get("id") == message.get("tool_call_id"))
        return [replace(step, outcome=Outcome(text_of(message), None)) for step in answered][:1]

    def answer(self, call: Json, result: Json) -> str:
        """What the person typed or chose in the `result` of a call: an answer to a question, or a refusal's reason."""
        return ""

    def summary(self, text: str) -> str:
        """Wrap the answer to a compaction request as this client expects it."""
        return text


@dataclass(frozen=True)
class Conversation:
    body: Json  # the chat-completion request; its `messages` are `preamble + history + trailer`
    preamble: list[Json]  # the client's fixed prompt, which every window starts with
    history: list[Json]  # the chat; for a compaction, only those of its messages that were sent as they were
    trailer: list[Json] = field(default_factory=list)  # sent on this turn alone, and never resent
    reader: Reader = field(default_factory=Reader)
    kind: Literal["turn", "side", "compaction"] = "turn"  # side: a title, a quota probe and the like
    chat: str | None = None  # None: recognise it from the history
    parent: str | None = None  # a subagent's parent chat
    folder: str | None = None  # the working directory that the client announces
