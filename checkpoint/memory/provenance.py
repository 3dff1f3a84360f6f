"""Whether a model took its wording from a tool's output: a web page must not write the next session's prompt."""

from itertools import pairwise

from aams.records import Voice
from checkpoint.archive import Archive, Shelf
from checkpoint.archive.terms import spellings, terms
from checkpoint.search.find import find

_SHORT = 3  # letters; a pair with such a word stands anywhere


def borrowed(archive: Archive, text: str, words: str) -> bool:
    """Whether `text` adds to `words` a phrase that stands in some tool's output."""
    new = set(_terms(text)) - set(_terms(words))
    phrases = {pair for pair in pairwise(_terms(text)) if new.intersection(pair)}
    if not phrases:
        return False
    added = " ".join(word for word in text.split() if new.intersection(terms(word)))
    hits = find(archive, added, [Shelf.OUTPUT], 16, undone=True)
    return any(hit.voice is Voice.TOOL and phrases.intersection(pairwise(_terms(hit.text))) for hit in hits)


def _terms(text: str) -> list[str]:
    return terms(" ".join(word for word in spellings(text) if len(word) > _SHORT or word.isupper()))
