"""From matches to the lines of a prompt: which part of each is shown, and which neighbours come with it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from aams.records import Source, Status, Voice
from checkpoint.archive import Archive, Hit
from checkpoint.archive.passages import is_question
from checkpoint.search.excerpts import excerpts
from checkpoint.search.find import TALK, Match, Query
from checkpoint.search.ledger import Ledger
from checkpoint.search.wording import Entry

_RUN_ON = 200  # characters of a long line that are shown
_SPREADING = 20  # the best matches, which pass a share of their score to the messages around them
_ASKED = 0.4  # what a question counts, which answers nothing itself
_SHARES = {1: 0.55, -1: 0.25, 2: 0.25, -2: 0.25}  # by distance. An answer often repeats no word of its question.


def with_neighbours(archive: Archive, matches: Sequence[Match]) -> list[Match]:
    """With the messages around the best matches, ranked anew. The best stays first, unless it only asks."""
    spreading: dict[Source, float] = {}
    for match in matches[:_SPREADING]:
        if match.hit.source and is_talk(match.hit):
            spreading.setdefault(match.hit.source, match.score)
    near = archive.around(spreading, max(_SHARES))
    times = Counter(hit.text for hit in near)  # what follows every message, such as "Done.", tells nothing
    found = {hit.id: Match(hit, 0) for hit in near if times[hit.text] == 1} | {one.hit.id: one for one in matches}

    def lifted(match: Match) -> Match:
        if not (source := match.hit.source) or not is_talk(match.hit):
            return match
        lent = (share * spreading.get(Source(source.chat, source.number - step), 0) for step, share in _SHARES.items())
        return replace(match, score=(match.score + sum(lent)) * (_ASKED if is_question(match.hit.text) else 1))

    ranked = sorted(map(lifted, found.values()), key=lambda match: -match.score)
    first = next((match.hit for match in matches[:1] if not is_question(match.hit.text)), None)
    return sorted((match for match in ranked if match.score), key=lambda match: match.hit is not first)


def entries_of(hit: Hit, query: Query, ledger: Ledger, talk: int = TALK) -> list[Entry]:
    """What is shown of a hit. Beyond `talk` characters, only the line with most of the query, and what completes it."""
    if hit.source is None:
        decision = ledger.by_id.get(hit.path or "")
        if decision and decision.status is Status.SUPERSEDED:
            decision = ledger.successor(decision)
        return [decision] if decision and decision.status in (Status.IN_FORCE, Status.OPEN) else []
    parts = excerpts(hit)
    held = [query.held_by(part.text) for part in parts] if not is_talk(hit) or hit.length > talk else []
    if not any(held):
        return list(parts)
    at = max(range(len(parts)), key=lambda at: (query.weight(held[at]), at))
    # A heading may name the subject, and the next line may hold the value.
    before = [parts[near] for near in range(max(0, at - 2), at) if query.weight(held[near] - held[at]) >= 0.4]
    valued = parts[at].literals - query.weights.keys() and not parts[at].text.endswith((":", "=", "{", "[", ","))
    after = [part for part in parts[at + 1 : at + 2] if not valued or query.weight(held[at + 1] - held[at]) >= 0.4]
    return [part.around(query.weights, _RUN_ON) for part in (*before, parts[at], *after)]


def is_talk(hit: Hit) -> bool:
    return hit.voice in (Voice.USER, Voice.ASSISTANT, Voice.AGENT) and hit.length <= TALK
