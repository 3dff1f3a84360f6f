"""A model's answer, told apart from its thinking, wherever the server has put the two."""

from dataclasses import dataclass

from checkpoint.conversation.provider_fields import REASONING
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.window.tokens import count


@dataclass(frozen=True)
class ModelAnswer:
    message: Json
    cut_off: bool  # by the token limit or the window
    facts: Json  # the completion's `usage`, and llama.cpp's `timings`

    @classmethod
    def of(cls, completion: Json) -> "ModelAnswer":
        return cls(*answer_of(completion), completion)

    @property
    def text(self) -> str:
        return self._parted[1].strip()

    @property
    def thoughts(self) -> str:
        apart = next(filter(None, map(self.message.get, REASONING)), "")
        return (apart if isinstance(apart, str) else "") + self._parted[0]

    @property
    def only_thought(self) -> bool:
        """Whether the answer was cut off while the model was still thinking."""
        return self.cut_off and not self.text and not calls_of(self.message)

    @property
    def thinking_tokens(self) -> int:
        """Hosted models hide their thoughts and count them; local servers show them and may not count."""
        counted = _figure(self.facts, "usage", "completion_tokens_details", "reasoning_tokens")
        if not counted and self.only_thought:
            counted = usage_of(self.facts, "completion_tokens")
        return counted or count(self.thoughts.strip())

    @property
    def cached_tokens(self) -> int | None:
        """The prompt tokens that the server had cached. None if it doesn't tell, as LM Studio doesn't."""
        cached = _figure(self.facts, "timings", "cache_n")
        return _figure(self.facts, "usage", "prompt_tokens_details", "cached_tokens") if cached is None else cached

    @property
    def _parted(self) -> tuple[str, str]:
        return _parted(text_of(self.message))


def without_thoughts(content: str) -> str:
    return _parted(content)[1]


def _parted(content: str) -> tuple[str, str]:
    """Without a reasoning parser the thoughts lead the content, and the template may have written `<think>`."""
    content = content.lstrip()
    thoughts, end, rest = content.partition("</think>")
    return (thoughts.removeprefix("<think>"), rest) if end or content.startswith("<think>") else ("", content)


def answer_of(completion: Json) -> tuple[Json, bool]:
    """A completion's first message, and whether the token limit cut it off."""
    choices = completion.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    message = choice.get("message")
    return message if isinstance(message, dict) else {}, choice.get("finish_reason") == "length"


def usage_of(completion: Json, name: str) -> int:
    return _figure(completion, "usage", name) or 0


def _figure(value: object, *path: str) -> int | None:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, int) else None
