"""The sections of what the person said on this task: the request, and their other messages."""

from collections.abc import Collection, Sequence
from functools import cached_property

from aams.records import Passage, Source, Voice, Workpaper
from aams.secrets import redact
from aams.text.markdown import clean_line
from aams.text.plain import one_line
from checkpoint.archive import Said
from checkpoint.brief.sections import SHORTEST, cut_to, newest_that_fit, size
from checkpoint.conversation.commands import command_in
from checkpoint.entries.book import Entries
from checkpoint.entries.wording import VOICES, indented, remarked
from checkpoint.search.evidence import SHORT_REPLY, ending_of

_READ = 400  # of a chat's newest messages; no brief has room for more
_SHOWN = 40_000  # characters of one
_LEAST = 4 * SHORTEST  # tokens to which a long message is cut before any message is left out
_GAP = "(Messages are left out here. They may have changed what stands above.)"


def said_on_task(entries: Entries, paper: Workpaper | None, chats: Sequence[str], voice: Voice) -> list[Said]:
    """What a voice has said on a task, oldest first.

    For a chat that the archive lacks, the workpaper's quotes serve.
    """
    found: list[Said] = []
    for chat in chats:
        quotes = [words for words in paper.words if words.source and words.source.chat == chat] if paper else []
        said = entries.archive.said_by(chat, voice, _READ)
        # In a clone, a chat may go on under its old name, and number its messages anew.
        is_anew = said and any(not words.partial and _differs(words, said[0]) for words in quotes[:1])
        if is_anew or not said:
            found += [Said(words.source, 0, voice, _whole(words, paper), "") for words in quotes if words.source]
        found += said
    return [said for said in found if said.text and not command_in(said.text)]


def _whole(quote: Passage, paper: Workpaper | None) -> str:
    """Of the message that set the task, the workpaper has all."""
    is_request = paper is not None and quote.partial and one_line(paper.request).startswith(quote.text.rstrip("… "))
    return paper.request if paper and is_request else quote.text


def _differs(quote: Passage, said: Said) -> bool:
    return quote.source == said.source and clean_line(quote.text) not in clean_line(said.text)


class Messages:
    """`said` is all of the task's, and `skipped` are those that the prompt has anyway."""

    def __init__(self, entries: Entries, chat: str, said: Sequence[Said], skipped: Collection[Source]) -> None:
        self._entries, self._chat = entries, chat
        self._first = [one for one in said[:1] if one.source not in skipped]
        # Of words that were said again, the latest count.
        latest = {one.text: one for one in said[1:]}
        self._others = [one for one in said[1:] if one.source not in skipped and latest[one.text] is one]
        self._whole: dict[str, int] = {}

    @property
    def count(self) -> int:
        return len(self._first) + len(self._others)

    @property
    def whole(self) -> int:
        """How many are shown in full."""
        return sum(self._whole.values())

    def request(self, budget: int) -> list[str]:
        lines = [self._line(said) for said in self._first]
        self._whole["request"] = len(lines) if size(lines) <= budget else 0
        return [cut for line in lines for cut in cut_to(line, budget)]

    def others(self, budget: int) -> list[str]:
        """The user's other messages, in order.

        If not all fit, the first get a third of the room and the newest the rest.
        """
        lines = newest_that_fit(self._lines, budget, _LEAST, cut_to)
        if len(lines) < len(self._lines):
            first = newest_that_fit(self._lines[::-1], budget // 3, _LEAST, cut_to)[::-1]
            newest = newest_that_fit(self._lines[len(first) :], budget - size([*first, _GAP]), _LEAST, cut_to)
            lines = [*first, _GAP, *newest] if first or newest else []
        self._whole["others"] = len(set(lines).intersection(self._lines))
        return lines

    @cached_property
    def _lines(self) -> list[str]:
        return [self._line(said) for said in self._others]

    def _line(self, said: Said) -> str:
        text = said.text if len(said.text) <= _SHOWN else f"{said.text[: _SHOWN // 2]} … {said.text[-_SHOWN // 2 :]}"
        text = remarked(self._entries, redact(text), said.voice, said.source)
        where = f"#{said.source.number}" if said.source.chat == self._chat else str(said.source)
        before = self._entries.archive.beside(said.source, -1) if len(said.text) <= SHORT_REPLY else None
        # "Yes" or "option 2" says nothing without the question that it answers.
        if before and before.voice is Voice.ASSISTANT and "?" in before.text.strip().rpartition("\n\n")[2]:
            text += f' (in reply to the {VOICES[before.voice]}\'s "{ending_of(before.text)}")'
        return indented(f"- {where}: {text}")
