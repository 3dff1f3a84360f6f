"""Replies such as "Yes, do that" and "option 2", which say nothing without the proposal that they answer.

They are known by their place and length alone. Code can't tell a yes from a no, so the two are only ever kept together.
"""

from aams.records import Passage, Source, Voice
from checkpoint.archive import Archive, Hit
from checkpoint.archive.passages import asks
from checkpoint.archive.terms import spellings
from checkpoint.conversation.commands import command_in
from checkpoint.search.alignment import common, share, weight
from checkpoint.search.quoting import quoted, statements
from checkpoint.search.sequels import PROPOSAL, SHORT, is_reply

_TERSE = 4, 32  # words and characters up to which a sentence can't be read without another
_WHOLE = 500  # characters up to which a proposal is kept whole, with all its options
_READ = 8000  # characters at the end of a longer one, from which sentences are chosen
_STATED = 0.6  # with this share of a claim, a reply states the decision itself


def is_terse(sentence: str) -> bool:
    words, characters = _TERSE
    return len(sentence.strip()) <= characters and len(spellings(sentence)) <= words


def message_of(archive: Archive, hit: Hit) -> str:
    """The whole text that a hit is a passage of."""
    said = archive.read(hit.source) if hit.partial and hit.source else []
    return next((one.text for one in said if one.text.startswith(hit.text, hit.start)), " " * hit.start + hit.text)


def answered(archive: Archive, source: Source) -> Hit | None:
    """The end of the assistant's message that the person's message follows directly."""
    words = [hit for hit in archive.message(source, limit=8) if hit.voice is Voice.USER]
    return next(reversed(archive.before(words[0], 1)), None) if words else None


def proposal_for(archive: Archive, reply: Hit, words: str, claim: str) -> str:
    """What a message's opening `words` answer, if they are too few to carry `claim` alone. Else nothing."""
    if not _is_answer(reply, words) or (own := share(claim, words)) >= _STATED:
        return ""
    if not (before := archive.before(reply, 1)):
        return ""
    proposal = _bearing(message_of(archive, before[-1]), claim, words)
    adds = weight(claim, common(claim, proposal) - common(claim, words)) >= 1
    return proposal if adds or own < _STATED / 3 else ""


def answer_to(archive: Archive, proposal: Hit, pointed: str) -> Passage | None:
    """The person's short reply to the assistant's message, with the `pointed` sentences of that as its proposal."""
    assert proposal.source
    for reply in archive.openings(proposal.source.chat, Voice.USER, 1, after=proposal.source.number):
        opening = quoted(reply.text, statements(reply.text)[:1])
        before = archive.before(reply, 1)
        if before and before[-1].order == proposal.order and _is_answer(reply, opening):
            message = message_of(archive, proposal)
            # "Thanks" after a long report agrees to nothing in the middle of it.
            if "?" in message[-PROPOSAL:] or pointed[-40:] in message[-PROPOSAL:]:
                return passage_of(archive, reply, _bearing(message, pointed, opening))
    return None


def passage_of(archive: Archive, reply: Hit, proposal: str) -> Passage:
    """A short message comes whole: "Yes" may go on with "but not for the tests"."""
    message = message_of(archive, reply)
    text = message.strip() if len(message) <= SHORT else quoted(message, statements(message[: 2 * SHORT])[:1])
    return Passage(text, Voice.USER, reply.source, text != message.strip(), proposal)


def _is_answer(reply: Hit, opening: str) -> bool:
    is_short = is_reply(reply) or (reply.voice is Voice.USER and is_terse(opening))
    return is_short and not asks(opening) and not command_in(reply.text)


def _bearing(message: str, claim: str, reply: str) -> str:
    """Of a long message, the sentences that the claim and the reply point at, and its last."""
    message = message.strip()[-_READ:]
    if len(message) <= _WHOLE:
        return message
    parts = [one for one in statements(message) if one.end - one.start <= _WHOLE]
    chosen = parts[-1:]
    for pointer in (claim, reply):
        shared = {one: weight(pointer, common(pointer, message[one.start : one.end])) for one in reversed(parts)}
        chosen += [one for one in sorted(shared, key=lambda one: -shared[one])[:1] if shared[one] >= 1]
    return quoted(message, chosen)
