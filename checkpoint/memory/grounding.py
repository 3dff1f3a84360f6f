"""How much of a model's wording the user's own words bear out.

This never judges meaning. It only decides how much to trust: whether the user's words go into the prompt beside the
model's, and whether a change waits for approval.
"""

from itertools import pairwise

from aams.records import Voice
from checkpoint.archive import Archive, Shelf
from checkpoint.search.find import find
from checkpoint.search.overlap import literals, terms


def strays(text: str, words: str) -> set[str]:
    """The terms of `text` that `words` lacks."""
    return set(terms(text)) - set(terms(words))


def faithful(text: str, words: str) -> bool:
    """Whether `text` could be a rewording of `words`: few new terms, and no new number, name or address."""
    own, new = set(terms(text)), strays(text, words)
    addresses = {word.strip(".,;:()`'\"") for word in text.split() if "/" in word.strip("/") or "@" in word}
    if literals(text) - literals(words) or any(address not in words for address in addresses):
        return False
    return bool(own) and len(new) <= min(3, len(own) // 3)


def carried(words: str, text: str) -> bool:
    """Whether at least half of the terms of `words` are in `text`."""
    return 2 * len(strays(words, text)) <= len(set(terms(words)))


def borrowed(archive: Archive, text: str, words: str) -> bool:
    """Whether `text` adds to `words` a phrase that stands in some tool's output."""
    new = strays(text, words)
    phrases = {pair for pair in _pairs(text) if new.intersection(pair)}
    if not phrases:
        return False
    hits = find(
        archive, " ".join(word for word in text.split() if new.intersection(terms(word))), [Shelf.OUTPUT], 16, True
    )
    return any(hit.voice is Voice.TOOL and phrases & _pairs(hit.text) for hit in hits)


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(terms(text)))
