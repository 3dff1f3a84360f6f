"""The terms by which a text is found.

The index keeps no copy of a passage's terms and needs them again to remove it, so a change to what `terms` returns
needs a migration that builds the index anew.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import chain

# Thai, Lao, kana, Han and Hangul: scripts in which spaces don't mark the words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W{_UNSPACED}]+(?:[-.:][^\W{_UNSPACED}]+)*")
_IS_UNSPACED = re.compile(rf"[{_UNSPACED}]")
_JOINT = re.compile(r"[-.:]")
_PART = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d+$)")
_DIGIT = re.compile(r"\d")
_IDENTIFIER = re.compile(r"\d|[^\W_]_[^\W_]|[a-z][A-Z]")
_UMLAUT = re.compile(r"(?<=[aou])e")
_ENDING = re.compile(r"(?:ing|ung|ed|en|er|es|e|(?<!s)s)$")
_PIECE = re.compile(r"\w+(?:[-.:]\w+)*|[?:,=]")
_LONGEST = 40

# Grammar words, which a young archive can't yet tell from rare ones by counting.
_GRAMMAR = """
    a about after again all also am an and any are as at be because been before being both but by can could d did didn
    do does doesn don each for from had has have he her here him his how i if in into is isn it its just let ll m me my
    no nor not now of on or our out please re s shall she should so some such t than that the their them then there
    these they this those to too up us ve very was we were what when where which while who whom why will with would
    you your
    aber alle als auch auf aus bei bin bis bitte da dann das dass dem den denn der des die dies diese dieser dieses
    doch du ein eine einem einen einer eines er es für haben habe hat hatte hatten ich ihr im ist ja jetzt kann mal mein
    meine mich mir mit nach nicht noch nun nur ob oder schon sein sich sie sind soll sollen über um und uns unser unsere
    vom von vor war waren welche welchem welchen welcher welches wenn wer werden wie wir wird wo wurde zu zum zur
"""
_SKIPPED = frozenset(_GRAMMAR.split())
# Words that are found like any other, but go with every subject and so name none.
_FRAMING = """
    use used using set take pick choose chose chosen decide decided agree agreed settle say said tell remind remember
    answer value only must need want go get make give currently exactly
    nutzen benutzen verwenden nehmen nimm setzen wählen entschieden nenne sag wert muss genau aktuell
"""


def terms(text: str) -> list[str]:
    """The terms of `text` in order, with repeats. An identifier gives its parts, and itself as one term."""
    return list(chain.from_iterable(map(_terms_of, _words(text))))


def words(text: str) -> list[tuple[str, ...]]:
    """The terms of `text`, word by word."""
    return [found for found in map(_terms_of, _words(text)) if found]


def literals(text: str) -> set[str]:
    """The numbers and identifiers in `text`, as terms: what a paraphrase has to leave as it is."""
    return {_fold(word) for word in _words(text) if _IDENTIFIER.search(word)} if _IDENTIFIER.search(text) else set()


def naming(found: frozenset[str]) -> frozenset[str]:
    """Those of the terms that can name a subject."""
    return found - _framing()


def names(held: frozenset[str], subject: frozenset[str]) -> bool:
    """Whether the terms `held` name `subject`. Of a long name, people leave a word out."""
    return 4 * len(held & subject) >= 3 * len(subject)


@cache
def _framing() -> frozenset[str]:
    return frozenset(terms(_FRAMING))


def mould(text: str) -> tuple[str, ...]:
    """A sentence's first word, grammar words and punctuation: what stays when it is said about something else."""
    pieces = _PIECE.findall(text.lower())
    return (*pieces[:1], *(piece for piece in pieces[1:] if piece in _SKIPPED or not piece[0].isalnum()))


def _words(text: str) -> list[str]:
    return _WORD.findall(text if text.isascii() else unicodedata.normalize("NFKC", text))


def _terms_of(word: str) -> tuple[str, ...]:
    return _known(word) if len(word) <= _LONGEST else _analyse(word)


def _analyse(word: str) -> tuple[str, ...]:
    if _IS_UNSPACED.match(word):
        return tuple(word[at : at + 2] for at in range(len(word)))
    if word.lower() in _SKIPPED and word != "A":  # as in "plan A"
        return ()
    found: list[str] = []
    pieces = _JOINT.split(word)
    for piece in pieces:
        parts = [part for part in _PART.split(piece) if part]
        found += [_stem(_fold(part)) for part in parts if len(part) == 1 or part.lower() not in _SKIPPED]
        if len(parts) > 1:
            found.append(_stem(_fold(piece)))
    if len(pieces) > 1 and _DIGIT.search(word):
        found.append(_fold(word))
    return tuple(term for term in dict.fromkeys(found) if term)


_known = lru_cache(maxsize=16384)(_analyse)


def _fold(word: str) -> str:
    """Without case, accents or joints. Digits keep theirs, so that 1.25 is not 12.5."""
    if word.isascii() and word.isalnum():
        return word[:_LONGEST].lower()
    word = re.sub(r"(?<=\d)[-.:](?=\d)", "·", word[: 2 * _LONGEST]).casefold()
    return "".join(c for c in unicodedata.normalize("NFKD", word) if c.isalnum() or c == "·")[:_LONGEST]


def _stem(word: str) -> str:
    """Without the usual English and German endings. Both sides of a search get the same, so it needn't be right."""
    if not word.isalpha():
        return word
    for _ in range(2):
        shorter = _ENDING.sub("", word)
        if len(shorter) >= 4 or (len(shorter) == 3 and word.endswith(("s", "e", "ed", "ing"))):
            word = shorter
    if len(word) > (5 if word.endswith("l") else 3) and word[-1] == word[-2]:
        word = word[:-1]
    return _UMLAUT.sub("", word[:-1] + "i" if word.endswith("y") else word)
