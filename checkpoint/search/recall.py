"""Bringing back what left the window: when a model asks for it, and unasked when a message calls for it."""

import re
from collections.abc import Collection

from aams.documents import Documents
from aams.records import Source, Status
from checkpoint.archive import Archive, Hit
from checkpoint.archive.store import PASTE, QUOTED
from checkpoint.archive.terms import names, naming, terms
from checkpoint.prompts import render
from checkpoint.search.excerpts import Excerpt, excerpts, flat, stitched
from checkpoint.search.ledger import Ledger, ledger_of
from checkpoint.search.matching import SURE, Question
from checkpoint.search.quoted import adopt
from checkpoint.search.ranking import Match
from checkpoint.search.selection import Selection
from checkpoint.search.sequels import shown_with
from checkpoint.search.wording import VOICES, Wording
from checkpoint.window import tokens

_MESSAGE = re.compile(r"(\S*)#(\d{1,15})(?::(\d{1,6}))?")
_DECISIONS = re.compile(r"decisions(?::(\d{1,6}))?", re.IGNORECASE)
_HITS = 12
_NEAR = 5  # messages back, within which an answer is not repeated beside its question
_PAGE_FRAME = 60  # tokens for a page's heading and its pointer to the next
_ASIDE = 150  # tokens for a long message that asks no question
_SPARE = 0.25  # of the budget, for a reply or output that matches little of the message


def attachment(
    archive: Archive, documents: Documents, chat: str, words: str, in_view: Collection[int], shown: str, budget: int
) -> str:
    """The earlier passages that the person's `words` ask about, within `budget` tokens. Mostly there are none."""
    question = Question(archive, chat, words)
    if not question.terms:
        return ""
    ledger = ledger_of(documents)
    matches = question.answers()
    worded = [
        decision
        for decision, held in ledger.worded_with(question.terms, 2)
        if question.coverage(held) >= SURE and not any(match.held >= held for match in matches)
    ]
    if not matches and not worded:
        return ""
    heading = render("recall_attachment", lines=[], related=[])
    brief, _, attached = (flat(part) for part in shown.partition(heading.partition(",")[0]))
    selection = Selection(archive, Wording(ledger, chat, beside=flat(words)), at_hand=in_view)
    room = budget - tokens.count(heading) - 2
    answered: set[frozenset[str]] = set()
    first = 0
    if subject := question.subject(matches):
        closest = [match for match in matches if names(match.held, subject)]
        # What has only a part of the subject is shown if it may replace an answer, and then as that one's sequel.
        matches = [match for match in matches if match not in closest and naming(match.held) - subject]
        first = len(closest)
        # A small model overlooks a line far back in its window that it reads well right beside the question.
        near, before = (sorted(in_view)[-_NEAR:], "") if question.asks else (in_view, attached)
        if matches or worded or not all(_is_there(match, chat, near, before) for match in closest):
            selection.add_closest([(match.sentences, match.gist) for match in closest], room, subject)
    for rank, match in enumerate(matches, first):
        sure = match.coverage >= SURE
        there = _is_there(match, chat, in_view, attached if sure and rank == 0 else f"{brief} {attached}")
        typed = match.typed and match.hit.length < PASTE
        if not there and (sure or typed or rank == 0 or (match.values and not match.phrases <= answered)):
            share = 1.0 if rank == 0 and sure else 0.6 if sure or typed else _SPARE
            limit = min(
                room if question.is_pointed else min(room, _ASIDE), selection.used + max(120, int(room * share))
            )
            likely = sure or bool(match.phrases)
            if not selection.add(match.sentences, limit, match.subject, insist=likely) and likely and rank < 2:
                selection.add(match.gist, limit, match.subject, insist=True)
        if match.values:
            answered |= match.phrases
    for decision in worded:
        if decision.id not in shown:
            selection.add([decision], room, insist=True)
    return _within(budget, selection, "recall_attachment") if selection.used else ""


def recall(archive: Archive, documents: Documents, chat: str | None, query: str, budget: int) -> str:
    """The answer to a search within `budget` tokens. `#12`, `chat#12:2` and `decisions:2` ask for a page instead."""
    query = query.encode(errors="replace").decode().strip()
    adopt(archive, documents)
    ledger = ledger_of(documents)
    if (message := _MESSAGE.fullmatch(query)) and (page := _message_page(archive, chat, message, budget)):
        return tokens.head(page, budget)
    if listing := _DECISIONS.fullmatch(query):
        return tokens.head(_decisions_page(ledger, chat, int(listing[1] or 1), budget), budget)

    selection = Selection(archive, Wording(ledger, chat, cited=True, reasons=True))
    asked = frozenset(terms(query[:2000]))
    hits = archive.search(query[:2000], _HITS)
    hits = [hit for hit in hits if 2 * len(_held(hit, asked)) > len(_held(hits[0], asked)) or not _held(hit, asked)]
    papers = [line for hit in hits if hit.path and (line := _from_document(documents, ledger, hit))]
    room = budget - _PAGE_FRAME
    room -= min(room // 2, sum(map(tokens.count, papers[:2])))
    named = [ledger.by_id[word] for word in re.findall(r"[\w-]+", query[:2000]) if word in ledger.by_id]
    for decision in named:
        selection.add(list(filter(None, (decision, ledger.successor(decision)))), room, insist=True)
    for match in Question(archive, chat, query, breadth=3).answers():
        selection.add(match.sentences, room, match.subject, insist=True)
    for decision, held in ledger.worded_with(asked, 4):
        if 2 * len(held) >= len(asked):
            selection.add([decision], room, insist=True)
    for hit in hits:
        if hit.source and not hit.undone:
            selection.add(_matching(hit, asked), room, asked, insist=True)
    return _within(budget, selection, "recall_answer", papers)


def _is_there(match: Match, chat: str, in_view: Collection[int], shown: str) -> bool:
    return all(
        (part.hit.source and part.hit.source.chat == chat and part.hit.source.number in in_view)
        or flat(part.text) in shown
        for part in match.sentences
    )


def _within(budget: int, selection: Selection, template: str, papers: list[str] | None = None) -> str:
    papers = list(papers or ())
    while True:
        lines = selection.lines()
        text = render(template, lines=lines, related=selection.related_lines(), papers=papers)
        if tokens.count(text) <= budget and (lines or template == "recall_answer"):
            return text
        if papers:
            papers.pop()
        elif not selection.take_back():
            return ""


def _held(hit: Hit, asked: frozenset[str]) -> frozenset[str]:
    return asked.intersection(terms(hit.text))


def _matching(hit: Hit, asked: frozenset[str]) -> list[Excerpt]:
    """The best sentence of a passage with one on each side, or all of it if only a longer word matched."""
    parts = excerpts(hit)
    best = max(range(len(parts)), key=lambda at: len(parts[at].terms & asked))
    if not parts[best].terms & asked:
        return parts
    return list(dict.fromkeys([*parts[max(0, best - 1) : best + 2], *shown_with(parts[best])]))


def _from_document(documents: Documents, ledger: Ledger, hit: Hit) -> str:
    """A document's passage, less what it repeats of the ledger and the chats: those come with their current status."""
    assert hit.path
    name = hit.path.rpartition("/")[2].removesuffix(".md")
    workpaper = documents.workpaper(name)
    repeated = [passage.text for passage in workpaper.words] if workpaper else []
    for decision in ledger.decisions:
        if decision.workpaper == name or (decision.status is not Status.IN_FORCE and decision.id in hit.text):
            repeated += [decision.text, decision.passage.text, decision.why, *decision.rejected]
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
