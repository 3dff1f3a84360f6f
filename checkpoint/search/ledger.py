"""The decisions, tied to the archived sentences that they rest on."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary

from aams.documents import Documents
from aams.papers.contents import changed_places
from aams.records import Decision, Source, Status
from checkpoint.archive.records import Hit
from checkpoint.archive.store import QUOTED, Archive
from checkpoint.archive.terms import terms
from checkpoint.search.excerpts import GAP, Excerpt, excerpts, flat

_lock = threading.Lock()


class Ledger:
    def __init__(self) -> None:
        self.decisions: Sequence[Decision] = ()
        self.by_id: dict[str, Decision] = {}
        self._places: dict[object, list[int]] = {}  # in the ledger, under each of a decision's `_keys`

    def update(self, decisions: Sequence[Decision], changed: Iterable[int]) -> None:
        """Take in the `changed` places. Another thread may be reading a list, so none is changed but at its end."""
        before, self.decisions = self.decisions, decisions
        for place in changed:
            decision = self.by_id[decisions[place].id] = decisions[place]
            was, now = _keys(before[place]) if place < len(before) else set(), _keys(decision)
            for key in was - now:
                self._places[key] = list(filter(place.__ne__, self._places[key]))
            for key in now - was:
                if (places := self._places.setdefault(key, [])) and places[-1] > place:
                    self._places[key] = sorted([*places, place])
                else:
                    places.append(place)

    def count(self, status: Status) -> int:
        """Of the open decisions, those in force, or the undone."""
        return len(self._places.get(status, ()))

    def newest(self, status: Status, lasting: bool = False) -> Iterator[Decision]:
        """Those of one of these three states, newest first."""
        places = self._places.get((status, "lasting") if lasting else status, [])
        return (self.decisions[place] for place in reversed(places))

    def standing_in(self, workpaper: str | None, chats: Iterable[str | None]) -> list[Decision]:
        """The open decisions and those in force that this workpaper holds or these chats made, newest first."""
        owners = [("paper", workpaper), *(("chat", chat) for chat in chats)]
        places = {place for owner in owners for place in self._places.get(owner, ())}
        return [self.decisions[place] for place in sorted(places, reverse=True)]

    def resting_on(self, sentence: Excerpt) -> list[Decision]:
        """The decisions, of any status, whose passage this sentence is part of."""
        source = sentence.hit.source
        if source is None:
            return []
        places = self._places.get(Source(source.chat.removesuffix(QUOTED), source.number), [])
        made_there = [self.decisions[place] for place in places]
        return [
            decision
            for decision in made_there
            if decision.passage.voice is sentence.hit.voice and _quotes(decision, sentence)
        ]

    def sentences(self, archive: Archive, decision: Decision) -> list[Excerpt]:
        """Where the archive has a decision's passage. Nowhere, if a person typed or changed it in the file."""
        source, quote = decision.passage.source, decision.passage.text
        if source is None or GAP in quote:
            return []
        mark = max(quote.split() or [""], key=len)
        for chat in (source.chat, source.chat + QUOTED):
            hits = archive.message(Source(chat, source.number), holding=mark, limit=40)
            if hits and len(hits) < 40 and hits[0].partial:
                hits = archive.beyond(hits[0], hits[0].start - 500)[:40] if hits[0].length < 16000 else hits
            found = [part for hit in hits if hit.voice is decision.passage.voice for part in excerpts(hit)]
            found = [part for part in found if _quotes(decision, part)]
            if found:
                return _one_run(found, quote)
        return []

    def successor(self, decision: Decision) -> Decision | None:
        """The decision that is in force in place of a superseded one."""
        seen = set()
        current: Decision | None = decision
        while current and current.status is Status.SUPERSEDED and current.id not in seen:
            seen.add(current.id)
            current = self.by_id.get(current.superseded_by or "")
        return current if current and current.status is Status.IN_FORCE else None

    def terms_of(self, decision: Decision) -> set[str]:
        return set(terms(f"{decision.text} {decision.passage.text}"))


_ledgers: WeakKeyDictionary[Documents, Ledger] = WeakKeyDictionary()


def ledger_of(documents: Documents) -> Ledger:
    """The ledger as the files state it now. Built anew only when an entry has gone or moved."""
    with _lock:
        decisions, known = documents.decisions(), _ledgers.get(documents)
        changed = changed_places(known.decisions, decisions) if known else None
        if known is None or changed is None:
            known = _ledgers[documents] = Ledger()
        known.update(decisions, range(len(decisions)) if changed is None else changed)
        return known


def _keys(decision: Decision) -> set[object]:
    source, status = decision.passage.source, decision.status
    keys: set[object] = {source} if source else set()
    if status is Status.UNDONE:
        keys.add(status)
    if status in (Status.IN_FORCE, Status.OPEN):
        keys |= {status, ("paper", decision.workpaper)}
        keys |= {("chat", source.chat)} if source else set()
        keys |= {(status, "lasting")} if decision.lasting else set()
    return keys


def _quotes(decision: Decision, sentence: Excerpt) -> bool:
    quote, text = flat(decision.passage.text), flat(sentence.text)
    if quote:
        return text in quote or quote in text
    return sentence == _closest(sentence.hit, terms(decision.text))  # the file keeps no quotes


def _closest(hit: Hit, wanted: Iterable[str]) -> Excerpt | None:
    asked = set(wanted)
    best = max(excerpts(hit), key=lambda part: len(part.terms & asked), default=None)
    return best if not best or not hit.partial or 2 * len(best.terms & asked) >= len(asked) else None


def _one_run(found: list[Excerpt], quote: str) -> list[Excerpt]:
    """A short line such as `}` is part of a quote in many places. Keep those around the longest."""
    centre = max(found, key=lambda part: len(part.text)).place
    return [part for part in found if part.place[0] == centre[0] and abs(part.place[1] - centre[1]) <= len(quote)]
