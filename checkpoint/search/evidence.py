"""Finding the words in a chat that a model points at. What is stored is what was said, never the model's copy.

This compares spellings, and never judges what a text means.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz import fuzz

from aams.records import LONGEST_PASSAGE, Passage, Source, Voice
from aams.secrets import redact
from checkpoint.archive import Archive, Said
from checkpoint.archive.passages import asks
from checkpoint.archive.records import CHATS
from checkpoint.archive.terms import literals, terms
from checkpoint.search.find import Query
from checkpoint.search.statements import GAP, quoted, statements

NEAR = 0.6  # the share of a quote that has to stand in a passage: small models can't copy exactly
SHORT_REPLY = 80  # characters, about a line, of a message that is kept whole beside what it answers
PROPOSAL = 500  # characters kept of the assistant's message that it answers
_SHORTEST = 12  # characters; a shorter quote stands anywhere by chance, so it has to be a whole sentence, or unique
_ANYWHERE = 4  # and one of so few points nowhere, even if it is unique
_SPELT_ALIKE = 85  # of 100
_STATEMENTS = 4  # in one passage, at most
_HITS = 5  # of each category
_RECENT = 40  # of the person's messages, which are read whether or not search finds them
_NUMBER = re.compile(r"\W*(?:[^\W\d]+ )?#(\d{1,12})\b\W*(.*)", re.DOTALL)


class _Place(NamedTuple):
    said: Said
    text: str
    share: float  # of the quote


def share(quote: str, text: str) -> float:
    """How much of `quote` stands in `text`, from 0 to 1: by the letters of its words in any order, or in a row."""
    quote, text = quote[:LONGEST_PASSAGE], text[: 2 * LONGEST_PASSAGE]
    wanted = set(terms(quote))
    by_words = sum(map(len, wanted.intersection(terms(text)))) / max(1, sum(map(len, wanted)))
    if not _SHORTEST <= len(quote) <= len(text):
        return by_words
    return max(by_words, fuzz.partial_ratio(quote.casefold(), text.casefold(), score_cutoff=_SPELT_ALIKE) / 100)


def find_passage(archive: Archive, chat: str, quote: str, wording: str) -> Passage | None:
    """The whole sentences of `chat` that `quote` points at, by a near match or as `#12`.

    The model's `wording` is a second pointer: at one of several quoted sentences, or at the proposal before a reply.
    """
    quote, wording = redact(quote).strip(), redact(wording)  # the archive has a secret's marker, the model the secret
    place = None
    if number := _NUMBER.fullmatch(quote):
        quote = number[2] or wording
        place = _in_message(archive, Source(chat, int(number[1])), quote)
        place = None if place and archive.is_undone(place.said.source) else place
    if not (place := place or _best(quote, _places(archive, chat, quote))):
        return None
    said, text = place.said, place.text
    # What stands before a gap introduces a list, and may be the "never" of its items.
    narrower = None if GAP in text else _best(wording, _runs(said, text, wording))
    if narrower and _is_settled_alone(narrower.text, text):
        text = narrower.text
    passage = Passage(text, said.voice, said.source, partial=text != said.text.strip())
    return _with_proposal(archive, passage, said.text, wording)


def with_reply(archive: Archive, passage: Passage) -> Passage:
    """The assistant's words together with the person's short reply to them, which may be a yes or a no."""
    if passage.voice is not Voice.ASSISTANT or not passage.source:
        return passage
    reply = archive.beside(passage.source, 1)
    message = archive.beside(reply.source, -1) if reply else None
    if not (reply and message and reply.voice is Voice.USER and len(reply.text) <= SHORT_REPLY) or asks(reply.text):
        return passage
    ending = ending_of(message.text)
    if passage.text in ending:
        return Passage(reply.text.strip(), Voice.USER, reply.source, proposal=ending)
    if "?" in ending:
        return Passage(reply.text.strip(), Voice.USER, reply.source, proposal=f"{passage.text} … {ending}")
    return passage  # "Thanks" after a long report agrees to nothing in the middle of it


def ending_of(message: str) -> str:
    """The last whole sentences of a message, as far as they fit into `PROPOSAL`."""
    message = message.strip()[-4 * PROPOSAL :]
    last = [one for one in statements(message) if len(message) - one.start <= PROPOSAL]
    return message[last[0].start :].strip() if last else f"…{message[-PROPOSAL:]}"


def _with_proposal(archive: Archive, passage: Passage, message: str, wording: str) -> Passage:
    """A reply such as "Yes, do that" says nothing alone. It is one if the wording points at the words before it."""
    assert passage.source
    if passage.voice is not Voice.USER or not message.strip().startswith(passage.text):
        return passage
    before = archive.beside(passage.source, -1)
    if before is None or before.voice is not Voice.ASSISTANT:
        return passage
    proposal = ending_of(before.text)
    if (pointed := _best(wording, _runs(before, before.text, wording))) and pointed.text not in proposal:
        proposal = f"{pointed.text} … {proposal}"
    own = share(wording, passage.text)
    points_back = own < NEAR and share(wording, proposal) >= own
    if not (points_back or (len(passage.text) < _SHORTEST and "?" in proposal)):
        return passage
    text = message.strip() if len(message) <= SHORT_REPLY else passage.text  # "Yes." may go on with "But not there."
    return Passage(text, Voice.USER, passage.source, text != message.strip(), proposal)


def _is_settled_alone(part: str, whole: str) -> bool:
    """Whether nothing but full sentences is left out. A short one stays: it may be "Don't."."""
    return all(len(rest.strip()) not in range(1, _SHORTEST) for rest in whole.split(part, 1))


def _in_message(archive: Archive, source: Source, quote: str) -> _Place | None:
    """A number is easily invented, so the message has to hold a word of the quote, or briefly answer one that does."""
    texts, before = archive.read(source), archive.beside(source, -1)
    places = [place for said in texts for place in _runs(said, said.text, quote)]
    if best := _best(quote, places):
        return best
    for said in texts[:1]:
        is_reply = said.voice is Voice.USER and len(said.text) <= SHORT_REPLY and before and share(quote, before.text)
        if len(said.text) <= LONGEST_PASSAGE and (is_reply or places):
            return _Place(said, said.text.strip(), 0)
    return None


def _places(archive: Archive, chat: str, quote: str) -> Iterator[_Place]:
    archive.indexer.catch_up()  # or an older message that is only alike would stand in for the newest
    query = Query(archive, quote)
    for category in CHATS:
        for hit, _ in query.matches([category], _HITS, [chat], by_meaning=False, by_pairs=False):
            assert hit.source
            for said in archive.read(hit.source):
                if said.voice is hit.voice and said.text.startswith(hit.text, hit.start):
                    yield from _runs(said, said.text, quote, range(hit.start, hit.start + len(hit.text)))
    for said in archive.said_by(chat, Voice.USER, _RECENT):
        if len(said.text) <= SHORT_REPLY:
            yield from _runs(said, said.text, quote)


def _runs(said: Said, text: str, quote: str, within: range = range(20_000)) -> Iterator[_Place]:
    """Each run of sentences that starts and ends with one that has a word of the quote."""
    first = max(0, within.start - 2 * LONGEST_PASSAGE)  # a hit may begin or end in mid-sentence
    text = text[first : within.stop + LONGEST_PASSAGE]
    near = [one for one in statements(text) if first + one.end > within.start and first + one.start < within.stop]
    wanted = set(terms(quote))
    touching = [at for at, one in enumerate(near) if wanted.intersection(terms(text[one.start : one.end]))]
    for begin in touching:
        for last in touching:
            if begin <= last < begin + _STATEMENTS:
                run = quoted(text, near[begin : last + 1])
                if len(run) <= LONGEST_PASSAGE:
                    yield _Place(said, run, share(quote, run))


def _best(quote: str, places: Iterator[_Place] | list[_Place]) -> _Place | None:
    """The person's own statement goes first, since the assistant repeats what it was told and then quotes itself."""
    values = literals(quote)

    def rank(place: _Place) -> tuple[bool, float, bool, int, int]:
        is_users = place.said.voice is Voice.USER
        is_origin = is_users and not asks(place.text) and values <= literals(place.text)
        return is_origin, round(place.share, 2), is_users, -len(place.text), place.said.source.number

    near = [place for place in places if place.share >= NEAR]
    if len(quote) < _SHORTEST:
        # An answer to a question tool is archived twice: as the person's words, and as the tool's.
        users = {place.said.source for place in near if place.said.voice is Voice.USER}
        near = [place for place in near if place.said.voice is Voice.USER or place.said.source not in users]
        whole = [place for place in near if share(place.text, quote) >= NEAR or _opens(place.text, quote)]
        near = whole or (near if len({place.text for place in near}) == 1 and len(quote) > _ANYWHERE else [])
    return max(near, key=rank, default=None)


def _opens(text: str, quote: str) -> bool:
    """Whether the quote is all of a short text up to a punctuation mark, as "yes" is of "Yes, do that"."""
    opening = re.escape(quote.rstrip(".!"))
    return len(text) <= SHORT_REPLY and bool(re.match(rf"{opening}\s*(?:[^\w\s]|$)", text, re.IGNORECASE))
