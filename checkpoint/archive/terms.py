"""The terms by which a text is found: stemmed words, and the parts of identifiers. No word is left out."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain

from Stemmer import Stemmer, version  # type: ignore[import-not-found]

# The index needs a passage's terms again to remove it, so it is built anew when this changes.
VERSION = f"2, Snowball {version()}"

# Thai, Lao, kana, Han and Hangul: scripts in which spaces don't mark the words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,200}}|[^\W{_UNSPACED}]+(?:[-.:][^\W{_UNSPACED}]+)*")
_ASCII_WORD = re.compile(r"\w+(?:[-.:]\w+)*", re.ASCII)
_IS_UNSPACED = re.compile(rf"[{_UNSPACED}]")
_JOINT = re.compile(r"[-.:]")
_PART = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d+$)")
_DIGIT = re.compile(r"\d")
_IDENTIFIER = re.compile(r"\d|_|[a-z][A-Z]")
_LONGEST = 40

_english, _german = Stemmer("english", 0), Stemmer("german", 0)
_stemming = threading.Lock()  # a stemmer keeps state


def terms(text: str) -> list[str]:
    """The terms of `text` in order, with repeats. An identifier gives its parts, and itself as one term."""
    return list(chain.from_iterable(map(terms_of, spellings(text))))


def literals(text: str) -> set[str]:
    """The numbers and identifiers in `text`, as terms: what a paraphrase has to leave as it is."""
    if not _IDENTIFIER.search(text):
        return set()
    return {found[-1] for word in spellings(text) if _IDENTIFIER.search(word) and (found := terms_of(word))}


def spellings(text: str) -> list[str]:
    """The words of `text` as they are written."""
    return _ASCII_WORD.findall(text) if text.isascii() else _WORD.findall(unicodedata.normalize("NFKC", text))


@lru_cache(maxsize=16384)
def terms_of(word: str) -> tuple[str, ...]:
    if word.isascii() and (word.isdigit() or (word.isalpha() and word[1:].islower())):
        return (_stem(word),)  # most words, and a third of the time
    if _IS_UNSPACED.match(word):
        return tuple(word[at : at + 2] for at in range(len(word)))
    found: list[str] = []
    pieces = _JOINT.split(word)
    for piece in pieces:
        parts = [part for part in _PART.split(piece) if part]
        found += map(_stem, parts)
        if len(parts) > 1:
            found.append(_stem(piece))
    if len(pieces) > 1 and _DIGIT.search(word):
        found.append(_fold(word))
    return tuple(term for term in dict.fromkeys(found) if term)


def _fold(word: str) -> str:
    """Without case, accents or joints. Digits keep theirs, so that 1.25 is not 12.5."""
    if word.isascii() and word.isalnum():
        return word[:_LONGEST].lower()
    word = re.sub(r"(?<=\d)[-.:](?=\d)", "·", word[: 2 * _LONGEST]).casefold()
    return "".join(c for c in unicodedata.normalize("NFKD", word) if c.isalnum() or c == "·")[:_LONGEST]


def _stem(word: str) -> str:
    """Both stemmers in turn. A chat mixes languages, and both sides of a search get the same, so none is guessed."""
    if not (word := _fold(word)).isalpha():
        return word
    with _stemming:
        return str(_german.stemWord(_english.stemWord(word)))
