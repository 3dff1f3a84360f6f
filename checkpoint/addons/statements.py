"""What the assistant said last. Its findings stand in these few lines, and its calls and their output are the bulk."""

from collections.abc import Sequence

from aams.secrets import redact
from checkpoint.addons.addon import Addon
from checkpoint.brief.sections import Rank, Section, newest_that_fit, quoted
from checkpoint.conversation.notices import summarised_chat
from checkpoint.tools.answer import without_thoughts

_BUDGET = 800  # tokens
_LEAST = 70  # tokens to which a long one is cut before an older one is left out
_LOOKED_AT = 200  # messages
_READ = 8000  # characters of one


class Statements(Addon):
    name = "keeping the assistant's statements"

    def brief(self) -> Sequence[Section]:
        return [Section("What the assistant said before, oldest first", Rank.REST, self._lines)]

    def _lines(self, budget: int) -> list[str]:
        """An unbroken run up to the newest, so that no "Done" stands without the later words that took it back."""
        texts: list[str] = []
        for entry in self.chat.live[-_LOOKED_AT:]:
            message = entry.message
            if message and message.role == "assistant" and not message.is_batons:
                text = redact(without_thoughts(message.text).strip()[:_READ])
                if text and not summarised_chat(text):
                    texts = [old for old in texts if old != text] + [text] * (entry.number not in self.in_view)
        return newest_that_fit(texts, min(budget, _BUDGET), _LEAST, _block)


def _block(text: str, size: int) -> list[str]:
    return ["-" + quoted(text, size - 2).replace("\n", "\n ")]
