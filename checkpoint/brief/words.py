"""Which of the person's messages a brief offers room to, and in what order."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from aams.records import Voice
from aams.secrets import redact
from checkpoint.archive import Archive, Hit, Said
from checkpoint.archive.passages import PASSAGE, cut
from checkpoint.archive.records import PASTE
from checkpoint.archive.terms import terms
from checkpoint.search.excerpts import Excerpt, excerpts
from checkpoint.search.sequels import SHORT

_FIRST = 5  # messages that set up a chat's task
_SCANNED = 600
_NEWER = 0.3  # what the newest sentence gains in worth over the oldest
_END = 160  # characters from each end of a paste: people put the instruction before or after it
_WHOLE = 8 * PASTE  # characters up to which a paste may be shown whole, when there is room to spare


@dataclass(frozen=True)
class Words:
    """The first passage of each message."""

    first: list[Hit]  # oldest first; the others newest first
    short: list[Hit]
    longer: list[Hit]
    pastes: list[Hit]
    routine: list[Hit]  # made only of words that the person uses all the time

    @classmethod
    def of(cls, archive: Archive, chat: str, skip: Collection[int] = ()) -> "Words":
        def wanted(hits: list[Hit]) -> list[Hit]:
            return [hit for hit in hits if hit.source and hit.source.number not in skip]

        first = wanted(archive.openings(chat, Voice.USER, _FIRST, after=-1))
        distinct: dict[tuple[str, int], Hit] = {}
        for hit in wanted(archive.openings(chat, Voice.USER, _SCANNED)):
            distinct.setdefault((hit.text, hit.length), hit)
        vocabulary = {hit: {term for term in terms(hit.text) if not term.isdigit()} for hit in distinct.values()}
        uses = Counter(term for found in vocabulary.values() for term in found)
        often = max(8, len(vocabulary) // 6)
        words = cls(first, [], [], [], [])
        for hit, found in vocabulary.items():
            if all(uses[term] > often for term in found):
                words.routine.append(hit)
            else:
                (words.short if hit.length <= SHORT else words.longer if hit.length < PASTE else words.pastes).append(
                    hit
                )
        return words


def by_worth(archive: Archive, chat: str | None, most: int) -> list[Excerpt]:
    """The sentences most like standing instructions, of one chat or of all. Of two that are close, the later."""
    worth = archive.rules(most, chat)
    hits = archive.passages(sorted({key for key, _ in worth}), chat)
    ranked = [
        (worth[hit.id, part.start] + _NEWER * place / len(hits), place, part)
        for place, hit in enumerate(hits)
        for part in excerpts(hit)
        if (hit.id, part.start) in worth
    ]
    distinct: dict[str, Excerpt] = {}
    for *_, part in sorted(ranked, key=lambda one: one[:2], reverse=True):
        distinct.setdefault(part.text, part)
    return list(distinct.values())


def whole(archive: Archive, opening: Hit) -> list[Excerpt]:
    """All sentences of a message, or none if it is too long for any brief."""
    if opening.length > _WHOLE:
        return []
    return [part for hit in (archive.beyond(opening, 0) if opening.partial else [opening]) for part in excerpts(hit)]


def ends(archive: Archive, opening: Hit) -> list[Excerpt]:
    """The first and last sentences of a message."""
    if opening.length <= 2 * _END:
        return excerpts(opening)
    closing = archive.beyond(opening, opening.length - PASSAGE - _END) if opening.partial else [opening]
    return _ends(excerpts(opening), [part for hit in closing for part in excerpts(hit)])


def unstored(said: Sequence[Said]) -> list[list[Excerpt]]:
    """Messages that the archive couldn't take, as if they were its newest. The newest comes first."""
    found = []
    for place, one in enumerate(said):
        text = redact(one.text.encode(errors="replace").decode())
        hits = [Hit(-1, body, at, len(text), one.source, one.voice, one.when, 2**62 + place) for at, body in cut(text)]
        parts = [part for hit in (hits if len(hits) <= 4 else [hits[0], *hits[-2:]]) for part in excerpts(hit)]
        found.append(parts if len(text) < PASTE and one.voice is Voice.USER else _ends(parts, parts))
    return [parts for parts in reversed(found) if parts]


def _ends(opening: list[Excerpt], closing: list[Excerpt]) -> list[Excerpt]:
    def within(parts: list[Excerpt]) -> list[Excerpt]:
        size = 0
        for count, part in enumerate(parts):
            size += len(part.text)
            if size > _END or count == 3:
                return parts[: max(1, count)]
        return parts

    head, tail = within(opening), within(closing[::-1])
    if head and len(head[0].text) > SHORT:
        head = [head[0].around((), SHORT)]
    if tail and len(tail[0].text) > SHORT:
        last = tail[0]
        tail = [
            Excerpt(
                last.hit, last.hit.text.find(" ", last.end - SHORT, last.end - _END) + 1 or last.end - SHORT, last.end
            )
        ]
    return head + tail
