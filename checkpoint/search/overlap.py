"""The words by which the checks on a model's wording compare it with what was said. Search doesn't use them."""

from itertools import chain

from checkpoint.archive.terms import literals, spellings, terms_of

__all__ = ["literals", "terms", "words"]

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


def words(text: str) -> list[tuple[str, ...]]:
    """The terms of `text`, word by word, without grammar words."""
    kept = (word for word in spellings(text) if word.lower() not in _SKIPPED or word == "A")
    return list(filter(None, map(terms_of, kept)))


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(words(text)))
