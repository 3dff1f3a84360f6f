"""Keywords and word overlap: the way of judging that the curator has to beat. It lives only here."""

import re

from aams.memory.entry import Kind
from checkpoint.curator.questions import Relation
from checkpoint.search.overlap import terms

OVERLAP = 0.45  # the best of 0.05, 0.10, ... 0.95 on the tuning cases
_CUES = {
    Kind.FEEDBACK: r"always|never|don't|do not|stop|from now on|prefer|i want|must|should|too"
    r"|immer|nie|niemals|keine?|ab jetzt|künftig|soll|muss",
    Kind.USER: r"i am|i'm|my|i work|i use|i have|ich bin|ich habe|ich arbeite|meine?",
    Kind.CONTEXT: r"we|our|project|customer|deadline|until|due|wir|unser\w*|projekt|kunden?|bis|frist",
}
_NEGATION = re.compile(r"\b(?:not|no|never|don't|can't|without|nicht|nie|niemals|keine?|ohne)\b", re.IGNORECASE)


def kind(text: str) -> Kind | None:
    found = (kind for kind, cues in _CUES.items() if re.search(rf"\b(?:{cues})\b", text, re.IGNORECASE))
    return None if text.endswith("?") else next(found, None)


def relation(old: str, new: str, overlap: float = OVERLAP) -> Relation:
    first, second = set(terms(old)), set(terms(new))
    if len(first & second) < overlap * len(first | second):
        return Relation.APART
    negated = bool(_NEGATION.search(old)) != bool(_NEGATION.search(new))
    return Relation.CONTRADICTION if negated or re.findall(r"\d+", old) != re.findall(r"\d+", new) else Relation.SAME
