"""Changes to the store that are not yet made, and the rules on which of them need a person's approval."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta

from aams.memory.entry import AUTHORITY, FACTS, MAX_TEXT, Change, Entry, Kind, Origin, covered, new_entry, stamp
from aams.records import DocumentError, Passage, Voice
from checkpoint.memory.runs import Run
from checkpoint.memory.settings import MemorySettings
from checkpoint.search.alignment import share
from checkpoint.search.bearing import names_subject

_ORIGINS = {Voice.USER: Origin.USER, Voice.TOOL: Origin.TOOL}
_TRUSTED = (Origin.USER, Origin.PERSON)
_SAID = 0.5  # with this share of a model's wording, the user's words can stand without it


class Plan:
    def __init__(self, entries: Mapping[str, Entry], settings: MemorySettings, now: str, local: bool = False) -> None:
        self.settings, self.now = settings, now
        self.entries = dict(entries)
        self.marks: dict[str, int] = {}
        self.doubt = ""  # while it is set, every change waits for approval, for this reason
        self._base = entries
        self._local = local
        self._changed: dict[str, None] = {}
        self._proposals: list[Run] = []

    def copy(self) -> "Plan":
        """A plan to try things on, which can be dropped."""
        trial = copy(self)
        trial.entries, trial.marks = dict(self.entries), dict(self.marks)
        trial._changed, trial._proposals = dict(self._changed), list(self._proposals)
        return trial

    def get(self, key: str) -> Entry:
        """An entry in force. Small models and people get an ID's case and its brackets wrong."""
        key = key.strip(" []`")
        entry = self.entries.get(key) or self.entries.get(key[:2].upper() + key[2:].lower())
        if entry is None or entry.status != "in force":
            raise DocumentError(f"No memory entry in force has the ID {key[:40]!r}.")
        return entry

    def shown(self) -> dict[str, Entry]:
        return _shown(self.entries, self.now)

    @property
    def changed(self) -> list[Entry]:
        return [self.entries[key] for key in self._changed]

    @property
    def proposals(self) -> int:
        return len(self._proposals)

    def expiry(self, kind: Kind) -> str:
        days = timedelta(days=min(self.settings.context_days, 36_500))
        return stamp(datetime.fromisoformat(self.now) + days) if kind is Kind.CONTEXT else ""

    def fact(self, kind: Kind, text: str, passage: Passage | None, when: str = "", topic: str = "") -> Entry:
        """An entry that rests on `passage`, which code has found. Without one, it is the model's own note."""
        origin = _ORIGINS.get(passage.voice, Origin.MODEL) if passage and passage.text else Origin.MODEL
        words = _words(passage) if passage and origin is Origin.USER else ""
        return new_entry(
            kind,
            words if words and share(text, words) >= _SAID else text,
            origin,
            self.now,
            quote=words,
            source=str(passage.source or "") if passage else "",
            topic=topic,
            created=stamp(datetime.fromisoformat(when)) if when else self.now,
            expires=self.expiry(kind),
            local=self._local and origin is Origin.USER,
        )

    def add(self, entry: Entry, replaces: Sequence[Entry] = ()) -> Entry:
        """Add an entry, or count it again. What it may not replace on its own authority is put up for review."""
        known = self.entries.get(entry.id)
        if known and (
            known.edited or (known.in_force(self.now) and AUTHORITY[known.origin] >= AUTHORITY[entry.origin])
        ):
            again = entry.origin is Origin.USER and entry.source != known.source and not known.edited
            entry = known if not again else self._again(known, entry)
        elif known and entry.origin is not Origin.PERSON and not _outranks(entry, known, anew=True):
            return known  # what has left force comes back only by being said again
        self.put(entry)
        for old in replaces:
            if old.id != entry.id:
                self.supersede(old, entry)
        return entry

    def _again(self, known: Entry, entry: Entry) -> Entry:
        expires = known.expires and self.expiry(known.kind)
        created = max(known.created, entry.created)
        said = replace(known, source=entry.source, quote=entry.quote)
        return replace(said, seen=known.seen + 1, created=created, expires=expires)

    def supersede(self, old: Entry, new: Entry, doubt: str = "", alike: bool = False) -> None:
        """Put `new` in the place of `old`, and of all that `old` stands for. `alike`: the two are said to agree."""
        gone = [replace(entry, status="superseded", successor=new.id) for entry in self.family(old, new.id)]
        if any(entry.kind is Kind.RULE for entry in gone):
            doubt = "it ends a rule"
        elif not _outranks(new, old):
            doubt = "the entry that would take its place rests on weaker or older evidence"
        elif old.basis in _TRUSTED and not any(is_about(new, entry) for entry in gone):
            doubt = "the words that would take its place don't name its subject"
            if not alike and new.id in self.entries:
                gone.append(replace(self.put(replace(self.entries[new.id], disputes=old.id)), disputes=""))
        self._settle(doubt, gone)

    def merge(self, entries: Sequence[Entry], doubt: str = "", keep: Entry | None = None) -> Entry:
        """Keep one of several entries that say the same: the best founded, and of those the latest."""
        kept = keep or max(entries, key=lambda e: (AUTHORITY[e.basis], e.created, e.message.number if e.message else 0))
        others = [entry for entry in entries if entry.id != kept.id]
        for entry in others:
            self.supersede(entry, kept, doubt, alike=True)
        merged = [entry for entry in others if self.entries[entry.id].successor == kept.id]
        seen = sum(entry.seen - (entry.source == kept.source != "") for entry in merged)
        return self.put(replace(kept, seen=kept.seen + seen))

    def retire(self, entry: Entry, by_user: bool) -> None:
        free = entry.kind is not Kind.RULE and (by_user or AUTHORITY[entry.basis] <= AUTHORITY[Origin.MODEL])
        gone = [replace(member, status="retired") for member in self.family(entry)]
        self._settle("" if free else "nothing that the user said withdraws it", gone)

    def classify(self, entry: Entry, kind: Kind) -> None:
        if entry.kind not in FACTS or kind not in FACTS:
            raise DocumentError("Only memory entries have a type: user, feedback or context.")
        if entry.kind is not kind or entry.unsorted:
            self.put(replace(entry, kind=kind, expires=self.expiry(kind)))

    def distil(self, kind: Kind, text: str, below: Sequence[Entry], tainted: bool = False) -> Entry:
        """A skill or a rule that stands for `below`. `tainted`: some of its wording is from tool output.

        The model's `text` points at the user's words for it, and those become its text. Any other wording waits.
        """
        closest = max(below, key=lambda one: (share(text, one.words), -len(one.words)), default=None)
        words = closest.words if closest and all(entry.basis in _TRUSTED for entry in below) else ""
        trusted = bool(words) and share(text, words) >= _SAID
        origin = Origin.USER if trusted else Origin.TOOL if tainted else Origin.MODEL
        source = closest.source if closest else ""
        entry = new_entry(kind, words if trusted else text, origin, self.now, source=source, quote=words)
        below = [one for one in below if _may_stand_for(entry, one)]
        known = self.entries.get(entry.id)
        if known and known.in_force(self.now):
            return self.cover(known, [one for one in below if one.id in self.entries])
        entry = replace(
            entry,
            created=max((one.created for one in below), default=self.now),
            covers=tuple(one.id for one in below if one.id in self.entries and one.id != entry.id),
            seen=max(1, sum(one.seen for one in below)),
            local=any(one.local for one in below),
        )
        if not trusted:
            self._settle(f"this {kind} rests on more than the user's own words", [entry])
        else:
            automatic = kind is Kind.SKILL or self.settings.promote == "auto"
            self._settle("" if automatic else "a rule needs a person's approval", [entry])
        return entry

    def cover(self, above: Entry, below: Iterable[Entry]) -> Entry:
        """Let a skill or rule stand for further entries that say the same."""
        more = [one for one in below if one.id not in (*above.covers, above.id) and one.kind in (*FACTS, Kind.SKILL)]
        more = [one for one in more if above.id not in one.covers and _may_stand_for(above, one)]
        seen = above.seen + sum(one.seen for one in more)
        return self.put(replace(above, covers=(*above.covers, *(one.id for one in more)), seen=seen))

    def put(self, entry: Entry) -> Entry:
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

    def restore(self, entry: Entry) -> Entry:
        """Bring an entry back into the prompt, as a person asks."""
        for above in [one for one in self.shown().values() if entry.id in one.covers]:
            self.put(replace(above, covers=tuple(key for key in above.covers if key != entry.id)))
        expires = entry.expires and self.expiry(entry.kind)
        # As of now, so that what had replaced it is the older of the two.
        self.put(replace(entry, status="in force", successor="", created=self.now, expires=expires))
        self.end_conflicts(entry.id)
        return self.entries[entry.id]

    def displaced(self) -> list[Entry]:
        """The user's entries that leave the prompt, or come into a conflict."""
        before, after = _shown(self._base, self.now), self.shown()
        was = {entry.id: entry.disputes for entry in before.values()}
        disputed = {entry.disputes for entry in self.changed if entry.disputes != was.get(entry.id)}
        kept = {entry.words for entry in after.values() if entry.id not in disputed}
        return [entry for entry in before.values() if entry.basis in _TRUSTED and entry.words not in kept]

    def propose(self, reason: str, entries: Sequence[Entry]) -> None:
        changes = tuple(Change(self.entries.get(entry.id), replace(entry, updated=self.now)) for entry in entries)
        run = Run(0, self.now, "", "waiting", reason, None, changes)
        if run not in self._proposals:
            self._proposals.append(run)

    def runs(self, title: str, guarded: bool = True) -> list[Run]:
        """What is to be applied, then what is to wait. Of a run that takes too much away, only the additions go in."""
        changes = [Change(self._base.get(key), self.entries[key]) for key in self._changed]
        held: list[Change] = []
        dropped, before = self._dropped() if guarded else (0, 0)
        if dropped and (dropped == before or dropped > max(1, self.settings.retire_share * before)):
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
            elif heir.id not in after or not is_about(heir, old):
                # Each thing that the user has newly said accounts for one entry that it repeats or overturns.
                fresh = (
                    e for e in (*trail[1:], heir) if e.id not in before and e.kind in FACTS and e.basis in _TRUSTED
                )
                words = next(((e.source, e.words) for e in fresh if (e.source, e.words) not in spent), None)
                dropped += words is None
                spent.add(words or ("", ""))
        return dropped, len(before)

    def family(self, entry: Entry, but: str = "") -> list[Entry]:
        """An entry, and all in force that it stands for."""
        family = {entry.id: entry}
        queue = [entry] if entry.kind is not Kind.CODE else []
        for member in queue:
            for key in member.covers:
                if key not in (*family, but) and (below := self.entries.get(key)) and below.status == "in force":
                    family[key] = below
                    queue.append(below)
        return list(family.values())

    def _settle(self, doubt: str, entries: Sequence[Entry]) -> None:
        if doubt:
            self.propose(doubt, entries)
        else:
            for entry in entries:
                self.put(entry)


def is_about(new: Entry, old: Entry) -> bool:
    return new.words == old.words or names_subject(new.words, new.text, f"{old.words}\n{old.text}")


def _may_stand_for(above: Entry, below: Entry) -> bool:
    return below.basis not in _TRUSTED or is_about(above, below)


def _words(passage: Passage) -> str:
    words = f'{passage.text} (in reply to the assistant\'s "{passage.proposal}")' if passage.proposal else passage.text
    return words if len(words) <= MAX_TEXT else passage.text


def _shown(entries: Mapping[str, Entry], now: str) -> dict[str, Entry]:
    """The entries in force that no skill or rule stands for."""
    above = covered(entries.values(), now)
    return {key: e for key, e in entries.items() if e.in_force(now) and key not in above and e.kind is not Kind.CODE}


def _harmless(added: Entry) -> bool:
    return added.kind is Kind.CODE or not added.covers


def _outranks(new: Entry, old: Entry, anew: bool = False) -> bool:
    """Whether `new` is as well founded as `old` and no older; with `anew`, also from another message."""
    if AUTHORITY[new.basis] != AUTHORITY[old.basis]:
        return AUTHORITY[new.basis] > AUTHORITY[old.basis]
    return new.created >= old.created and not (anew and new.source and new.source == old.source)
