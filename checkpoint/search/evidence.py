"""Finding the words in a chat that a decision rests on. The model only points; what is stored is what was said."""

import re
from dataclasses import dataclass

from rapidfuzz import fuzz
from rapidfuzz.distance import Hamming

from aams.records import Passage, Source, Voice
from aams.secrets import redact
from checkpoint.archive import Archive, Hit
from checkpoint.archive.records import CHATS
from checkpoint.search.excerpts import Excerpt, excerpts, stitched
from checkpoint.search.find import Query
from checkpoint.search.overlap import literals, terms, words

_NUMBER = re.compile(r"\W*(?:[^\W\d]+ )?#(\d{1,12})\b\W*(.*)", re.DOTALL)
_THOUSANDS = re.compile(r"(?<=\d)[,.'_](?=\d{3}(?!\d))")
_DIGITS = re.compile(r"\d+(?:·\d+)*")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
_NUMERALS = {
    word: str(value)
    for names in (
        "zero one two three four five six seven eight nine ten eleven twelve",
        "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    )
    for value, name in enumerate(names.split())
    for word in terms(name)
}
_READ = 600  # characters of a quote or claim
_SENTENCES = 4  # in one passage, at most
_NEAR = 0.6  # how well a quote has to match
_VOICE = {Voice.USER: 0.45, Voice.AGENT: 0.2, Voice.ASSISTANT: 0.05}  # an echo is often closer to the model's wording


class _Wording:
    """A text, prepared for comparing."""

    def __init__(self, text: str) -> None:
        self.text = text
        text = _THOUSANDS.sub("", text)
        self.plain = " ".join(re.findall(r"\w+", text.casefold()))
        self.words = words(text)
        self.terms = {term for word in self.words for term in word}
        self.terms |= {_NUMERALS[term] for term in self.terms if term in _NUMERALS}
        self.literals = literals(text)
        names = _NAME.findall(text)
        # German writes every noun with a capital, so there it marks no name.
        self.names = set(terms(" ".join(names))) if len(names) <= 2 else set()

    def has(self, term: str) -> bool:
        if term in self.terms or term in self.literals:
            return True
        if _DIGITS.search(term):  # "30s" and "30 seconds", "v2" and "version 2", but never "a7" and "b7"
            return any(_same_number(term, other) for other in self.terms)
        return len(term) >= 5 and any(
            len(other) >= 5 and (term.startswith(other) or other.startswith(term) or fuzz.ratio(term, other) >= 86)
            for other in self.terms
        )

    def share_in(self, other: "_Wording") -> float:
        """How much of this wording `other` has."""
        found = sum(sum(map(other.has, word)) / len(word) for word in self.words)
        return found / len(self.words) if self.words else 0.0

    def values_in(self, other: "_Wording") -> bool:
        return all(other.has(value) or other.has("".join(terms(value)[-1:])) for value in self.literals)


@dataclass(frozen=True)
class _Candidate:
    sentences: list[Excerpt]
    wording: _Wording
    quoted: float
    claimed: float

    @property
    def rank(self) -> tuple[float, int]:
        hit = self.sentences[0].hit
        score = self.quoted + self.claimed + _VOICE.get(hit.voice or Voice.TOOL, 0.0) - 0.06 * len(self.sentences)
        return round(score - 0.2 * self.sentences[-1].asks, 3), hit.order


def find_passage(archive: Archive, chat: str, quote: str, claim: str) -> Passage | None:
    """The sentences of `chat` that `quote` points at, by a near match or as `#12`, if they can carry `claim`."""
    quote, claim = redact(quote), redact(claim)  # the archive has a secret's marker, and the model the secret
    stated = _Wording(claim[:_READ])
    number = _NUMBER.fullmatch(quote.strip())
    pointed = _Wording((number[2] if number else quote)[:_READ])
    found = None
    if number:
        hits = archive.message(Source(chat, int(number[1])), limit=2000)
        hits.sort(key=lambda hit: len(stated.terms.intersection(terms(hit.text))), reverse=True)
        bearing = [one for one in _candidates(hits[:4], pointed, stated) if _bears(one, pointed, stated)]
        # A number is easily invented, so the message has to show what it is cited for.
        found = _best([one for one in bearing if one.claimed >= 0.3 or one.quoted >= _NEAR])
    if found is None and (pointed.plain or number):
        found = _by_quote(archive, chat, pointed if pointed.plain else stated, stated)
    if found is None:
        return None
    hit = found.sentences[0].hit
    text = stitched(found.sentences)
    return Passage(text, hit.voice or Voice.TOOL, hit.source, hit.partial or text != hit.text.strip())


def _by_quote(archive: Archive, chat: str, pointed: _Wording, stated: _Wording) -> _Candidate | None:
    candidates = _candidates(_search(archive, chat, pointed, stated), pointed, stated)
    quoted = [one for one in candidates if one.quoted >= _NEAR and pointed.values_in(one.wording)]
    if not quoted:
        return None
    direct = _best([one for one in quoted if _bears(one, pointed, stated)])
    if direct and (direct.claimed >= 0.5 or not stated.words):
        return direct
    # The quote is real but says little of the claim: it may be another decision's, or a bare "yes" to a proposal.
    alike = [one for one in candidates if one.claimed >= _NEAR]
    other = _best([one for one in alike if _bears(one, stated, stated)])
    if direct and not other and len(direct.wording.words) > 3 and (alike or len(stated.words) < 2):
        return None  # a garbled copy of some other sentence, or a stray word
    if direct and other and direct.sentences[0].hit.voice is Voice.USER:
        agrees = direct.claimed > 0 or len(direct.wording.words) <= 3
        return direct if agrees and other.sentences[0].hit.voice is not Voice.USER else other
    return other or direct


def _search(archive: Archive, chat: str, pointed: _Wording, stated: _Wording) -> list[Hit]:
    found = {
        match.hit.id: match.hit
        for wording in (pointed, stated)
        for shelf in CHATS
        for match in Query(archive, wording.text).matches([shelf], 40, chat, lambda hit: _is_in(chat, hit))[:4]
    }
    hits = list(found.values())
    if len(pointed.words) <= 2:  # "yes, do that" has next to no terms to search by
        recent = archive.openings(chat, Voice.USER, 40)
        hits += [hit for hit in recent if hit.id not in found and pointed.plain in _Wording(hit.text).plain]
    return hits


def _is_in(chat: str, hit: Hit) -> bool:
    return hit.source is not None and hit.source.chat == chat and not hit.undone


def _candidates(hits: list[Hit], pointed: _Wording, stated: _Wording) -> list[_Candidate]:
    found = []
    wanted = pointed.terms | stated.terms
    for hit in hits:
        parts = excerpts(hit)
        touching = [at for at, part in enumerate(parts) if part.terms & wanted or len(parts) <= _SENTENCES]
        for first in touching:
            for last in (at for at in touching if first <= at < first + _SENTENCES):
                run = parts[first : last + 1]
                wording = _Wording(stitched(run))
                found.append(_Candidate(run, wording, _likeness(pointed, wording), stated.share_in(wording)))
    return found


def _likeness(quote: _Wording, said: _Wording) -> float:
    telling = quote.words or 2 * len(quote.plain) >= len(said.plain) > 0
    if telling and f" {quote.plain} " in f" {said.plain} ":
        return 1.0
    if len(quote.words) < 2:
        return 0.0
    share = quote.share_in(said)
    # A paraphrase may add as many words as it keeps, as long as it keeps a value or most of the sentence.
    if share >= 0.4 and (
        (quote.literals and quote.values_in(said)) or (len(said.words) > 1 and said.share_in(quote) >= 0.75)
    ):
        share = max(share, _NEAR) + 0.1 * share
    return min(share, 0.95)


def _bears(candidate: _Candidate, pointed: _Wording, stated: _Wording) -> bool:
    """Whether the claim's values are these sentences' own."""
    said = candidate.wording
    if not stated.values_in(said) or _misspelt(stated, said):
        return False
    unknown = {term for term in stated.terms & pointed.terms if not said.has(term)}
    dropped = {term for term in said.terms if not stated.has(term) and not pointed.has(term)}
    if unknown & stated.names and dropped & said.names:
        return False
    return bool(stated.literals) or not _swapped(pointed, said, unknown, dropped)


def _misspelt(claim: _Wording, said: _Wording) -> bool:
    """A name that is one letter off. Small models copy rare words badly, and any word may be the value."""
    ours, theirs = (set(one.plain.split()) for one in (claim, said))
    return any(
        len(word) == len(other) >= 6 and Hamming.distance(word, other) == 1 and terms(word) != terms(other)
        for word in ours - theirs
        if not all(map(said.has, terms(word)))
        for other in theirs - ours
    )


def _swapped(quote: _Wording, said: _Wording, unknown: set[str], dropped: set[str]) -> bool:
    """One word stands in another's place, as in "indent with tabs" quoted as "indent with spaces"."""

    def settings(wording: _Wording, among: set[str]) -> set[tuple[str, str]]:
        row = ["", *wording.plain.split(), ""]
        return {(row[at - 1], row[at + 1]) for at in range(1, len(row) - 1) if among.intersection(terms(row[at]))}

    return any(
        (before == left and (after == right or "" in (after, right))) and before != ""
        for before, after in settings(quote, unknown)
        for left, right in settings(said, dropped)
    )


def _same_number(one: str, other: str) -> bool:
    bare = [term for term in (one, other) if _DIGITS.fullmatch(term)]
    return bool(bare) and _DIGITS.findall(one) == _DIGITS.findall(other)


def _best(candidates: list[_Candidate]) -> _Candidate | None:
    return max(candidates, key=lambda one: one.rank, default=None)
