"""How many tokens a prompt will be: an estimate, corrected by what the server has reported."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import orjson

from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.window.tokens import count

PER_MESSAGE = 5  # the chat template's role markers
PER_CALL = 12
PER_ATTACHMENT = 800  # an image or a file; servers differ widely, and the next report corrects it
SMALLEST_WINDOW = 2048  # tokens; no window is guessed to be smaller


def message_tokens(message: Json) -> int:
    return measured(message)[0]


def measured(message: Json, count: Callable[[str], int] = count) -> tuple[int, int, int]:
    """A message's tokens; of those, what a chat template may drop; and what is no plain text."""
    text, content = text_of(message), message.get("content")
    thought, other = reasoning_tokens(message, count), 0
    if isinstance(content, list):
        other += PER_ATTACHMENT * sum(isinstance(part, dict) and "text" not in part for part in content)
    for call in calls_of(message):
        other += PER_CALL + count(f"{call['function'].get('name', '')} {call['function'].get('arguments', '')}")
    # Reasoning stands in its own field or before the answer. Most templates drop that of earlier turns.
    inline = text.find("</think>") if message.get("role") == "assistant" else -1
    return PER_MESSAGE + count(text) + thought + other, thought + (count(text[:inline]) if inline > 0 else 0), other


def reasoning_tokens(message: Json, count: Callable[[str], int] = count) -> int:
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    return count(reasoning) if isinstance(reasoning, str) else 0


def fixed_tokens(values: list[Json]) -> int:
    """The tokens of tool schemas or of a preamble, which come again on every turn."""
    return _fixed_tokens(orjson.dumps(values)) if values else 0


@lru_cache(maxsize=32)
def _fixed_tokens(dumped: bytes) -> int:
    values = orjson.loads(dumped)
    return sum(message_tokens(v) if "role" in v else PER_CALL + count(orjson.dumps(v).decode()) for v in values)


@dataclass
class Meter:
    """A line through the server's reports: the newest one anchors it, so only what is new since is estimated."""

    slope: float = 1.0  # the server's tokens for each estimated one
    doubt: float = 0.05  # how far the server has lately exceeded a prediction, as a share of what was new
    anchor: tuple[int, int] = (0, 0)  # (estimated, reported) of the newest report
    base: tuple[int, int] = (0, 0)  # of the session's first
    peak: int = 0  # the largest prompt that the server has taken
    grown: tuple[int, int] = (0, 0)  # of the newest report that had grown as the prompt did
    fell: bool = False
    fresh: bool = True  # the next report is a session's first

    def predict(self, estimate: int) -> int:
        estimated, reported = self.anchor
        return max(estimate // 8, round(reported + self.slope * (estimate - estimated)))

    def at_most(self, estimate: int) -> int:
        """A prediction that errs on the high side, for deciding what fits."""
        doubt = self.doubt if self.anchor[0] else max(self.doubt, 0.1)
        return self.predict(estimate) + round(doubt * self.slope * self._unmeasured(estimate)) + 8

    def _unmeasured(self, estimate: int) -> int:
        """A fresh window may be as large as the last one was at its start, and hold quite other text."""
        return abs(estimate - self.anchor[0]) + (estimate // 4 if self.fresh and self.anchor[0] else 0)

    def longest_answer(self, estimate: int, window: int) -> int:
        """What to ask for at most. Some servers refuse a prompt and limit that exceed the window by one token."""
        room = window - self.at_most(estimate)
        return room - min(room // 3, window // 100 + self._unmeasured(estimate) // 6)

    def overflowed(self, estimate: int, reported: int | None) -> None:
        self.doubt = min(0.4, 2 * self.doubt + 0.05)
        if reported:
            self.learn(estimate, reported)

    def most_estimate(self, tokens: int) -> int:
        """The largest estimate that is sure to stay within `tokens`."""
        return bisect_right(range(8 * max(0, tokens)), tokens, key=self.at_most) - 1

    def in_estimates(self, tokens: float) -> int:
        """A length in the server's tokens, as one in estimated tokens."""
        return int(tokens / (self.slope * (1 + self.doubt)))

    def forget(self) -> None:
        """Start over, for a model with another tokenizer."""
        vars(self).update(vars(Meter()))

    def start_session(self) -> None:
        self.anchor, self.grown, self.fresh, self.fell = self.base, (0, 0), True, False

    def truncated(self, estimate: int, reported: int, reasoning: int = 0) -> bool:
        """Whether the reports have stopped growing with the prompt, as when a server silently drops part of it.

        `estimate` is that of the plain text alone, since servers differ widely in what they make of tools and images.
        """
        new, growth = estimate - reasoning - self.grown[0], reported - self.grown[1]
        # Some servers report only the part that wasn't cached.
        if new > 0 and reported >= max(SMALLEST_WINDOW * 0.96, 0.4 * self.peak):
            expected = (0.7 * min(1.0, self.slope) if self.grown[0] else 0.5) * new
            if reported >= 0.96 * (1 << (reported - 1).bit_length()) and growth < expected - 64:
                return True  # short, and just under a usual window
            if growth <= new // 20:
                if self.fell or growth > -64 or new >= 1024:
                    return new > 200
                self.fell = True  # once, a count may fall for reasons that don't show here
        self.grown = (estimate, reported)
        return False

    def learn(self, estimate: int, reported: int, tools: int = 0) -> None:
        if reported < (0.4 if reported < self.anchor[1] else 0.15) * (estimate - tools) or estimate <= 0:
            return  # no tokenizer is that frugal: the figure counts something else
        new = estimate - self.anchor[0]
        if new >= 100 and self.anchor[0]:
            excess = (reported - self.predict(estimate)) / (self.slope * new)
            self.doubt = min(0.4, max(0.05, excess, 0.9 * self.doubt))
        if not self.anchor[0] and estimate >= 100:  # in less, what a template adds to every prompt outweighs the rest
            self.slope = min(3.0, max(1.0, (reported - 48) / estimate))
        if self.fresh:
            self.base, self.fresh = (estimate, reported), False
        elif estimate - self.base[0] >= 200:
            self.slope = min(3.0, max(0.25, (reported - self.base[1]) / (estimate - self.base[0])))
        self.anchor = (estimate, reported)
        self.peak = max(self.peak, reported)
