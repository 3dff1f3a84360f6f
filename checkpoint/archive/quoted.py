"""A git clone has the documents but no archive. What they quote of a chat then stands in for it."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from aams.documents import Documents
from aams.records import Decision, Passage, Source, Workpaper
from checkpoint.archive.excerpts import flat
from checkpoint.archive.records import Said
from checkpoint.archive.store import QUOTED, Archive

_seen: WeakKeyDictionary[Archive, tuple[list[Workpaper], Sequence[Decision], set[str]]] = WeakKeyDictionary()
_adopted: WeakKeyDictionary[Archive, dict[str, list[tuple[str, Passage]]]] = WeakKeyDictionary()


def adopt(archive: Archive, documents: Documents) -> None:
    """Archive the quoted words of each chat that the archive doesn't have, under the chat's name plus `QUOTED`."""
    papers, decisions, standing_in = documents.workpapers(), documents.decisions(), archive.quoted_chats()
    if _seen.get(archive) == (papers, decisions, standing_in):
        return
    dated = [(paper.updated, words) for paper in reversed(papers) for words in paper.words]
    dated += [(decision.when, decision.passage) for decision in decisions]
    quotes: dict[str, list[tuple[str, Passage]]] = {}
    for when, passage in dated:
        if passage.source and passage.text:
            quotes.setdefault(passage.source.chat, []).append((when, passage))
    foreign = {chat: found for chat, found in quotes.items() if not _is_archived(archive, found)}
    adopted = _adopted.setdefault(archive, {})
    with suppress(sqlite3.OperationalError):  # an archive that can't be written still has much to read
        for chat in standing_in - foreign.keys():
            archive.drop(chat + QUOTED)
        for chat, found in sorted(foreign.items(), key=lambda item: max(when for when, _ in item[1])):
            if chat not in standing_in or adopted.get(chat) != found:
                _store(archive, chat + QUOTED, found)
                adopted[chat] = found
        _seen[archive] = (papers, decisions, set(foreign))


def _is_archived(archive: Archive, quotes: list[tuple[str, Passage]]) -> bool:
    """By the words, since a chat that goes on in a clone keeps its ID but numbers its messages anew."""
    return any(
        flat(passage.text)[:24] in flat(said.text)
        for _, passage in (*quotes[:3], *quotes[-3:])
        if passage.source
        for said in archive.read(passage.source)
    )


def _store(archive: Archive, chat: str, quotes: list[tuple[str, Passage]]) -> None:
    texts: dict[tuple[int, str], list[Said]] = {}
    for when, passage in quotes:
        assert passage.source
        parts = texts.setdefault((passage.source.number, passage.voice), [])
        if not any(flat(passage.text) in flat(other.text) for other in parts[:8]):
            parts.append(Said(Source(chat, passage.source.number), 0, passage.voice, passage.text, when))
    wanted = [said for _, parts in sorted(texts.items()) for said in parts]
    stored = [(said.source, said.text) for said in archive.transcript(chat)]
    # A passage's ID tells how new it is, so a change before the end means storing them all again.
    if stored != [(said.source, said.text) for said in wanted[: len(stored)]]:
        archive.drop(chat)
        stored = []
    archive.add(wanted[len(stored) :])
