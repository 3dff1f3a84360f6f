"""A match for a message, and which of several are worth showing."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from aams.records import Voice
from checkpoint.archive.records import Hit
from checkpoint.archive.store import PASTE
from checkpoint.search.excerpts import Excerpt

RUN_ON = 200  # characters of a long line of output that are shown
_MATCHES = 8


@dataclass(frozen=True)
class Match:
    sentences: list[Excerpt]
    held: frozenset[str]  # the terms of the message that they hold
    pairs: frozenset[frozenset[str]]  # those that stand together here as they do there
    phrases: frozenset[frozenset[str]]  # those of the pairs that the message has side by side
    score: float
    coverage: float  # of the message's sentence that they answer best
    values: frozenset[str]  # their numbers and identifiers that the message lacks

    @property
    def hit(self) -> Hit:
        return self.sentences[0].hit

    @property
    def gist(self) -> list[Excerpt]:
        """The one sentence that matches best, for when there is no room for its context."""
        return [max(self.sentences, key=lambda part: len(part.terms & self.held)).around(self.held, RUN_ON // 2)]

    @property
    def subject(self) -> frozenset[str]:
        """The terms that name what is asked for, without those that match by the way."""
        return frozenset().union(*self.phrases) or self.held

    @property
    def typed(self) -> bool:
        return self.hit.voice is Voice.USER


def choose(ranked: list[Match], weight: Mapping[str, float], breadth: int) -> list[Match]:
    """Those of the `ranked` matches that add something to the better ones."""
    chosen: list[Match] = []
    alike: Counter[frozenset[str]] = Counter()
    for match in ranked:
        if only_asks(match):
            continue
        # Earlier requests about the same thing match best, and must not set the bar for its statement.
        telling = [other for other in chosen if other.values or not other.hit.familiar]
        covered = frozenset().union(*(other.held for other in telling))
        adds = sum(weight[term] for term in match.held - covered)
        standing = match.score / telling[0].score if telling else 1.0
        phrased = frozenset().union(*(other.phrases for other in telling if other.values or not match.values))
        first_typed = match.hit.length < PASTE and match.typed and not any(other.typed for other in telling)
        repeats = any(match.sentences[0].terms <= terms_in(other.sentences) for other in chosen if other.typed)
        echoes = not match.typed and any(
            match.held <= other.held and match.values <= other.values and (other.typed or other.values)
            for other in chosen
        )
        wanted = alike[match.held] or standing >= (
            0.4 if first_typed or adds >= 0.5 or match.phrases - phrased else 0.85
        )
        if (
            wanted
            and len(chosen) < _MATCHES * breadth
            and not repeats
            and not echoes
            and alike[match.held] < (4 if match.typed else 2) * breadth
        ):
            chosen.append(match)
            alike[match.held] += 1
    asked = [match for match in ranked[:1] if only_asks(match) and match.coverage >= 0.6]
    return chosen + [match for match in asked if not any(other.held >= match.held for other in chosen)]


def terms_in(parts: Iterable[Excerpt]) -> frozenset[str]:
    return frozenset().union(*(part.terms for part in parts))


def only_asks(match: Match) -> bool:
    return not match.values and match.sentences[0].asks and (len(match.sentences) == 1 or match.hit.length < 240)


def leaves_nothing(match: Match, held: frozenset[str]) -> bool:
    """Passages with only the terms `held` needn't be read."""
    return (
        bool(match.values)
        and match.held > held
        and any(not pair <= held for pair in match.phrases)
        and not match.hit.familiar
    )


def outdoes(one: Match, other: Match) -> bool:
    """`one` names the same subject more fully, and says no less about it."""
    return (
        one.held >= other.subject
        and one.phrases > other.phrases
        and not only_asks(one)
        and (not one.hit.familiar or other.hit.familiar)
        and (bool(one.values) or not other.values or len(one.phrases) > len(other.phrases) + 1)
        and (one.hit.length < PASTE or other.hit.length >= PASTE or one.coverage >= other.coverage + 0.1)
    )
