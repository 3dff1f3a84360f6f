"""What a new entry does to those on record: it repeats, replaces, disputes or answers them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from aams.records import Decision, Draft, Passage, Source, Status, Voice
from aams.text.plain import shorten
from checkpoint.chat.chat import Chat
from checkpoint.project import Project
from checkpoint.search import replies
from checkpoint.search.alignment import share
from checkpoint.search.bearing import exchange, is_about, is_same
from checkpoint.search.ledger import ledger_of

_CITED = 240  # characters of a decision in a notice
_REPEATED = 0.8  # the share of a question that an answer holds, if it comes through a client's question tool


class Succession:
    def __init__(self, project: Project, chat: Chat) -> None:
        self._project, self._chat = project, chat
        self._documents, self._archive = project.documents, project.archive

    def twin(self, draft: Draft, fresh: Collection[str]) -> Decision | None:
        """The entry that `draft` repeats in other words. The `fresh` ones were written in the same breath."""
        for old in self._documents.resting_on(draft.passage.source) if draft.passage.source else ():
            is_alike = old.is_question == draft.open and old.status is not Status.UNDONE
            if is_alike and is_same(old.passage, old.text, draft.passage, draft.text, at_once=old.id in fresh):
                return old
        return None

    def weigh(self, draft: Draft, old: Decision, is_inferred: bool) -> tuple[Draft, str]:
        """The model says that `draft` overturns `old`. Returns what may be recorded, and what the model is told."""
        new = draft.passage
        if old.status is Status.OPEN:
            return replace(draft, replaces=old.id), ""
        while (successor := self._documents.decision(old.superseded_by or "")) and successor.when > old.when:
            if successor.passage == new or _is_before(new.source, successor.passage.source):
                return draft, f" {old.id} has been replaced already."
            old = successor
        if _is_before(new.source, old.passage.source):
            return draft, f" {old.id} stays in force: it was not said before this one."
        if not old.is_users:
            return replace(draft, replaces=old.id), ""
        if new.voice is not Voice.USER:
            return draft, f" {old.id} stays in force: only the user's words can overturn the user's decision."
        over = self._documents.decision(old.restored_over or "")
        if over and (over.passage.source == new.source or _is_before(new.source, over.passage.source)):
            return draft, f" {old.id} stays in force: the user has restored it."
        subject = old.text if old.edited else f"{old.text}\n{exchange(old.passage)}"
        # A model that quotes a proposal hasn't shown that it read the reply, which may be a no.
        if not is_inferred and is_about(self._archive, new, draft.text, subject):
            return replace(draft, replaces=old.id), ""
        remark = f" {old.id} stays in force too, marked as a conflict: the user's words don't plainly overturn it."
        return replace(draft, disputes=old.id), remark

    def adopting(self, draft: Draft) -> Draft:
        """A proposal may be on record as the assistant's. The user's reply to it takes that entry's place."""
        source = draft.passage.source
        if draft.replaces or not (draft.passage.proposal and source):
            return draft
        before = replies.answered(self._archive, source)
        for old in self._documents.resting_on(before.source) if before and before.source else ():
            if old.status is Status.IN_FORCE and not old.is_users:
                proposed = replace(old.passage, text=draft.passage.proposal)
                if is_same(old.passage, old.text, proposed, draft.text):
                    return replace(draft, replaces=old.id)
        return draft

    @contextmanager
    def told(self, draft: Draft) -> Iterator[None]:
        """Around the writing of `draft`: the user hears of what it did to a decision of theirs, and how to undo it."""
        before = self._documents.decision(draft.replaces or draft.disputes or "")
        yield
        if not (before and before.is_users and before.status is Status.IN_FORCE):
            return
        old = self._documents.decision(before.id) or before
        if new := self._documents.decision(old.superseded_by or ""):
            notice = f"Your decision {_cited(old)} was replaced by {_cited(new)}. To undo: `baton: restore {old.id}`"
            self._project.notify(self._chat, notice)
        for new in filter(None, map(self._documents.decision, set(old.conflicts) - set(before.conflicts))):
            self._project.notify(
                self._chat,
                f"The model thinks that {_cited(new)} overturns your decision {_cited(old)}. Both stay, marked as a "
                f"conflict. `baton: retire {old.id}` drops yours, and `baton: restore {old.id}` confirms it.",
            )

    def close_questions(self, entry: Decision) -> None:
        """A question is closed by a decision that rests on the reply to it, whichever of the two is recorded first."""
        if entry.status not in (Status.OPEN, Status.IN_FORCE) or not (source := entry.passage.source):
            return
        ledger = ledger_of(self._documents)
        if entry.status is Status.IN_FORCE:
            pairs = [(question, entry) for question in ledger.newest(Status.OPEN)]
        else:
            pairs = [(entry, answer) for answer in ledger.standing_in(None, [source.chat])]
        for question, answer in pairs:
            if self._answers(answer, question):
                self._documents.close_question(question.id, answer.id)
                if question is entry:
                    return

    def addresses(self, passage: Passage, wording: str, question: Decision) -> bool:
        return is_about(self._archive, passage, wording, f"{question.text}\n{question.passage.text}")

    def _answers(self, answer: Decision, question: Decision) -> bool:
        asked, said = question.passage.source, answer.passage.source
        if not (asked and said and answer.status is Status.IN_FORCE and answer.is_users and _is_before(asked, said)):
            return False
        if not self._is_next_word(asked, said):
            return False
        if share(question.passage.text, answer.passage.text) >= _REPEATED:
            return True
        if self.addresses(answer.passage, answer.text, question):
            return True
        # Where the assistant asked nothing else, a short reply needs no word of the question.
        before, proposal = replies.answered(self._archive, said), answer.passage.proposal
        is_short = bool(proposal) or (replies.is_terse(answer.passage.text) and not answer.passage.partial)
        return bool(is_short and before and before.source == asked and before.text.count("?") <= 1)

    def _is_next_word(self, asked: Source, said: Source) -> bool:
        following = self._archive.openings(asked.chat, Voice.USER, 1, after=asked.number)
        return any(hit.source == said for hit in following)


def _is_before(one: Source | None, other: Source | None) -> bool:
    return bool(one and other and one.chat == other.chat and one.number < other.number)


def _cited(decision: Decision) -> str:
    return f"{decision.id} ({shorten(decision.cited, _CITED)})"
