"""What was said, as lines for a model: the answer to `baton_recall` and `baton recall`, and an attachment's body."""

import re
from collections.abc import Callable, Iterable

from aams.records import Source, Voice
from aams.secrets.redaction import has_marker
from aams.text.plain import one_line
from checkpoint.archive import Category, Hit
from checkpoint.archive.records import CHATS
from checkpoint.archive.texts import storable
from checkpoint.entries.book import Entries
from checkpoint.entries.record import ID, Entry
from checkpoint.entries.wording import VOICES, indented, labelled, line, remarked
from checkpoint.prompts import render
from checkpoint.search.find import look_up, with_neighbours
from checkpoint.search.statements import GAP
from checkpoint.window import tokens

_MESSAGE = re.compile(r"(\S*)#(\d{1,15})(?::(\d{1,6}))?")
_DECISIONS = re.compile(r"decisions(?::(\d{1,6}))?", re.IGNORECASE)
_HITS = 40
_PAGE_FRAME = 60  # tokens for a page's heading and its pointer to the next
_MISSES = 8  # hits that didn't fit, after which the rest is given up


def recall(entries: Entries, chat: str | None, query: str, budget: int, asked: Source | None = None) -> str:
    """The answer to a search within `budget` tokens. `#12`, `chat#12:2` and `decisions:2` ask for a page instead."""
    query, archive = storable(query).strip(), entries.archive
    if (message := _MESSAGE.fullmatch(query)) and (page := _message_page(entries, chat, message, budget)):
        return tokens.head(page, budget)
    if listing := _DECISIONS.fullmatch(query):
        return tokens.head(_entries_page(entries, int(listing[1] or 1), budget), budget)
    entries.index()
    named = [Hit(0, "", 0, 0, path=key) for key in ID.findall(query) if entries.get(key)]
    hits = with_neighbours(
        archive, look_up(archive, query, (*CHATS, Category.ENTRIES, Category.DOCUMENTS), _HITS, asked=asked)
    )
    room = budget - tokens.count(render("recall_answer", lines=[marker_in(hits)]))
    return tokens.head(render("recall_answer", lines=as_lines(entries, [*named, *hits], chat, room, labelled)), budget)


def marker_in(hits: Iterable[Hit]) -> str:
    """A marker if any has one, since the word about markers needs room too."""
    return "[redacted " if any(has_marker(hit.text) for hit in hits) else ""


def as_lines(
    entries: Entries, hits: Iterable[Hit], chat: str | None, budget: int, worded: Callable[[Entries, Entry], str]
) -> list[str]:
    """The first `hits` that fit into `budget` tokens: a line for each message, entry or document, oldest first."""
    groups: dict[object, list[Hit]] = {}
    lines: dict[object, tuple[tuple[str, int], str]] = {}
    seen: set[str] = set()
    misses = 0
    for hit in hits:
        if misses == _MISSES:
            break
        if hit.text.strip() in seen:
            continue
        key = hit.path or hit.order
        group = [*groups.get(key, []), hit]
        if entry := entries.get(hit.path or ""):
            place, text = (entry.when or "Z", 0), worded(entries, entry)
        elif hit.path:
            place, text = ("Z", 1), _document_line(entries, group)
        else:
            place, text = (hit.when, hit.order), _message_line(entries, group, chat)
        cost = tokens.count(text) + 1 - (tokens.count(lines[key][1]) + 1 if key in lines else 0)
        if cost > budget:
            misses += 1
        elif text:
            groups[key], lines[key], budget = group, (place, text), budget - cost
            seen.update(filter(None, (hit.text.strip(), entry.passage.text if entry else "")))
    return [text for _, text in sorted(lines.values())]


def _message_line(entries: Entries, hits: list[Hit], chat: str | None) -> str:
    source, voice = hits[0].source, hits[0].voice
    assert source and voice
    where = f"#{source.number}" if source.chat == chat else one_line(str(source))
    text = remarked(entries, _stitched(hits), voice, source)
    return indented(f"- {VOICES[voice]} {where}: {text if voice is Voice.USER else one_line(text)}")


def _stitched(hits: list[Hit]) -> str:
    """Passages of one text, with a mark wherever something is left out."""
    text, reached = "", 0
    for hit in sorted(hits, key=lambda hit: hit.start):
        text += GAP if hit.start > reached else ""
        text += hit.text[max(0, reached - hit.start) :]
        reached = max(reached, hit.start + len(hit.text))
    return (text + (GAP if reached < hits[0].length else "")).strip()


def _document_line(entries: Entries, hits: list[Hit]) -> str:
    """Without what the document repeats of entries: those come with their status."""
    path, text = hits[0].path or "", _stitched(hits)
    name = path.rpartition("/")[2].removesuffix(".md")
    repeated = [entry for entry in entries.all() if entry.task == name or entry.id in text]
    said = {words for entry in repeated for words in (entry.id, entry.text, entry.passage.text) if words}
    kept = []
    for row in text.split("\n"):
        bare = row.strip('->*"… ')
        if bare and not any(words in row or bare in words for words in said) and not (said and row.startswith("- **")):
            kept.append(row)
    return f"- document {one_line(path)}: {one_line(' '.join(kept))}" if kept else ""


def _message_page(entries: Entries, chat: str | None, query: re.Match[str], budget: int) -> str:
    source, page = Source(query[1] or chat or "", int(query[2])), max(1, int(query[3] or 1))
    if not (said := entries.archive.read(source)):
        return ""
    parts = [(one.voice, remarked(entries, one.text, one.voice, source)) for one in said]
    text = "\n".join(text if len(said) == 1 else f"[{VOICES[voice]}] {text}" for voice, text in parts)
    pointer = f"{query[1]}#{source.number}"
    size = max(20, budget - (1 + has_marker(text)) * _PAGE_FRAME - 2 * tokens.count(pointer))
    pieces = tokens.encoding().encode_ordinary(text)
    pages = -(-len(pieces) // size)
    # A page may end inside a character, so it is cut from the text, at the length of the pieces before it.
    start, end = (
        len(tokens.encoding().decode_bytes(pieces[: at * size]).decode(errors="ignore")) for at in (page - 1, page)
    )
    what = f"{pointer}, {VOICES[said[0].voice]}{', undone by the user' * entries.archive.is_undone(source)}"
    return render("recall_page", what=what, pointer=pointer, page=page, pages=pages, text=text[start:end])


def _entries_page(entries: Entries, page: int, budget: int) -> str:
    pages: list[list[str]] = [[]]
    page, spent = max(1, page), 0
    for entry in reversed(entries.in_force()):
        text = line(entries, entry, with_reading=True)
        cost = tokens.count(text) + 1
        if pages[-1] and spent + cost > budget - _PAGE_FRAME:
            pages.append([])
            spent = 0
        if len(pages) > page:
            break
        pages[-1].append(text)
        spent += cost
    text = "\n".join(reversed(pages[page - 1])) if page <= len(pages) else ""
    what = "Decisions in force, the newest page first" if pages[0] else "No decisions are recorded"
    return render("recall_page", what=what, pointer="decisions", page=page, pages=len(pages), text=text)
