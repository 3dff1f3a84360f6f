"""The answer to `baton_recall` and `baton recall`: a search, or a page of a message or of the decisions."""

import re

from aams.documents import Documents
from aams.records import Source, Status
from checkpoint.archive import Archive, Hit, Shelf
from checkpoint.archive.records import CHATS
from checkpoint.archive.store import QUOTED
from checkpoint.archive.texts import storable
from checkpoint.prompts import render
from checkpoint.search.decisions import follow_decisions
from checkpoint.search.excerpts import excerpts, flat, stitched
from checkpoint.search.find import look_up
from checkpoint.search.ledger import Ledger, ledger_of
from checkpoint.search.quoted import adopt
from checkpoint.search.selection import Selection
from checkpoint.search.showing import entries_of, with_neighbours
from checkpoint.search.wording import VOICES, Wording
from checkpoint.window import tokens

_MESSAGE = re.compile(r"(\S*)#(\d{1,15})(?::(\d{1,6}))?")
_DECISIONS = re.compile(r"decisions(?::(\d{1,6}))?", re.IGNORECASE)
_HITS = 40
_TAIL = 0.1  # of the best score, below which a match is left out
_PAGE_FRAME = 60  # tokens for a page's heading and its pointer to the next


def recall(archive: Archive, documents: Documents, chat: str | None, query: str, budget: int) -> str:
    """The answer to a search within `budget` tokens. `#12`, `chat#12:2` and `decisions:2` ask for a page instead."""
    query = storable(query).strip()
    adopt(archive, documents)
    ledger = ledger_of(documents)
    if (message := _MESSAGE.fullmatch(query)) and (page := _message_page(archive, chat, message, budget)):
        return tokens.head(page, budget)
    if listing := _DECISIONS.fullmatch(query):
        return tokens.head(_decisions_page(ledger, chat, int(listing[1] or 1), budget), budget)

    follow_decisions(archive, documents)
    asked, matches = look_up(archive, query, (*CHATS, Shelf.DECISIONS, Shelf.DOCUMENTS), _HITS, chat=chat)
    hits = [match.hit for match in with_neighbours(archive, matches) if match.score >= _TAIL * matches[0].score]
    written = (hit for hit in hits if hit.path and hit.path not in ledger.by_id)
    papers = list(filter(None, (_from_document(documents, ledger, hit) for hit in written)))
    room = budget - _PAGE_FRAME
    room -= min(room // 2, sum(map(tokens.count, papers[:2])))
    selection = Selection(archive, Wording(ledger, chat, cited=True, reasons=True, asked=asked.telling))
    for decision in filter(None, map(ledger.by_id.get, re.findall(r"[\w-]+", asked.text))):
        selection.add(list(filter(None, (decision, ledger.successor(decision)))), room, insist=True)
    for hit in hits:
        selection.add(entries_of(hit, asked, ledger), room, insist=not selection.used)
    while tokens.count(text := render("recall_answer", lines=selection.lines(), papers=papers)) > budget:
        if not (papers.pop() if papers else selection.take_back()):
            return ""
    return text


def _from_document(documents: Documents, ledger: Ledger, hit: Hit) -> str:
    """A document's passage, less what it repeats of the ledger and the chats: those come with their current status."""
    assert hit.path
    name = hit.path.rpartition("/")[2].removesuffix(".md")
    workpaper = documents.workpaper(name)
    repeated = [passage.text for passage in workpaper.words] if workpaper else []
    for decision in ledger.decisions:
        if decision.workpaper == name or decision.id in hit.text:
            repeated += [decision.text, decision.passage.text, decision.why, *decision.rejected]
            repeated += [decision.passage.proposal]
    known = flat("\n".join(repeated))
    own = [
        part
        for part in excerpts(hit)
        if not (repeated and (flat(part.text).strip('->*" ') in known or any(t and t in part.text for t in repeated)))
    ]
    return f"- document {flat(hit.path)}: {flat(stitched(own))}" if own else ""


def _message_page(archive: Archive, chat: str | None, query: re.Match[str], budget: int) -> str:
    name, number, page = query[1] or chat or "", int(query[2]), max(1, int(query[3] or 1))
    said = archive.read(Source(name, number)) or archive.read(Source(name + QUOTED, number))
    if not said:
        return ""
    text = "\n".join(one.text if len(said) == 1 else f"[{VOICES[one.voice]}] {one.text}" for one in said)
    pointer = f"{query[1]}#{number}"
    size = max(20, budget - _PAGE_FRAME - 2 * tokens.count(pointer))
    pieces = tokens.encoding().encode_ordinary(text)
    pages = -(-len(pieces) // size)
    # A page may end inside a character, so it is cut from the text, at the length of the pieces before it.
    start, end = (
        len(tokens.encoding().decode_bytes(pieces[: at * size]).decode(errors="ignore")) for at in (page - 1, page)
    )
    what = f"{pointer}, {VOICES[said[0].voice]}{', undone by the user' * archive.is_undone(said[0].source)}"
    return render("recall_page", what=what, pointer=pointer, page=page, pages=pages, text=text[start:end])


def _decisions_page(ledger: Ledger, chat: str | None, page: int, budget: int) -> str:
    pages: list[list[str]] = [[]]
    spent = 0
    for decision in reversed(ledger.decisions):
        if decision.status in (Status.IN_FORCE, Status.OPEN):
            line = Wording(ledger, chat, cited=True).alone(decision)
            cost = tokens.count(line) + 1
            if pages[-1] and spent + cost > budget - _PAGE_FRAME:
                pages.append([])
                spent = 0
            if len(pages) > max(1, page):
                break
            pages[-1].append(line)
            spent += cost
    page = max(1, page)
    text = "\n".join(reversed(pages[page - 1])) if page <= len(pages) else ""
    what = "Decisions in force, the newest page first" if pages[0] else "No decisions are recorded"
    return render("recall_page", what=what, pointer="decisions", page=page, pages=len(pages), text=text)
