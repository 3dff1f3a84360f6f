"""A git clone has the documents but no archive. What they quote of a chat then stands in for it."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from aams.documents import Documents
from aams.papers.contents import changed_places
from aams.records import Decision, Passage, Source, Workpaper
from checkpoint.archive.records import Said
from checkpoint.archive.store import QUOTED, Archive
from checkpoint.search.excerpts import flat

_CHATS = 200  # the most recent; an older chat's decisions and workpaper are still found as such
_FRESH = 16  # the newest workpapers, among which a change is looked for first

_Quotes = dict[Passage, str]  # each with its time


@dataclass
class _Known:
    """What was found out about one archive, so that a brief doesn't ask again for every chat."""

    generation: int
    documents: tuple[Sequence[Decision], list[Workpaper]] | None = None
    archived: set[str] = field(default_factory=set)
    adopted: dict[str, _Quotes] = field(default_factory=dict)


_known: WeakKeyDictionary[Archive, _Known] = WeakKeyDictionary()


def adopt(archive: Archive, documents: Documents) -> None:
    """Archive the quoted words of each chat that the archive doesn't have, under the chat's name plus `QUOTED`."""
    known = _known.get(archive)
    if known is None or known.generation != archive.generation:
        known = _known[archive] = _Known(archive.generation)
    now = (documents.decisions(), documents.workpapers())
    if known.documents == now or _only_archived_chats_moved(archive, known, *now):
        known.documents = now
        return
    foreign = {}
    for chat, quotes in _by_chat(*now, skip=known.archived)[-_CHATS:]:
        if _is_archived(archive, list(quotes)):
            known.archived.add(chat)
        else:
            foreign[chat] = quotes
    with suppress(sqlite3.OperationalError):  # an archive that can't be written still has much to read
        for chat in archive.quoted_chats() - foreign.keys():
            archive.drop(chat + QUOTED)
            known.adopted.pop(chat, None)
        for chat, quotes in foreign.items():
            _store(archive, chat + QUOTED, quotes, known.adopted.get(chat))
            known.adopted[chat] = quotes
        known.documents = now


def _only_archived_chats_moved(
    archive: Archive, known: _Known, decisions: Sequence[Decision], papers: list[Workpaper]
) -> bool:
    """The usual change: decisions and the newest workpapers were written, for chats that the archive has."""
    if known.documents is None:
        return False
    decided, written = known.documents
    if (places := changed_places(decided, decisions)) is None:
        return False
    # Of an entry that was there before, only the passage matters here.
    changed = [(decided[at], decisions[at]) if at < len(decided) else (decisions[at],) for at in places]
    requoted = [one for states in changed for one in states if len({state.passage for state in states}) == len(states)]
    same = max(0, len(written) - _FRESH)
    before, after = written[: len(written) - same], papers[: len(papers) - same]
    if not 0 <= len(papers) - same <= 2 * _FRESH or papers[len(after) :] != written[len(before) :]:
        return False
    moved = [paper for paper in before + after if (paper in before) != (paper in after)]
    for chat, quotes in _by_chat(requoted, moved, skip=known.archived):
        if not _is_archived(archive, list(quotes)):
            return False
        known.archived.add(chat)
    return True


def _by_chat(decisions: Sequence[Decision], papers: list[Workpaper], skip: set[str]) -> list[tuple[str, _Quotes]]:
    """What the documents quote of each chat, the most recent chat last."""
    dated = [(paper.updated, words) for paper in reversed(papers) for words in paper.words]
    dated += [(decision.when, decision.passage) for decision in decisions]
    quotes: dict[str, _Quotes] = {}
    for when, passage in dated:
        if passage.source and passage.text and passage.source.chat not in skip:
            quotes.setdefault(passage.source.chat, {})[passage] = when
    return sorted(quotes.items(), key=lambda item: max(item[1].values()))


def _is_archived(archive: Archive, quotes: list[Passage]) -> bool:
    """By the words, since a chat that goes on in a clone keeps its ID but numbers its messages anew."""
    return any(
        flat(passage.text)[:24] in flat(said.text)
        for passage in quotes[:3]
        if passage.source
        for said in archive.read(passage.source)
    )


def _store(archive: Archive, chat: str, quotes: _Quotes, before: _Quotes | None) -> None:
    if before is not None and before.keys() <= quotes.keys():
        archive.add(_as_said(chat, {passage: when for passage, when in quotes.items() if passage not in before}))
        return
    wanted = _as_said(chat, quotes)
    stored = [(said.source, said.text) for said in archive.transcript(chat)]
    # A passage's ID tells how new it is, so a change before the end means storing them all again.
    if stored != [(said.source, said.text) for said in wanted[: len(stored)]]:
        archive.drop(chat)
        stored = []
    archive.add(wanted[len(stored) :])


def _as_said(chat: str, quotes: _Quotes) -> list[Said]:
    """In the chat's order. A decision's passage is mostly part of a message that is quoted too."""
    texts: dict[tuple[int, str], list[Said]] = {}
    for passage, when in quotes.items():
        assert passage.source
        parts = texts.setdefault((passage.source.number, passage.voice), [])
        if not any(flat(passage.text) in flat(other.text) for other in parts[:8]):
            parts.append(Said(Source(chat, passage.source.number), 0, passage.voice, passage.text, when))
    return [said for _, parts in sorted(texts.items()) for said in parts]
