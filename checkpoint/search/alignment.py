"""Where in a text a model's words point. This measures how alike two texts are, and never whether they agree."""

from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import fuzz

from checkpoint.archive.terms import spellings, terms_of

_READ = 1200  # characters
_BY_LENGTH = {1: 0.1, 2: 0.15, 3: 0.35, 4: 0.5}  # short words are everywhere, and point nowhere
_SPELT_ALIKE = 85  # of 100
_LETTERS = 12  # from which two texts aren't spelt alike by chance


@lru_cache(maxsize=1024)
def weights(text: str) -> dict[str, float]:
    """The terms of `text`, each with how well it can point at a place. Don't change the result."""
    found: dict[str, float] = {}
    for word in spellings(text[:_READ]):
        is_plain = word.isalpha() and word.isascii() and not (len(word) > 1 and word.isupper())
        parts = terms_of(word)
        for term in parts:
            weight = _BY_LENGTH.get(len(word), 1.0) if is_plain else 1 / len(parts) if word.isascii() else 1.0
            found[term] = max(weight, found.get(term, 0))
    return found


def weight(text: str, some: Iterable[str] | None = None) -> float:
    """Of all of a text's terms, or of `some` of them."""
    known = weights(text)
    return sum(known.values() if some is None else (known.get(term, 0) for term in some))


def common(one: str, other: str) -> set[str]:
    return weights(one).keys() & weights(other).keys()


def share(pointer: str, text: str) -> float:
    """How much of `pointer` stands in `text`, from 0 to 1: word by word in any order, or letter by letter."""
    by_words = weight(pointer, common(pointer, text)) / (weight(pointer) or 1)
    if not _LETTERS <= len(pointer) <= len(text) + _LETTERS // 2:
        return by_words
    by_letters = fuzz.partial_ratio(pointer[:_READ].casefold(), text[:_READ].casefold(), score_cutoff=_SPELT_ALIKE)
    return max(by_words, by_letters / 100)


def likeness(one: str, other: str) -> float:
    """1 for two texts that are spelt the same."""
    return fuzz.ratio(one[:_READ].casefold().strip(" .!\"'"), other[:_READ].casefold().strip(" .!\"'")) / 100
