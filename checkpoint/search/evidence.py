"""Finding the words in a chat that an entry rests on. The model only points; what is stored is what was said.

Nothing here judges whether the model's wording is right. That is safe because the passage is always shown with it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from aams.records import LONGEST_PASSAGE, Passage, Source, Voice
from aams.secrets import redact
from checkpoint.archive import Archive, Hit
from checkpoint.archive.passages import asks
from checkpoint.archive.records import CHATS
from checkpoint.search import replies
from checkpoint.search.alignment import common, likeness, share, weight
from checkpoint.search.find import Query
from checkpoint.search.quoting import Statement, quoted, statements

_NUMBER = re.compile(r"\W*(?:[^\W\d]+ )?#(\d{1,12})\b\W*(.*)", re.DOTALL)
_STATEMENTS = 4  # in one passage, at most
_HITS = 5  # of each shelf
_RECENT = 40  # of the person's messages, among which "yes" is looked for: search has little to go by
_NEAR = 0.6  # the share of a quote that has to stand in a passage
_LOOSE, _BORNE_OUT = 0.4, 0.75  # a smaller share does, where this much of the claim stands there too
_TOUCHED, _STATED = 0.3, 0.95  # shares of a claim
_VOICE = {Voice.USER: 0.6, Voice.AGENT: 0.2, Voice.ASSISTANT: 0.05}  # an echo is often closer to the model's wording


@dataclass(frozen=True)
class Evidence:
    pointed: Passage
    reply: Passage | None = None  # the person's, if the model pointed at a proposal. It may not have weighed that

    @property
    def passage(self) -> Passage:
        return self.reply or self.pointed


@dataclass(frozen=True)
class _Candidate:
    hit: Hit
    message: str  # or the part of it around the hit
    run: tuple[Statement, ...]
    quoted: float
    claimed: float
    rank: float
    proposal: str = ""

    @property
    def text(self) -> str:
        return quoted(self.message, self.run)


def find_passage(archive: Archive, chat: str, quote: str, claim: str) -> Passage | None:
    """Only what the model points at. A "thanks" after the assistant's words doesn't make them the user's."""
    found = find_evidence(archive, chat, quote, claim)
    return found.pointed if found else None


def find_evidence(archive: Archive, chat: str, quote: str, claim: str, question: bool = False) -> Evidence | None:
    """The whole sentences of `chat` that `quote` points at, by a near match or as `#12`.

    `claim` is the model's wording, which helps to choose among places. A `question` rests on its asking, not its reply.
    """
    quote, claim = redact(quote).strip(), redact(claim)  # the archive has a secret's marker, and the model the secret
    found = None
    if number := _NUMBER.fullmatch(quote):
        quote = number[2] or claim
        found = _Pointer(archive, chat, quote, claim, question).in_message(int(number[1]))
    if not (found := found or _Pointer(archive, chat, quote, claim, question).anywhere()):
        return None
    hit, text = found.hit, quoted(found.message, _narrowed(found, claim))
    if found.proposal:
        return Evidence(replies.passage_of(archive, hit, found.proposal))
    is_partial = len(found.message) < hit.length or text != found.message.strip()
    reply = replies.answer_to(archive, hit, text) if hit.voice is Voice.ASSISTANT and not question else None
    return Evidence(Passage(text, hit.voice or Voice.TOOL, hit.source, is_partial), reply)


@dataclass(frozen=True)
class _Pointer:
    archive: Archive
    chat: str
    quote: str
    claim: str
    question: bool

    def in_message(self, number: int) -> _Candidate | None:
        hits = self.archive.message(Source(self.chat, number), limit=2000)
        hits.sort(key=lambda hit: weight(self.claim, common(self.claim, hit.text)), reverse=True)
        # A number is easily invented, so the message has to be on the subject.
        return _best([one for one in self._candidates(hits[:_HITS]) if max(one.quoted, one.claimed) >= _TOUCHED])

    def anywhere(self) -> _Candidate | None:
        candidates = self._candidates(self._search()) if self.quote else []
        pointed = [one for one in candidates if self._is_pointed_at(one)]
        if not (best := _best(pointed)):
            return None
        stating = [one for one in candidates if one.claimed >= _NEAR and weight(self.claim) > 1]
        if best.claimed < _TOUCHED:  # a real quote, but perhaps another decision's
            voices = (Voice.USER,) if best.hit.voice is Voice.USER else tuple(Voice)
            return _best([one for one in stating if one.hit.voice in voices]) or best
        if best.proposal and not replies.is_terse(best.text):  # short, but what it follows may be an echo
            said = (one for one in stating if one.hit.voice is Voice.USER and not one.proposal and not asks(one.text))
            return _best([one for one in said if one.claimed >= _STATED]) or best
        # The assistant repeats what it was told, and the model then quotes itself.
        told = [one for one in stating if one.hit.voice is Voice.USER and one.hit.order < best.hit.order]
        return best if best.hit.voice is Voice.USER else _best([best, *told])

    def _is_pointed_at(self, one: _Candidate) -> bool:
        if weight(self.quote) < 1:  # "the" stands anywhere, and "yes" only counts as a sentence of its own
            return likeness(self.quote, one.text) >= _NEAR and one.quoted >= _NEAR
        return one.quoted >= _NEAR or (one.quoted >= _LOOSE and one.claimed >= _BORNE_OUT)

    def _search(self) -> list[Hit]:
        def is_here(hit: Hit) -> bool:
            return hit.source is not None and hit.source.chat == self.chat

        queries = [Query(self.archive, text) for text in dict.fromkeys((self.quote, self.claim))]
        found = [
            match.hit
            for query in queries
            for shelf in CHATS
            for match in query.matches([shelf], 40, self.chat, is_here)[:_HITS]
        ]
        recent = self.archive.openings(self.chat, Voice.USER, _RECENT)
        found += [hit for hit in recent if share(self.quote, hit.text) >= _NEAR]
        return list({(hit.id, hit.order): hit for hit in found}.values())

    def _candidates(self, hits: list[Hit]) -> list[_Candidate]:
        return [self._scored(hit, *place) for hit in hits for place in self._runs(hit)]

    def _runs(self, hit: Hit) -> Iterator[tuple[str, tuple[Statement, ...]]]:
        """A hit may begin or end in mid-sentence, so the message is read around it."""
        first = max(0, hit.start - 2 * LONGEST_PASSAGE)
        start, end = hit.start - first, hit.start - first + len(hit.text)
        message = replies.message_of(self.archive, hit)[first : first + end + LONGEST_PASSAGE]
        near = [one for one in statements(message) if one.end > start and one.start < end]
        both = f"{self.quote} {self.claim}"
        touching = [at for at, one in enumerate(near) if common(both, message[one.start : one.end])]
        for begin in touching or range(min(1, len(near))):
            for last in {begin, *(at for at in touching if begin < at < begin + _STATEMENTS)}:
                if len(quoted(message, near[begin : last + 1])) <= LONGEST_PASSAGE:
                    yield message, tuple(near[begin : last + 1])

    def _scored(self, hit: Hit, message: str, run: tuple[Statement, ...]) -> _Candidate:
        text = quoted(message, run)
        one = _Candidate(hit, message, run, share(self.quote, text), share(self.claim, text), 0)
        is_opening = hit.start == 0 and run[0].start == 0
        if is_opening and not self.question and (proposal := replies.proposal_for(self.archive, hit, text, self.claim)):
            one = replace(one, proposal=proposal, claimed=share(self.claim, f"{text} {proposal}"))
        rank = one.quoted + one.claimed + 0.1 * likeness(self.quote, text) - 0.08 * len(run)
        rank += _VOICE.get(hit.voice or Voice.TOOL, 0) - 0.6 * (asks(text) and not self.question)
        return replace(one, rank=rank + 0.3 * (self.question and asks(text)))


def _narrowed(found: _Candidate, claim: str) -> list[Statement]:
    """Models quote a whole message for each of its decisions. A short sentence stays: it may be "Don't"."""
    texts = [found.message[one.start : one.end] for one in found.run]
    bearing = [at for at, text in enumerate(texts) if weight(claim, common(claim, text)) >= 1] or [0, len(texts) - 1]
    first, last = bearing[0], bearing[-1]
    run = [
        one
        for at, one in enumerate(found.run)
        if first <= at <= last or (at in (first - 1, last + 1) and replies.is_terse(texts[at]))
    ]
    return run if share(claim, quoted(found.message, run)) >= _NEAR else list(found.run)


def _best(candidates: list[_Candidate]) -> _Candidate | None:
    return max(candidates, key=lambda one: (round(one.rank, 3), one.hit.order), default=None)
