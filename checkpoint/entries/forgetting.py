"""Really removing something: from the store and its history, the runs, the indexes, the archive and the logs."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sqlmodel import col, delete, select

from aams.documents import Documents
from aams.memory.entry import Change, Kind, MemoryRecord
from aams.memory.listing import update_listing
from aams.memory.store import Store
from aams.records import DocumentError
from aams.text.markdown import cell, escape
from aams.text.plain import with_strings
from aams.tree import Tree
from checkpoint.archive import Archive, Category
from checkpoint.archive.store import FORGOTTEN
from checkpoint.entries.runs import Runs
from checkpoint.storage.database import Database
from checkpoint.storage.parts import Parts
from checkpoint.storage.tables import ChatState, LastRead, SessionRow, SlotRow

_ID = re.compile(r"[MSRC]-[0-9a-f]{10}", re.IGNORECASE)
_SHORTEST = 4  # characters of what is asked for
_SHORTEST_TEXT = 12  # of an entry's own words: "yes, always" is in many places that have nothing to do with it
_STRUCTURE = {"event", "chat", "ts", "ritual", "level", "role", "type", "name", "id", "tool_call_id"}  # JSON keys
# Where a chat's text is kept outside the archive, so that the view can be sent again as it was. True: in JSON.


@dataclass
class Forgotten:
    entries: list[MemoryRecord]
    phrases: list[str]  # the words that were looked for
    messages: int = 0
    files: list[str] = field(default_factory=list)  # the logs and documents that held the words
    left: list[str] = field(default_factory=list)  # each place that still holds them, and why


def forget(
    what: str, store: Store, personal: Store | None, journal: Runs, db: Database, documents: Documents, archive: Archive
) -> Forgotten:
    """The store comes last, so that the same command can finish what a crash interrupted."""
    what = what.strip()
    stores = [store, *filter(None, [personal])]
    with store.tree.lock():
        journal.recover()
        contents = [one.load() for one in stores]
        if broken := [problem for one in contents for problem in one.broken.values()]:
            raise DocumentError(f"Nothing was forgotten, as it may be in a file that can't be read: {broken[0]}")
        known = {entry.id: entry for entry in journal.entries()}
        for loaded in contents:
            known |= loaded.entries
        doomed = _doomed(what, known)
        phrases = {
            text for entry in doomed.values() for text in (entry.text, entry.quote) if len(text) >= _SHORTEST_TEXT
        }
        phrases |= set() if what.casefold() in map(str.casefold, doomed) else {what}
        phrases = {*phrases, *(line for text in phrases for line in text.split("\n") if len(line) >= _SHORTEST_TEXT)}
        wanted = sorted(phrases, key=len, reverse=True)

        result = Forgotten(list(doomed.values()), wanted)
        if wanted:
            pattern = _pattern(wanted)
            _blot_files(store, pattern, result)
            _blot_chats(db, pattern)
            result.left += _named_after(store.tree, wanted)
            result.messages = sum(map(archive.forget, wanted))
        for one, loaded in zip(stores, contents, strict=True):
            changes = list(_removals(loaded.entries, doomed))
            if one is store:
                update_listing(store, documents, changes)
            if changes:
                one.apply(changes)
        journal.erase(set(doomed), wanted)
        with db.write() as connection:
            connection.exec(delete(LastRead))
        archive.copies.drop(Category.ENTRIES, doomed)
        archive.copies.follow_documents()
        archive.forget(what)  # this also clears the database's free pages of the rows above
    return result


def _doomed(what: str, entries: Mapping[str, MemoryRecord]) -> dict[str, MemoryRecord]:
    """The entries meant, with their earlier wordings and what they stand for."""
    found = [entry for key, entry in entries.items() if key.casefold() == what.casefold()]
    if not found:
        if _ID.fullmatch(what):
            raise DocumentError(f"No entry has the ID {what}. `baton memory list --all` shows them.")
        if len(what) < _SHORTEST:
            raise DocumentError(f"Give an entry's ID, or at least {_SHORTEST} characters of what is to be forgotten.")
        pattern = _pattern([what])
        found = [entry for entry in entries.values() if pattern.search(f"{entry.text}\n{entry.quote}\n{entry.topic}")]
    doomed = {entry.id: entry for entry in found}
    for entry in found:
        below = () if entry.kind is Kind.CODE else entry.covers
        more = [e for e in entries.values() if (e.successor == entry.id or e.id in below) and e.id not in doomed]
        doomed |= {one.id: one for one in more}
        found += more
    return doomed


def _removals(entries: Mapping[str, MemoryRecord], doomed: Mapping[str, MemoryRecord]) -> Iterator[Change]:
    for entry in entries.values():
        if entry.id in doomed:
            yield Change(entry, None)
        elif doomed.keys() & entry.covers:
            yield Change(entry, replace(entry, covers=tuple(key for key in entry.covers if key not in doomed)))


def _pattern(phrases: list[str]) -> re.Pattern[str]:
    """The phrases in any case, on one line or several, as they stand in text, Markdown and a call's arguments."""
    spellings: tuple[Callable[[str], str], ...] = (
        str,
        escape,
        cell,
        lambda t: json.dumps(t)[1:-1],
        lambda t: json.dumps(t, ensure_ascii=False)[1:-1],
    )
    forms = dict.fromkeys(spell(phrase) for phrase in phrases for spell in spellings)
    return re.compile("|".join(r"\s[\s>]*".join(map(re.escape, form.split())) for form in forms), re.IGNORECASE)


def _blot_json(text: str, pattern: re.Pattern[str]) -> str:
    try:
        value = json.loads(text)
    except ValueError:
        return pattern.sub(FORGOTTEN, text)
    blotted = with_strings(value, partial(pattern.sub, FORGOTTEN), lambda key, _: key in _STRUCTURE)
    return text if blotted == value else json.dumps(blotted, ensure_ascii=False)


def _blot_files(store: Store, pattern: re.Pattern[str], result: Forgotten) -> None:
    tree = store.tree
    logs = [path for path in sorted(tree.logs.rglob("*")) if path.suffix in (".md", ".jsonl")]

    def blot(path: Path, text: str) -> str:
        if path.suffix == ".jsonl":
            return "\n".join(_blot_json(line, pattern) for line in text.split("\n"))
        return pattern.sub(FORGOTTEN, text)

    index = [tree.workpaper_index] * tree.exists(tree.workpaper_index)
    for path in (path for path in (*tree.documents(), *index, *logs) if path not in store.files):
        try:
            if blot(path, text := tree.read(path)) == text:
                continue
            if _is_ours(tree, path):
                tree.edit(path, partial(blot, path))
                result.files.append(tree.relative(path))
            else:
                result.left.append(f"{tree.relative(path)} is your own file, which Baton doesn't change")
        except (OSError, DocumentError) as error:
            result.left.append(f"{tree.relative(path)} couldn't be cleared: {error}")
    result.left += [
        f"{tree.relative(path)} is a damaged database that may hold them; delete it"
        for path in tree.logs.glob("*.damaged-*")
    ]


def _named_after(tree: Tree, phrases: list[str]) -> list[str]:
    """A workpaper is named after the first words of its task. Other files refer to that name, so it has to stay."""
    starts = ["-".join(re.findall(r"[^\W_]+", phrase.casefold())[:4]) for phrase in phrases]
    named = []
    for path in tree.documents():
        if any(start and start in path.stem.casefold() for start in starts):
            named.append(path)
    return [f"the name of {tree.relative(path)}, also where logs and documents cite it" for path in named]


def _is_ours(tree: Tree, path: Path) -> bool:
    """Whether Baton writes a chat's words into this folder."""
    folders = (tree.logs, tree.workpapers, tree.observe, tree.closed, tree.whitepapers, tree.diary, tree.memory)
    return any(path.is_relative_to(folder) for folder in folders)


def _blot_chats(db: Database, pattern: re.Pattern[str]) -> None:
    with db.write() as connection:
        for chat in connection.exec(select(ChatState)).all():
            chat.title = pattern.sub(FORGOTTEN, chat.title)
            chat.details = Parts(_blot_json(chat.details.dumps(), pattern))
        for session in connection.exec(select(SessionRow)).all():
            session.brief = pattern.sub(FORGOTTEN, session.brief)
        for slot in connection.exec(select(SlotRow).where(col(SlotRow.adjustments).is_not(None))).all():
            slot.adjustments = _blot_json(slot.adjustments or "", pattern)
