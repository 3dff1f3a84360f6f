"""What the papers add up to: the tasks, and which decision is in force. A small change costs no recount."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, count, permutations

from aams.disk.file_stamps import Stamp
from aams.pages.page import PaperSection
from aams.records import Decision, Status, Whitepaper, Workpaper

Entry = tuple[Decision, bool]  # as it is written, and whether a person has pinned it as in force
StatedIn = Mapping[str, tuple[str, ...]]  # for a decision's ID, those of the whitepapers that state it
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass
class Paper:
    """One file, parsed."""

    stamp: Stamp
    work: Workpaper | None = None
    white: Whitepaper | None = None
    entries: list[Entry] = field(default_factory=list)
    headings: dict[PaperSection, str] = field(default_factory=dict)
    problem: str | None = None


class PaperContents:
    """Those of one moment. Each part is worked out when it is first asked for."""

    def __init__(self, papers: list[Paper]) -> None:
        self.papers = papers

    @cached_property
    def workpapers(self) -> dict[str, Workpaper]:
        found = sorted(filter(None, (paper.work for paper in self.papers)), key=_age)
        return {paper.name: paper for paper in reversed(found)}

    @cached_property
    def unfinished(self) -> list[Workpaper]:
        return [paper for paper in self.workpapers.values() if paper.state != "closed"]

    @cached_property
    def whitepapers(self) -> list[Whitepaper]:
        return sorted(filter(None, (paper.white for paper in self.papers)), key=lambda paper: paper.path.name)

    @cached_property
    def ledger(self) -> "Settled":
        return Settled([entry for paper in self.papers for entry in paper.entries], self._stated_in)

    @cached_property
    def rivals(self) -> list[tuple[Decision, Decision, str]]:
        by_id = self.ledger.by_id
        heirs: dict[str, dict[str, Decision]] = {}
        for decision in (decision for decision in self.ledger.decisions if decision.replaces):
            heir, seen = decision, set()
            while heir.status is Status.SUPERSEDED and heir.superseded_by in by_id and heir.id not in seen:
                seen.add(heir.id)
                heir = by_id[heir.superseded_by or ""]
            if heir.status is Status.IN_FORCE:
                heirs.setdefault(decision.replaces or "", {})[heir.id] = heir
        pairs = ((*pair, key) for key, found in heirs.items() for pair in combinations(found.values(), 2))
        return [(a, b, key) for a, b, key in pairs if a.restored_over != b.id and b.restored_over != a.id]

    @cached_property
    def problems(self) -> list[str]:
        return [paper.problem for paper in self.papers if paper.problem]

    @cached_property
    def _stated_in(self) -> StatedIn:
        found: dict[str, tuple[str, ...]] = {}
        for paper in self.whitepapers:
            for key in paper.decisions:
                found[key] = (*found.get(key, ()), paper.id)
        return found

    def after(self, papers: list[Paper], old: list[Paper], new: list[Paper]) -> "PaperContents":
        """The contents of `papers`, in which `new` took the place of `old`. The usual changes cost no recount."""
        following = PaperContents(papers)
        if len(old) > 1 or len(new) != 1 or any(paper.problem for paper in old + new):
            return following
        following.problems = self.problems
        if work := new[0].work:
            following.whitepapers, following._stated_in = self.whitepapers, self._stated_in
            newest = next(iter(self.workpapers.values()), work)
            distinct = len(self.workpapers) + len(self.whitepapers) == len(self.papers)  # no name is in two folders
            if distinct and _age(work) >= _age(newest) and (old or work.name not in self.workpapers):
                following.workpapers = {work.name: work, **self.workpapers}
                following.workpapers[work.name] = work
                others = [paper for paper in self.unfinished if paper.name != work.name]
                following.unfinished = [work] * (work.state != "closed") + others
        else:
            following.workpapers, following.unfinished = self.workpapers, self.unfinished
        if settled := self.ledger.after(old[0].entries if old else [], new[0].entries, following._stated_in):
            following.ledger = settled
        return following


class Settled:
    """The ledger, with what it takes to settle a change without going over all entries again."""

    def __init__(self, entries: Sequence[Entry], stated_in: StatedIn) -> None:
        self.decisions = tuple(_settle(entries, stated_in))
        self.by_id = {decision.id: decision for decision in self.decisions}
        self._stated_in = stated_in
        self._entries = {entry[0].id: entry for entry in entries}
        self._twice = {key for key, copies in Counter(entry[0].id for entry in entries).items() if copies > 1}
        # These two only grow, and are shared with the later states.
        self._places = dict(zip(self.by_id, count()))
        self._referrers: dict[str | None, set[str]] = {}
        self._link(entries)

    def after(self, was: Sequence[Entry], now: Sequence[Entry], stated_in: StatedIn) -> "Settled | None":
        """The ledger once a paper's entries `was` have become `now`. None where its order may have changed."""
        before, after = ({entry[0].id: entry for entry in entries} for entries in (was, now))
        touched = {key: entry for key, entry in after.items() if before.get(key) != entry}
        added = [key for key in touched if key not in before]
        if len(after) != len(now) or before.keys() - after.keys() or len(added) > 1:
            return None
        newest = self.decisions[-1].when if self.decisions else ""
        redated = any(touched[key][0].when != before[key][0].when for key in touched.keys() & before.keys())
        if redated or any(key in self.by_id or touched[key][0].when <= newest for key in added):
            return None
        restated = () if stated_in is self._stated_in else stated_in.items() ^ self._stated_in.items()
        if not touched and not restated:
            return self

        entries = self._entries | touched
        self._link(touched.values())
        self._places |= dict.fromkeys(added, len(self.decisions))
        replaced = {entry[0].replaces for key in touched for entry in (touched[key], before.get(key)) if entry}
        affected = self._with_referrers({*touched, *(key for key, _ in restated)}) | replaced
        successors = {entries[key][0].superseded_by for key in entries.keys() & affected}
        bearing = entries.keys() & (self._with_referrers(affected) | successors)
        disputed = any(entries[key][0].disputes or self.by_id.get(key, entries[key][0]).conflicts for key in bearing)
        if bearing & self._twice or disputed:
            return None
        settled = _settle([entries[key] for key in sorted(bearing, key=self._places.__getitem__)], stated_in)
        changed = {decision.id: decision for decision in settled if decision.id in affected}
        decisions = [*self.decisions, *(changed[key] for key in added)]
        for key, decision in changed.items():
            decisions[self._places[key]] = decision
        following = copy(self)
        following.decisions, following.by_id = tuple(decisions), self.by_id | changed
        following._entries, following._stated_in = entries, stated_in
        return following

    def _link(self, entries: Iterable[Entry]) -> None:
        for decision, _ in entries:
            for key in filter(None, (decision.replaces, decision.superseded_by, decision.disputes)):
                self._referrers.setdefault(key, set()).add(decision.id)

    def _with_referrers(self, keys: set[str | None]) -> set[str | None]:
        return keys.union(*(self._referrers.get(key, ()) for key in keys))


def _settle(entries: Iterable[Entry], stated_in: StatedIn) -> list[Decision]:
    """The ledger, oldest first. An entry's `Replaces` is what supersedes, so one write is enough for both."""
    found: dict[str, Decision] = {}
    pinned = set()
    for decision, is_pinned in sorted(entries, key=lambda entry: entry[0].when):
        # Two branches may have recorded the same decision. A copy that says more than "in force" wins.
        if decision.id not in found or decision.status is not Status.IN_FORCE:
            found[decision.id] = decision
        if is_pinned:
            pinned.add(decision.id)
    withdrawn = {key for key, decision in found.items() if decision.status is Status.UNDONE}
    successors = {d.replaces: key for key, d in found.items() if d.replaces != key and key not in withdrawn}
    settled = []
    for key, decision in found.items():
        if decision.status not in (Status.UNDONE, Status.RETIRED) and key not in pinned:
            if key in successors and decision.superseded_by != successors[key]:
                decision = replace(decision, status=Status.SUPERSEDED, superseded_by=successors[key])
            elif decision.superseded_by in withdrawn:
                standing = Status.OPEN if decision.is_question else Status.IN_FORCE
                decision = replace(decision, status=standing, superseded_by=None)
        settled.append(replace(decision, whitepapers=stated_in[key]) if key in stated_in else decision)
    return _with_conflicts(settled)


def _with_conflicts(decisions: list[Decision]) -> list[Decision]:
    """A conflict lasts while both sides are in force."""
    in_force = {decision.id for decision in decisions if decision.status is Status.IN_FORCE}
    rivals: dict[str, tuple[str, ...]] = {}
    for decision in decisions:
        if decision.disputes and decision.disputes != decision.id and {decision.id, decision.disputes} <= in_force:
            for one, other in permutations((decision.id, decision.disputes)):
                rivals[one] = (*rivals.get(one, ()), other)
    return [replace(one, conflicts=rivals[one.id]) if one.id in rivals else one for one in decisions]


def _age(paper: Workpaper) -> tuple[str, list[str], str]:
    """A checkout gives all files the same minute. Among those, the date in the name tells which is newer."""
    return paper.updated[:16], _DATE.findall(paper.name), paper.updated
