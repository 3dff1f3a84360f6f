"""What the papers add up to: the ledger, and the workpapers and whitepapers in order."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from aams.headings import Part
from aams.records import Decision, Source, Whitepaper, Workpaper
from aams.settling import Entry, Settled, StatedIn

Stamp = tuple[int, int, int, int]
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass
class Paper:
    stamp: Stamp
    work: Workpaper | None = None
    white: Whitepaper | None = None
    entries: list[Entry] = field(default_factory=list)
    headings: dict[Part, str] = field(default_factory=dict)
    problem: str | None = None


class Contents:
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
    def ledger(self) -> Settled:
        return Settled([entry for paper in self.papers for entry in paper.entries], self._stated_in)

    @cached_property
    def by_source(self) -> dict[Source | None, list[Decision]]:
        found: dict[Source | None, list[Decision]] = {}
        for decision in self.ledger.decisions:
            found.setdefault(decision.passage.source, []).append(decision)
        return found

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

    def after(self, papers: list[Paper], old: list[Paper], new: list[Paper]) -> "Contents":
        """The contents of `papers`, in which `new` took the place of `old`. The usual changes cost no recount."""
        following = Contents(papers)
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


def _age(paper: Workpaper) -> tuple[str, list[str], str]:
    """A checkout gives all files the same minute. Among those, the date in the name tells which is newer."""
    return paper.updated[:16], _DATE.findall(paper.name), paper.updated
