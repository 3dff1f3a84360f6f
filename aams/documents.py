"""A project's documents, and the small operations that change them. Each is atomic, locked, and safe to repeat."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

from aams.pages import entries, indexes, ledger, progress, whitepaper, workpaper
from aams.pages.page import Page, PaperSection, usual
from aams.papers import corrections
from aams.papers.on_disk import Papers
from aams.records import (
    LONGEST_PASSAGE,
    Check,
    Decision,
    DocumentError,
    Draft,
    FileError,
    Item,
    PaperNote,
    Passage,
    Source,
    Status,
    Touch,
    Whitepaper,
    Workpaper,
)
from aams.text.markdown import clean, clean_line
from aams.text.names import short_id, slug
from aams.text.plain import shorten
from aams.tree import Tree

MOST_OPEN = 5
GENERAL_TOPIC = "Project decisions"  # the whitepaper for those that the model gave no topic
LONGEST_ENTRY = 2000  # characters


def _today() -> str:
    return datetime.now().astimezone().date().isoformat()


def _entry_text(text: str) -> str:
    if not (text := shorten(clean_line(text), LONGEST_ENTRY)):
        raise DocumentError("The entry is empty. Say what is to be recorded.")
    return text


class Documents:
    """`quotes` says whether a chat's own words may stand in tracked files ("tracked") or not ("local")."""

    def __init__(self, tree: Tree, quotes: Callable[[], str] = lambda: "tracked") -> None:
        self.tree, self.quotes = tree, quotes
        self._papers = Papers(tree, quotes)

    def decisions(self) -> Sequence[Decision]:
        """All decisions, oldest first, whatever their status."""
        return self._papers.now().ledger.decisions

    def decision(self, key: str) -> Decision | None:
        return self._papers.now().ledger.by_id.get(ledger.normal_id(key))

    def rivals(self) -> list[tuple[Decision, Decision, str]]:
        """The pairs in force that replace or answer the same entry, as after a merge. Each comes with that one's ID."""
        return self._papers.now().rivals

    def workpapers(self, state: str | None = None) -> list[Workpaper]:
        """Newest first."""
        now = self._papers.now()
        if state is None:
            return list(now.workpapers.values())
        among = now.workpapers.values() if state == "closed" else now.unfinished
        return [paper for paper in among if paper.state == state]

    def is_empty(self) -> bool:
        """Whether there is no workpaper, and so no decision either."""
        return not self._papers.now().workpapers

    def workpaper(self, name: str) -> Workpaper | None:
        return self._papers.now().workpapers.get(name)

    def whitepapers(self) -> list[Whitepaper]:
        return self._papers.now().whitepapers

    def problems(self) -> list[str]:
        return [*self.tree.problems, *self._papers.now().problems]

    def open_workpaper(self, title: str, topic: str, chat: str, salt: str = "", statement: str = "") -> Workpaper:
        """The chat's own unfinished workpaper if a crash left one, else a new one, whose name `salt` varies."""
        with self.tree.lock():
            now = self._papers.now()
            if own := next((paper for paper in now.unfinished if paper.chats[:1] == (chat,)), None):
                return own
            first_line = "" if self.quotes() == "local" else clean_line(title)
            title = workpaper.title_for(first_line, clean_line(topic))
            path = self.tree.workpapers / f"{self._free_name(title, topic, short_id(chat + salt))}.md"
            scope = first_line and clean(statement or first_line)
            text = workpaper.new(title, scope, chat, _today(), usual(self._papers.headings()))
            workpaper.set_branch(page := Page(text), self.tree.branch)
            self._papers.write(path, lambda before: before or page.text)
            still_open = self.workpapers("open")
            movable = [paper for paper in reversed(still_open) if paper.ours and paper.path != path]
            for paper in movable[: max(0, len(still_open) - MOST_OPEN)]:
                with suppress(FileError):  # one that can't be moved is no reason to refuse the new task
                    self._papers.move(paper, self.tree.observe, "observe")
            return self._papers.workpaper(path.stem)

    def rename(self, name: str, title: str) -> Workpaper:
        """Give one of Baton's workpapers another title, and the name that follows from it."""
        with self.tree.lock():
            paper, title = self._papers.workpaper(name), workpaper.title_for("", clean_line(title))
            if not paper.ours or slug(title) in ("", slug(paper.title)):
                return paper
            return self._papers.rename(paper, self._free_name(title, "", name.rpartition("-")[2]), title)

    def _free_name(self, title: str, topic: str, mark: str) -> str:
        """The chat's `mark` keeps two branches that start the same task on one day from making the same file."""
        base = f"{workpaper.name_for(title, topic, _today())}-{mark[:3]}"
        taken = set(map(str.lower, self._papers.now().workpapers))
        names = (base if number == 1 else f"{base}-{number}" for number in count(1))
        return next(name for name in names if name.lower() not in taken)

    def join(self, name: str, chat: str) -> None:
        self._papers.edit(name, lambda page: workpaper.add_chat(page, chat))

    def decide(self, name: str, draft: Draft) -> Decision:
        text = _entry_text(draft.text)
        quote = clean_line(draft.passage.text)
        with self.tree.lock():
            first, second = ledger.ids_for(text, draft.passage.source)
            for known in filter(None, map(self.decision, (first, second))):
                if known.id == second or known.passage.source == draft.passage.source:
                    if known.status is Status.UNDONE:
                        self._papers.set_field(known, "Status", "open" * draft.open)
                        self._carry_through([known.id])
                    return self._papers.decision(known.id)
            key = second if self.decision(first) else first
            passage = replace(draft.passage, partial=draft.passage.partial or len(quote) > LONGEST_PASSAGE)
            draft = replace(
                draft,
                why=shorten(clean_line(draft.why), LONGEST_ENTRY),
                rejected=tuple(shorten(clean_line(option), 300) for option in draft.rejected[:12]),
                passage=passage,
            )
            when = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            said, proposal = (
                words and self._papers.verbatim(shorten(words, most))
                for words, most in ((quote, LONGEST_PASSAGE), (clean_line(passage.proposal), LONGEST_ENTRY))
            )
            lines = ledger.entry_lines(
                key, self._papers.worded(text, quote), draft, said, when, proposal, self.tree.author
            )
            self._papers.edit(name, lambda page: page.add(PaperSection.DECISIONS, lines))
            self._carry_through([key])
            return self._papers.decision(key)

    def supersede(self, key: str, successor: str) -> None:
        """Put another entry in a decision's place. A decision that does so lasts if the old one did."""
        with self.tree.lock():
            old, new = self._papers.decision(key), self.decision(successor)
            if new and not new.replaces:
                self._papers.set_field(new, "Replaces", old.id)
            else:
                self._papers.set_field(old, "Status", ledger.status_line(old, f"superseded by {successor}"))
            if new and old.lasting:
                self.mark_lasting(new.id)
            self._carry_through([new.id] if new and not new.replaces else [old.id])

    def set_conflict(self, key: str, other: str) -> None:
        """The decision may replace `other`, which only a person can settle. Empty ends the conflict."""
        with self.tree.lock():
            self._papers.set_field(self._papers.decision(key), "Conflicts with", other)

    def restore(self, key: str) -> Decision:
        """Put an entry back in force, and end its conflicts. What had replaced it stays in force beside it."""
        with self.tree.lock(), self._papers.all_or_none(decision := self._papers.decision(key)):
            for other in self.decisions():
                for field, named in (("Replaces", other.replaces), ("Conflicts with", other.disputes)):
                    if named == decision.id:
                        self._papers.set_field(other, field, "")
            if decision.disputes:
                self._papers.set_field(decision, "Conflicts with", "")
            rivals = []
            for first, second, *_ in self.rivals():
                if decision in (first, second):
                    rivals.append(second.id if first == decision else first.id)
            if over := decision.superseded_by or next(reversed([*rivals, *decision.conflicts]), None):
                self._papers.set_field(decision, "Restored over", over)
            self._papers.set_field(decision, "Status", ledger.status_line(decision))
            self._carry_through([decision.id])
            return self._papers.decision(key)

    def set_checks(self, key: str, checks: Sequence[Check]) -> None:
        with self.tree.lock():
            decision = self._papers.decision(key)
            self._papers.edit(decision.workpaper, lambda page: ledger.set_checks(page, decision.id, checks))

    def set_author(self, key: str, author: str) -> None:
        with self.tree.lock():
            self._papers.set_field(self._papers.decision(key), "Author", entries.written(author))

    def mark_lasting(self, key: str) -> None:
        with self.tree.lock():
            if not (decision := self._papers.decision(key)).lasting:
                self._papers.set_field(decision, "Lasting", "[PROMOTE]")

    def mark_words(self, sources: Iterable[Source], undone: bool) -> None:
        """Mark the workpapers' quotes of these messages as taken back, or no longer."""
        wanted = set(sources)
        chats = {source.chat for source in wanted}
        for paper in self.workpapers():
            if chats.intersection(paper.chats) and (not undone or any(word.source in wanted for word in paper.words)):
                self._papers.edit(paper.name, lambda page: workpaper.mark_words(page, wanted, undone))

    def reword(self, name: str, words: Passage) -> None:
        """A message now says `words`. If the workpaper quotes it otherwise, the quote changes where it stands."""
        if any(old.source == words.source and old.text != words.text for old in self._papers.workpaper(name).words):
            self._papers.edit(name, lambda page: workpaper.reword(page, words, self._papers.verbatim))

    def withdraw(self, decisions: Iterable[Decision], undone: bool) -> list[Decision]:
        """Mark them as undone, or no longer. Returns those that changed."""
        affected = [d for d in decisions if (d.status is Status.UNDONE) != undone and d.status is not Status.RETIRED]
        for decision in affected:
            with self.tree.lock():
                self._papers.edit(decision.workpaper, partial(ledger.set_undone, decision=decision, undone=undone))
                self._carry_through([decision.id])
        return [self._papers.decision(decision.id) for decision in affected]

    def correct(self, key: str, text: str, why: str) -> Decision:
        """A person's own wording of an entry."""
        corrected = corrections.correct(self._papers, key, text, why)
        if corrected.author not in ("", self.tree.author):
            self.set_author(corrected.id, self.tree.author)
        return self._papers.decision(key)

    def retire(self, key: str) -> Decision:
        with self.tree.lock(), self._papers.all_or_none(decision := self._papers.decision(key)):
            self._papers.set_field(decision, "Status", ledger.status_line(decision, "retired"))
            self._carry_through([decision.id])
        return self._papers.decision(key)

    def mentions(self, texts: Sequence[str]) -> list[tuple[Path, int, str]]:
        """The whitepapers' lines that hold one of `texts`, other than those that state a decision."""
        return list(corrections.mentions(self._papers, texts))

    def note(self, name: str, text: str, replaces: str | None = None) -> PaperNote:
        note = entries.note_for(_entry_text(text))
        self._papers.edit(name, lambda page: entries.add_note(page, PaperSection.NOTES, note, replaces))
        return note

    def set_resume(self, name: str, text: str) -> None:
        self._papers.edit(name, lambda page: workpaper.set_resume(page, _entry_text(text)))

    def add_notes(self, name: str, text: str) -> None:
        """The model's notes for its successor. The earlier ones stay below them."""
        _entry_text(text)
        self._papers.edit(name, lambda page: workpaper.add_notes(page, text, _today()))

    def write_floor(
        self,
        name: str,
        words: Sequence[Passage],
        touches: Sequence[Touch],
        pointer: str,
        items: Sequence[Item] | None = None,
        resume: str | None = None,
    ) -> None:
        """`pointer` is the chat under which the archive has all the rest. What is None stays as it is."""

        def lay(page: Page) -> None:
            workpaper.add_chat(page, pointer)
            workpaper.set_branch(page, self.tree.branch)
            workpaper.add_words(page, words, self._papers.verbatim)
            workpaper.add_touches(page, touches)
            if items is not None:
                progress.write(page, items, self._papers.verbatim, self._papers.command)
            if resume is not None:
                workpaper.set_resume(page, resume and _entry_text(resume))

        self._papers.edit(name, lay)

    def state(self, topic: str, text: str, replaces: str | None = None) -> tuple[Whitepaper, PaperNote]:
        """Say in the topic's whitepaper what is true now."""
        note = entries.note_for(_entry_text(text))
        with self.tree.lock():
            path = self._add_to_whitepaper(
                topic, lambda page: entries.add_note(page, PaperSection.FACTS, note, replaces)
            )
            for other in self.whitepapers():
                if replaces and other.path != path and any(known.id == replaces for known in other.notes):
                    self._papers.change(other.path, lambda page: entries.strike_note(page, replaces, note.id))
            return self._papers.whitepaper(path), note

    def promote(self, key: str, topic: str = "", text: str = "") -> Whitepaper:
        """State a decision in a whitepaper, as `text` if given: the one that its mark names, else the topic's."""
        with self.tree.lock():
            decision = self._papers.decision(key)
            paper = next((paper for paper in self.whitepapers() if decision.id in paper.decisions), None)
            plain, stated = (corrections.statement(self._papers, decision, clean_line(one)) for one in ("", text))
            if paper:
                self._papers.change(paper.path, lambda page: whitepaper.restate(page, decision.id, plain, stated))
            else:
                line, topic = entries.entry_line(decision.id, stated), topic or GENERAL_TOPIC
                topic = next((known.id for known in self.whitepapers() if known.id == decision.promote_to), topic)
                paper = self._papers.whitepaper(
                    self._add_to_whitepaper(topic, lambda page: page.add(PaperSection.DECISIONS, [line]))
                )
            self._papers.set_field(decision, "Lasting", f"[PROMOTE→{paper.id}]")
            return paper

    def diary(self, name: str, text: str) -> None:
        with self.tree.lock():
            paper = self._add_to_diary(name, text)
            self.index_memory("WORKPAPER", paper.path.name, paper.title)

    def close(self, name: str, result: str) -> Workpaper:
        """Close a task in the order that AAMS gives: finish the workpaper, promote, remember, and then move it."""
        with self.tree.lock():
            note = entries.note_for(_entry_text(result))
            self._papers.edit(name, lambda page: entries.add_note(page, PaperSection.RESULTS, note, None))
            for decision in self.decisions():
                if decision.workpaper == name and decision.lasting and decision.status is Status.IN_FORCE:
                    self.promote(decision.id)
            paper = self._add_to_diary(name, result)
            self.index_memory("RESULT", self.tree.relative(self.tree.closed / paper.path.name), result)
            return paper if paper.state == "closed" else self._papers.move(paper, self.tree.closed, "closed")

    def index_memory(self, kind: str, file: str, content: str) -> None:
        indexes.list_in_memory(self.tree, kind, file, content, _today())

    def _carry_through(self, keys: list[str]) -> None:
        """Write out what follows for the entries that these replace, and for the whitepapers."""
        related = [self._papers.decision(key) for key in keys]
        related += [old for decision in related if (old := self.decision(decision.replaces or ""))]
        for old in related[len(keys) :]:
            if old.status in (Status.SUPERSEDED, Status.IN_FORCE, Status.OPEN):
                ended = f"superseded by {old.superseded_by}" if old.superseded_by else ""
                self._papers.set_field(old, "Status", ledger.status_line(old, ended))
        current = {decision.id: self._papers.decision(decision.id) for decision in related}
        stated_in = [key for decision in related for key in decision.whitepapers]
        # By its file: after a merge, two whitepapers may share a number.
        home = next((p.path.stem for p in self.whitepapers() if current.keys() & p.decisions), "") if stated_in else ""
        for paper in self.whitepapers() if stated_in or any(decision.lasting for decision in related) else ():
            if paper.id in stated_in or any(d.promote_to == paper.id for d in related if d.lasting):
                self._papers.change(paper.path, lambda page: whitepaper.bring_up_to_date(page, current))
        for decision in map(self._papers.decision, keys):
            if stated_in and decision.status is Status.IN_FORCE:
                self.promote(decision.id, home)

    def _add_to_diary(self, name: str, text: str) -> Workpaper:
        paper = self._papers.workpaper(name)
        stated = sorted({key for d in self.decisions() if d.workpaper == name for key in d.whitepapers})
        changed = [touch.path for touch in paper.files if touch.action != "read"]
        indexes.add_to_diary(self.tree, _today(), name, stated, changed, text)
        return paper

    def _add_to_whitepaper(self, topic: str, change: Callable[[Page], None]) -> Path:
        topic = whitepaper.title_for(shorten(clean_line(topic), 120))
        for paper in self.whitepapers():
            titled = paper.title.casefold() == topic.casefold() or "" != slug(topic, 200) == slug(paper.title, 200)
            if titled or topic.casefold() in (paper.id.casefold(), paper.path.stem.casefold()):
                self._papers.change(paper.path, change)
                break
        else:
            paper = self._new_whitepaper(topic, change)
        if whitepaper.NUMBER.match(paper.id):
            indexes.list_whitepaper(self.tree, paper, _today())
        return paper.path

    def _new_whitepaper(self, topic: str, change: Callable[[Page], None]) -> Whitepaper:
        taken = [*(paper.path.name for paper in self.whitepapers()), *indexes.listed_whitepapers(self.tree)]
        key, name = whitepaper.next_name(topic, taken)
        change(page := Page(whitepaper.new(key, topic, _today()), self._papers.headings))
        self._papers.write(self.tree.whitepapers / name, lambda before: before or page.text)
        return self._papers.whitepaper(self.tree.whitepapers / name)
