"""Changes to the store that are not yet made, and the rules on which of them need a person's approval."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from aams.memory.entry import AUTHORITY, FACTS, MAX_TEXT, Change, Kind, MemoryRecord, Origin, covered, new_entry, stamp
from aams.records import DocumentError, Passage, Voice
from aams.text.plain import shorten
from checkpoint.entries.record import Entry, exchange, joined, objection
from checkpoint.entries.runs import Run
from checkpoint.entries.settings import MemorySettings
from checkpoint.search.evidence import NEAR, share
from checkpoint.tools.confirm import Relation

_ORIGINS = {Voice.USER: Origin.USER, Voice.TOOL: Origin.TOOL}
_TRUSTED = (Origin.USER, Origin.PERSON)
_FEW = 2  # entries that a run may take out of the prompt whatever the memory's size: a weak model confirms anything


class Claim(NamedTuple):
    """A model says that `new` takes the place of the user's `old`, and has yet to confirm that."""

    relation: Relation
    old: MemoryRecord
    new: MemoryRecord


class Plan:
    def __init__(
        self,
        entries: Mapping[str, MemoryRecord],
        settings: MemorySettings,
        now: str,
        local: bool = False,
        author: str = "",
    ) -> None:
        self.settings, self.now = settings, now
        self.entries = dict(entries)
        self.marks: dict[str, int] = {}
        self.doubt = ""  # while it is set, every change waits for approval, for this reason
        self._base = entries
        self._local, self._author = local, author
        self._changed: dict[str, None] = {}
        self._proposals: list[Run] = []
        self.claims: list[Claim] = []

    def copy(self) -> "Plan":
        """A plan to try things on, which can be dropped."""
        trial = copy(self)
        trial.entries, trial.marks = dict(self.entries), dict(self.marks)
        trial._changed, trial._proposals = dict(self._changed), list(self._proposals)
        trial.claims = list(self.claims)
        return trial

    def get(self, key: str) -> MemoryRecord:
        """An entry in force. Small models and people get an ID's case and its brackets wrong."""
        key = key.strip(" []`")
        entry = self.entries.get(key) or self.entries.get(key[:2].upper() + key[2:].lower())
        if entry is None or entry.status != "in force":
            raise DocumentError(f"No memory entry in force has the ID {key[:40]!r}.")
        return entry

    def shown(self) -> dict[str, MemoryRecord]:
        return _shown(self.entries, self.now)

    @property
    def changed(self) -> list[MemoryRecord]:
        return [self.entries[key] for key in self._changed]

    @property
    def proposals(self) -> int:
        return len(self._proposals) + len(self.claims)

    def expiry(self, kind: Kind) -> str:
        days = timedelta(days=min(self.settings.context_days, 36_500))
        return stamp(datetime.fromisoformat(self.now) + days) if kind is Kind.CONTEXT else ""

    def fact(self, kind: Kind, text: str, passage: Passage | None, when: str = "", topic: str = "") -> MemoryRecord:
        """An entry that rests on `passage`, which code has found. Without one, it is the model's own note."""
        origin = _ORIGINS.get(passage.voice, Origin.MODEL) if passage and passage.text else Origin.MODEL
        words = exchange(passage) if passage and origin is not Origin.TOOL else ""
        return new_entry(
            kind,
            shorten(words, MAX_TEXT) or text,
            origin,
            self.now,
            source=str(passage.source or "") if passage else "",
            topic=topic,
            created=stamp(datetime.fromisoformat(when)) if when else self.now,
            expires=self.expiry(kind),
            local=self._local and bool(words),
        )

    def add(self, entry: MemoryRecord, replaces: Sequence[MemoryRecord] = ()) -> MemoryRecord:
        """Add an entry, or count it again. What it may not replace on its own authority is put up for review."""
        known, checks = self.entries.get(entry.id), entry.checks
        if known and (
            known.edited or (known.in_force(self.now) and AUTHORITY[known.origin] >= AUTHORITY[entry.origin])
        ):
            again = entry.origin is Origin.USER and entry.source != known.source and not known.edited
            entry = known if not again else self._again(known, entry)
        elif known and entry.origin is not Origin.PERSON and not _is_said_anew(known, entry):
            return known  # what has left force comes back only by being said again
        entry = entry.with_checks(joined(entry.checks, checks))
        if entry != known or entry.origin is Origin.PERSON:
            entry = replace(
                entry, author=", ".join(filter(None, dict.fromkeys([*entry.author.split(", "), self._author])))
            )
        self.put(entry)
        for old in replaces:
            if old.id != entry.id:
                self.supersede(old, entry)
        return entry

    def _again(self, known: MemoryRecord, entry: MemoryRecord) -> MemoryRecord:
        expires = known.expires and self.expiry(known.kind)
        created = max(known.created, entry.created)
        said = replace(known, source=entry.source, quote=entry.quote)
        return replace(said, seen=known.seen + 1, created=created, expires=expires)

    def supersede(self, old: MemoryRecord, new: MemoryRecord, relation: Relation = "replaces") -> None:
        """Put `new` in the place of `old`, and of all that `old` stands for."""
        if any(entry.kind is Kind.RULE for entry in self.family(old, new.id)):
            self._replace(old, new, "it ends a rule")
        # An entry that a person has restored counts as said at that time.
        elif objection(Entry.of(old), Entry.of(new)) or (old.basis is new.basis and new.created < old.created):
            self._replace(old, new, "the entry that would take its place rests on weaker or older evidence")
        elif old.basis in _TRUSTED and old.words != new.words:
            self.claims.append(Claim(relation, old, new))
        else:
            self._replace(old, new)

    def merge(self, entries: Sequence[MemoryRecord]) -> MemoryRecord:
        """Keep one of several entries that say the same: the best founded, one that lasts, and the latest."""
        kept = max(
            entries, key=lambda e: (AUTHORITY[e.basis], not e.expires, e.created, e.message.number if e.message else 0)
        )
        for entry in entries:
            if entry.id != kept.id:
                self.supersede(entry, kept, "repeats")
        return kept

    def retire(self, entry: MemoryRecord, said: MemoryRecord | None) -> None:
        """`said` are the user's new words that withdraw it, if there are any."""
        if entry.kind is not Kind.RULE and said:
            self.claims.append(Claim("withdraws", entry, said))
        else:
            is_free = entry.kind is not Kind.RULE and AUTHORITY[entry.basis] <= AUTHORITY[Origin.MODEL]
            self._retire(entry, "" if is_free else "nothing that the user said withdraws it")

    def settle(self, claim: Claim, confirmed: bool) -> None:
        """Short of a clear yes, both stay, and a person decides. A reply such as "yes" overturns nothing."""
        relation, old, new = claim.relation, self.entries[claim.old.id], self.entries.get(claim.new.id, claim.new)
        if old.status != "in force" or new.status != "in force":
            return
        confirmed = confirmed and not Entry.of(new).passage.proposal
        doubt = "" if confirmed else "asked about the two alone, the model did not confirm it"
        if relation == "withdraws":
            self._retire(old, doubt)
        elif relation == "covers":
            self._settle(doubt, [replace(new, covers=(*new.covers, old.id), seen=new.seen + old.seen)])
        elif relation == "repeats" or confirmed:
            self._replace(old, new, doubt)
            if confirmed and relation == "repeats" and new.id in self.entries:
                self.put(replace(new, seen=new.seen + old.seen - (old.source == new.source != "")))
        else:
            disputing = self.put(replace(new, disputes=old.id))
            self._replace(old, new, doubt, replace(disputing, disputes=""))

    def classify(self, entry: MemoryRecord, kind: Kind) -> None:
        if entry.kind not in FACTS or kind not in FACTS:
            raise DocumentError("Only memory entries have a type: user, feedback or context.")
        if entry.kind is not kind or entry.unsorted:
            self.put(replace(entry, kind=kind, expires=self.expiry(kind)))

    def distil(self, kind: Kind, text: str, below: Sequence[MemoryRecord]) -> MemoryRecord:
        """A skill or a rule that stands for `below`.

        Where the model's `text` quotes the user's words in one of them, those become its text. Any other wording waits.
        """
        closest = max(below, key=lambda one: (share(text, one.words), -len(one.words)), default=None)
        words = closest.words if closest and all(entry.basis in _TRUSTED for entry in below) else ""
        trusted = bool(words) and share(text, words) >= NEAR
        origin, source = Origin.USER if trusted else Origin.MODEL, closest.source if closest else ""
        entry = new_entry(kind, words if trusted else text, origin, self.now, source=source, quote=words)
        stored = [one for one in below if one.id in self.entries and one.id != entry.id]
        known = self.entries.get(entry.id)
        if known and known.in_force(self.now):
            return self.cover(known, stored)
        created = max((one.created for one in below), default=self.now)
        entry = replace(entry, created=created, local=any(one.local for one in below))
        if trusted and (kind is Kind.SKILL or self.settings.promote == "auto") and not self.doubt:
            return self.cover(self.put(replace(entry, seen=0 if stored else 1)), stored)
        entry = replace(entry, covers=tuple(one.id for one in stored), seen=max(1, sum(one.seen for one in below)))
        needs = "a rule needs a person's approval" if trusted else f"this {kind} is not in the user's own words"
        self.propose(self.doubt or needs, [entry])
        return entry

    def cover(self, above: MemoryRecord, below: Iterable[MemoryRecord]) -> MemoryRecord:
        """Let a skill or rule stand for further entries that say the same."""
        for one in below:
            if one.id in (*above.covers, above.id) or one.kind not in (*FACTS, Kind.SKILL) or above.id in one.covers:
                continue
            if one.basis in _TRUSTED and one.words != above.words:
                self.claims.append(Claim("covers", one, above))
            else:
                above = self.put(replace(above, covers=(*above.covers, one.id), seen=above.seen + one.seen))
        return above

    def put(self, entry: MemoryRecord) -> MemoryRecord:
        if self.doubt and self.entries.get(entry.id) != entry:
            self.propose(self.doubt, [entry])
            return entry
        if self.entries.get(entry.id) != entry:
            self.entries[entry.id] = replace(entry, updated=self.now)
            self._changed[entry.id] = None
            if entry.status != "in force":
                self.end_conflicts(entry.id)
        return self.entries[entry.id]

    def end_conflicts(self, key: str) -> None:
        for entry in [one for one in self.entries.values() if one.disputes and key in (one.id, one.disputes)]:
            self.put(replace(entry, disputes=""))

    def restore(self, entry: MemoryRecord) -> MemoryRecord:
        """Bring an entry back into the prompt, as a person asks."""
        for above in [one for one in self.shown().values() if entry.id in one.covers]:
            self.put(replace(above, covers=tuple(key for key in above.covers if key != entry.id)))
        expires = entry.expires and self.expiry(entry.kind)
        # As of now, so that what had replaced it is the older of the two.
        self.put(replace(entry, status="in force", successor="", created=self.now, expires=expires))
        self.end_conflicts(entry.id)
        return self.entries[entry.id]

    def displaced(self) -> list[MemoryRecord]:
        """The user's entries that leave the prompt, or come into a conflict."""
        before, after = _shown(self._base, self.now), self.shown()
        was = {entry.id: entry.disputes for entry in before.values()}
        disputed = {entry.disputes for entry in self.changed if entry.disputes != was.get(entry.id)}
        kept = {entry.words for entry in after.values() if entry.id not in disputed}
        return [entry for entry in before.values() if entry.basis in _TRUSTED and entry.words not in kept]

    def propose(self, reason: str, entries: Sequence[MemoryRecord]) -> None:
        changes = tuple(Change(self.entries.get(entry.id), replace(entry, updated=self.now)) for entry in entries)
        run = Run(0, self.now, "", "waiting", reason, None, changes)
        if run not in self._proposals:
            self._proposals.append(run)

    def runs(self, title: str, guarded: bool = True) -> list[Run]:
        """What is to be applied, then what is to wait. Of a run that takes too much away, only the additions go in."""
        changes = [Change(self._base.get(key), self.entries[key]) for key in self._changed]
        held: list[Change] = []
        dropped, before = self._dropped() if guarded else (0, 0)
        if dropped and (not self.shown() or dropped > max(_FEW, self.settings.retire_share * before)):
            held = [change for change in changes if change.before or not _harmless(change.entry)]
            changes = [change for change in changes if not change.before and _harmless(change.entry)]
        reason = f"it takes {dropped} of {before} entries out of the prompt"
        runs = [
            Run(0, self.now, title, "applying", "", None, tuple(changes)),
            Run(0, self.now, title, "waiting", reason, None, tuple(held)),
            *(replace(run, title=title) for run in self._proposals),
        ]
        return [run for run in runs if run.changes]

    def _dropped(self) -> tuple[int, int]:
        """How many entries leave the prompt with nothing to show for them, and how many were in it."""
        before, after = _shown(self._base, self.now), self.shown()
        above = covered(self.entries.values(), self.now)
        spent: set[tuple[str, str]] = set()
        dropped = 0
        for old in before.values():
            heir, trail = self.entries[old.id], []
            while heir.id not in after and heir not in trail and (key := heir.successor or above.get(heir.id)):
                trail.append(heir)
                heir = self.entries.get(key, heir)
            if heir.id == old.id:
                dropped += old.id not in after or bool(heir.expires and old.kind is not Kind.CONTEXT)
            elif heir.id not in after or heir.words != old.words:
                # Each thing that the user has newly said accounts for one entry that it repeats or overturns.
                fresh = (
                    e for e in (*trail[1:], heir) if e.id not in before and e.kind in FACTS and e.basis in _TRUSTED
                )
                words = next(((e.source, e.words) for e in fresh if (e.source, e.words) not in spent), None)
                dropped += words is None
                spent.add(words or ("", ""))
        return dropped, len(before)

    def family(self, entry: MemoryRecord, but: str = "") -> list[MemoryRecord]:
        """An entry, and all in force that it stands for."""
        family = {entry.id: entry}
        queue = [entry] if entry.kind is not Kind.CODE else []
        for member in queue:
            for key in member.covers:
                if key not in (*family, but) and (below := self.entries.get(key)) and below.status == "in force":
                    family[key] = below
                    queue.append(below)
        return list(family.values())

    def _replace(self, old: MemoryRecord, new: MemoryRecord, doubt: str = "", *more: MemoryRecord) -> None:
        gone = [replace(entry, status="superseded", successor=new.id) for entry in self.family(old, new.id)]
        self._settle(doubt, [*gone, *more])

    def _retire(self, entry: MemoryRecord, doubt: str) -> None:
        self._settle(doubt, [replace(member, status="retired") for member in self.family(entry)])

    def _settle(self, doubt: str, entries: Sequence[MemoryRecord]) -> None:
        if doubt:
            self.propose(doubt, entries)
        else:
            for entry in entries:
                self.put(entry)


def _shown(entries: Mapping[str, MemoryRecord], now: str) -> dict[str, MemoryRecord]:
    """The entries in force that no skill or rule stands for."""
    above = covered(entries.values(), now)
    return {key: e for key, e in entries.items() if e.in_force(now) and key not in above and e.kind is not Kind.CODE}


def _harmless(added: MemoryRecord) -> bool:
    return added.kind is Kind.CODE or not added.covers


def _is_said_anew(known: MemoryRecord, entry: MemoryRecord) -> bool:
    return not (entry.source and entry.source == known.source) and not objection(Entry.of(known), Entry.of(entry))
