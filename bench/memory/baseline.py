"""Keywords and word overlap: the way of judging that the curator has to beat. It lives only here."""

import re

from checkpoint.curator.questions import Relation

from aams.memory.entry import Kind
from checkpoint.archive.terms import spellings, terms_of

OVERLAP = 0.45  # the best of 0.05, 0.10, ... 0.95 on the tuning cases
_CUES = {
    Kind.FEEDBACK: r"always|never|don't|do not|stop|from now on|prefer|i want|must|should|too"
    r"|immer|nie|niemals|keine?|ab jetzt|künftig|soll|muss",
    Kind.USER: r"i am|i'm|my|i work|i use|i have|ich bin|ich habe|ich arbeite|meine?",
    Kind.CONTEXT: r"we|our|project|customer|deadline|until|due|wir|unser\w*|projekt|kunden?|bis|frist",
}
_NEGATION = re.compile(r"\b(?:not|no|never|don't|can't|without|nicht|nie|niemals|keine?|ohne)\b", re.IGNORECASE)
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


def terms(text: str) -> list[str]:
    kept = (word for word in spellings(text) if word.lower() not in _SKIPPED or word == "A")
    return [term for word in kept for term in terms_of(word)]


def kind(text: str) -> Kind | None:
    found = (kind for kind, cues in _CUES.items() if re.search(rf"\b(?:{cues})\b", text, re.IGNORECASE))
    return None if text.endswith("?") else next(found, None)


def relation(old: str, new: str, overlap: float = OVERLAP) -> Relation:
    first, second = set(terms(old)), set(terms(new))
    if len(first & second) < overlap * len(first | second):
        return Relation.APART
    negated = bool(_NEGATION.search(old)) != bool(_NEGATION.search(new))
    return Relation.CONTRADICTION if negated or re.findall(r"\d+", old) != re.findall(r"\d+", new) else Relation.SAME
