"""What the papers add up to: the ledger, and the workpapers and whitepapers in order."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from aams import ledger
from aams.headings import Part
from aams.records import Decision, Source, Whitepaper, Workpaper

Stamp = tuple[int, int, int, int]
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass
class Paper:
    stamp: Stamp
    work: Workpaper | None = None
    white: Whitepaper | None = None
    entries: list[tuple[Decision, bool]] = field(default_factory=list)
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
    def decisions(self) -> tuple[Decision, ...]:
        stated_in: dict[str, tuple[str, ...]] = {}
        for paper in self.whitepapers:
            for key in paper.decisions:
                stated_in[key] = (*stated_in.get(key, ()), paper.id)
        return tuple(ledger.settle((entry for paper in self.papers for entry in paper.entries), stated_in))

    @cached_property
    def by_id(self) -> dict[str, Decision]:
        return {decision.id: decision for decision in self.decisions}

    @cached_property
    def by_source(self) -> dict[Source | None, list[Decision]]:
        found: dict[Source | None, list[Decision]] = {}
        for decision in self.decisions:
            found.setdefault(decision.passage.source, []).append(decision)
        return found

    @cached_property
    def problems(self) -> list[str]:
        return [paper.problem for paper in self.papers if paper.problem]

    @cached_property
    def _mentioned(self) -> set[str | None]:
        """The IDs that an entry or a whitepaper refers to."""
        links = {key for paper in self.papers for one, _ in paper.entries for key in (one.replaces, one.superseded_by)}
        return links.union(*(paper.decisions for paper in self.whitepapers))

    def after(self, papers: list[Paper], old: list[Paper], new: list[Paper]) -> "Contents":
        """The contents of `papers`, in which `new` took the place of `old`. The usual changes cost no recount."""
        following = Contents(papers)
        if len(old) > 1 or len(new) != 1 or not (work := new[0].work) or any(paper.problem for paper in old + new):
            return following
        following.problems, following.whitepapers = self.problems, self.whitepapers
        was = old[0].entries if old else []
        added = [decision for decision, _ in new[0].entries[len(was) :]]
        if new[0].entries[: len(was)] == was and len(added) <= 1 and all(map(self._stands_alone, added)):
            following.decisions = (*self.decisions, *added) if added else self.decisions
            following.by_id = self.by_id | {decision.id: decision for decision in added} if added else self.by_id
            following._mentioned = self._mentioned
        newest = next(iter(self.workpapers.values()), work)
        distinct = len(self.workpapers) + len(self.whitepapers) == len(self.papers)  # no name is in two folders
        if distinct and _age(work) >= _age(newest) and (old or work.name not in self.workpapers):
            following.workpapers = {work.name: work} | self.workpapers | {work.name: work}
            others = [paper for paper in self.unfinished if paper.name != work.name]
            following.unfinished = [work] * (work.state != "closed") + others
        return following

    def _stands_alone(self, decision: Decision) -> bool:
        """It is the newest, and neither changes another entry nor is changed by one."""
        linked = decision.replaces or decision.superseded_by or decision.id in self._mentioned
        newest = not self.decisions or decision.when > self.decisions[-1].when
        return newest and not linked and decision.id not in self.by_id


def _age(paper: Workpaper) -> tuple[str, list[str], str]:
    """A checkout gives all files the same minute. Among those, the date in the name tells which is newer."""
    return paper.updated[:16], _DATE.findall(paper.name), paper.updated
