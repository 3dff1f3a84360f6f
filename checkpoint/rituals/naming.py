"""Which of the person's words set a chat's task. A chat may well open with a greeting."""

import re
from collections.abc import Iterable

from aams.secrets import redact
from aams.text.plain import shorten
from checkpoint.archive.passages import sentences
from checkpoint.archive.terms import terms_of
from checkpoint.chat.chat import Chat
from checkpoint.conversation.commands import command_in

TITLE = 70  # characters
_REQUESTS = 6
_READ = 2000  # characters of each
_ENOUGH_WORDS = 4
_WORD = re.compile(r"[^\W_]{4,}")


def title_of(words: str) -> str:
    return shorten(redact(words[:_READ]).strip().partition("\n")[0], TITLE)


def stems(texts: Iterable[str]) -> set[str]:
    """Enough to see that two texts share a word."""
    return {stem[:6] for text in texts for word in _WORD.findall(text.casefold()) for stem in terms_of(word)}


def task_of(chat: Chat, done: Iterable[str]) -> tuple[str, str] | None:
    """A title, and the message that it is from: the first full sentence that shows in what was `done`, or led to it."""
    echo, requests = stems(done), []
    for message in chat.history:
        if message.is_request and not command_in(message.words):
            requests.append((message.words, False))
        elif requests and message.clean.get("tool_calls"):
            requests[-1] = requests[-1][0], True
    # After a task is closed, the next is set by the latest words.
    requests = requests[-1:] if chat.state.workpaper else requests[:_REQUESTS]
    ranked = []
    for words, led_to_steps in requests:
        text = redact(words[:_READ])
        for sentence in (text[start:end].strip() for start, end in sentences(text)):
            length = min(len(sentence.split()), _ENOUGH_WORDS)
            rank = (length > 2, bool(stems([sentence]) & echo), led_to_steps, not sentence.endswith("?"), length)
            ranked.append((rank, sentence, words))
    best = max(ranked, key=lambda one: one[0], default=None)
    return (title_of(best[1]), best[2]) if best else None
