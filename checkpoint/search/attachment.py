"""What is put beside a message unasked, because small models don't think of searching."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from aams.documents import Documents
from aams.records import Voice
from checkpoint.archive import Archive, Hit, Shelf
from checkpoint.archive.passages import POINTED, is_question
from checkpoint.archive.records import CHATS
from checkpoint.archive.rules import RULE
from checkpoint.prompts import render
from checkpoint.search.decisions import follow_decisions
from checkpoint.search.excerpts import Excerpt, analysed, excerpts, flat
from checkpoint.search.find import TALK, Bar, Match, Query
from checkpoint.search.ledger import ledger_of
from checkpoint.search.selection import Selection
from checkpoint.search.sequels import TERSE
from checkpoint.search.showing import entries_of, is_talk, with_neighbours
from checkpoint.search.wording import Entry, Wording
from checkpoint.window import tokens

_HITS = 24
_SURE = 3  # matches for a message about the work at hand
_NEAR = 5  # messages back, within which an answer is not repeated beside its question
_MISSES = 3  # matches that didn't fit, after which the rest is given up
_SHORTEST = 20  # tokens of a line
_TAIL = 0.05  # of the best score, below which a match isn't worth its tokens
_CLOSE = 0.4  # the same for code and output, and for a message that asks no question
_AT_HAND = 0.12  # of the best score, from which code or output in view shows what the message is about
_BEYOND = 1.5  # times the score of the best code or output in view, which a match has to reach
_BEARS = Bar(evidence=0.6, coverage=0.12, likeness=0.35)  # on a request, which is enough for a rule
_CONCERNS = Bar(evidence=0.6, coverage=0.5, likeness=0.5)  # a path
_ANSWERS = Bar(evidence=1.1, coverage=0.25, likeness=0.38)  # a question, perhaps
_FITS = Bar(evidence=1.1, coverage=0.4, likeness=0.45)  # a short request
_NAMES = Bar(evidence=2.0, coverage=0.5, likeness=0.62)  # the very subject


class Attachment:
    """`in_view` are the chat's messages that the prompt holds, and `shown` is what Baton has put into it."""

    def __init__(self, archive: Archive, documents: Documents, chat: str, in_view: Collection[int], shown: str) -> None:
        self._archive, self._chat, self._in_view, self._shown = archive, chat, in_view, flat(shown)
        follow_decisions(archive, documents)
        self._ledger = ledger_of(documents)

    def to_message(self, words: str, budget: int) -> str:
        """What answers the person's `words` or bears on them, within `budget` tokens. Often there is nothing."""
        query, beside = Query(self._archive, words), flat(words[-2000:])
        matches = query.matches(
            (*(CHATS if len(words) <= POINTED else (Shelf.WORDS, Shelf.PASTES)), Shelf.DECISIONS),
            _HITS,
            self._chat,
            lambda hit: not (self._is_in_view(hit) and flat(hit.text) in beside),
        )
        bearing = self._rules([match.hit for match in matches if match.reaches(_BEARS)], query)
        asks = len(words) <= POINTED and ("?" in words or "？" in words)
        # A message that matches the code or output in view is about the work at hand. Only a sure match is added.
        at_hand = max((one.score for one in matches if self._is_in_view(one.hit) and not is_talk(one.hit)), default=0)
        if len(words) > POINTED or not any(match.reaches(_ANSWERS if asks else _FITS) for match in matches):
            matches = [match for match in matches if match.reaches(_NAMES) and match.hit.voice is Voice.USER]
        elif at_hand > _AT_HAND * matches[0].score:
            asks, matches = False, [match for match in matches if match.reaches(_NAMES)][:_SURE]
        hits = self._worth_showing(query, matches, at_hand, asks)
        # A small model overlooks a line far back in its window that it reads well right beside the question.
        again = asks and bool(hits) and matches[0].reaches(_NAMES) and not self._is_in_view(hits[0], _NEAR)
        offers = [entries_of(hit, query, self._ledger, TALK if asks else TERSE) for hit in hits]
        return self._text(query, beside, [*offers, *bearing], budget, again, sparing=not asks)

    def to_files(self, paths: Collection[str], budget: int) -> str:
        """What the person said or decided about these files, or about the folders that they lie in."""
        names = [PurePosixPath(path.replace("\\", "/")) for path in paths]
        parts = ([part for part in (*name.parent.parts[-3:], name.stem) if len(part) > 2] for name in names)
        query = Query(self._archive, "\n".join(map(" ".join, parts)))
        hits = [
            match.hit
            for match in query.matches((Shelf.WORDS, Shelf.DECISIONS), _HITS, self._chat)
            if match.reaches(_CONCERNS) or any(name.name in match.hit.text for name in names)
        ]
        told = [entries_of(hit, query, self._ledger, TERSE) for hit in hits if not is_question(hit.text)]
        return self._text(query, " ".join(paths), [*self._rules(hits, query), *told[: _HITS // 6]], budget)

    def _worth_showing(self, query: Query, matches: list[Match], at_hand: float, asks: bool) -> list[Hit]:
        """Those near the best that say more than the message. For a question, talk reaches further."""
        best = matches[0].score if matches else 0

        def least(hit: Hit) -> float:
            if is_talk(hit) and (asks or hit.voice is Voice.USER):
                return best * (_TAIL if asks else _CLOSE)
            return max(best * _CLOSE, at_hand * _BEYOND)

        return [
            match.hit
            for match in (with_neighbours(self._archive, matches) if asks else matches[: _HITS // 2])
            if match.score >= least(match.hit) and not query.weights.keys() >= analysed(match.hit.text)[1]
        ]

    def _rules(self, hits: list[Hit], query: Query) -> list[list[Entry]]:
        """The decisions and standing instructions among the hits."""
        worth = self._archive.worth([hit.id for hit in hits if hit.voice is Voice.USER]) if hits else {}
        return [
            [part for part in excerpts(hit) if worth.get((hit.id, part.start), 0) >= RULE]
            if hit.source
            else entries_of(hit, query, self._ledger)
            for hit in hits
        ]

    def _text(
        self,
        query: Query,
        beside: str,
        offers: Iterable[list[Entry]],
        budget: int,
        again: bool = False,
        sparing: bool = False,
    ) -> str:
        """The first offer stands last, next to the message. With `again`, it does so even if the prompt has it.

        With `sparing`, the others get half of the budget.
        """
        offers = [one for rank, one in enumerate(offers) if (again and not rank) or not all(map(self._is_there, one))]
        if not offers:
            return ""
        wording = Wording(self._ledger, self._chat, beside=beside, asked=query.telling)
        room = budget - tokens.count(render("recall_attachment", lines=[], related=[""] * (budget > 150)))
        with self._archive.snapshot():
            selection = Selection(self._archive, wording, at_hand=self._in_view)
            closest: list[Entry] = []
            misses = 0
            for entries in offers:
                misses += not selection.add(entries, room // 2 if sparing and closest else room, insist=not closest)
                closest = closest or _on_one_subject(selection.entries, query)
                if misses == _MISSES or room - selection.used < _SHORTEST:
                    break
        while chosen := selection.entries:
            lines, related = wording.lines(closest), wording.lines([one for one in chosen if one not in closest])
            if tokens.count(text := render("recall_attachment", lines=lines, related=related)) <= budget:
                self._shown += flat(text)
                return text
            selection.take_back()
        return ""

    def _is_there(self, entry: Entry) -> bool:
        if isinstance(entry, Excerpt):
            return self._is_in_view(entry.hit) or flat(entry.text) in self._shown
        return entry.id in self._shown

    def _is_in_view(self, hit: Hit, last: int = 0) -> bool:
        """With `last`, whether it is among that many newest messages."""
        among = sorted(self._in_view)[-last:] if last else self._in_view
        return hit.source is not None and hit.source.chat == self._chat and hit.source.number in among


def _on_one_subject(entries: list[Entry], query: Query) -> list[Entry]:
    """A match and its sequels, less each that holds a part of the query but less of it than another."""
    held = {entry: query.held_by(entry.hit.text) for entry in entries if isinstance(entry, Excerpt)}
    found_by = query.telling.intersection(*list(held.values())[:1])
    weights = {entry: query.weight(found_by & held[entry]) for entry in list(held)[1:]}
    best = max(weights.values(), default=0)
    partly = [entry for entry, weight in weights.items() if 0.3 * best < weight < 0.9 * best]
    return [entry for entry in entries if entry not in partly]
