"""One search over the entries, the documents and all that was said."""

from dataclasses import dataclass

from checkpoint.archive import Category, Hit
from checkpoint.archive.records import CHATS
from checkpoint.chat.state import load_chat
from checkpoint.entries.why import why
from checkpoint.entries.wording import remembered
from checkpoint.search.find import find
from checkpoint.storage.tables import ChatState
from gateway.dashboard.entry import archived
from gateway.dashboard.excerpt import Excerpt, excerpt, matching
from gateway.dashboard.references import document_key
from gateway.dashboard.sought import closest
from gateway.dashboard.visit import PageResponse, Visit

LONGEST_QUERY = 200
MOST_HITS = 100
HITS = 20
SHOWN = 320


@dataclass(frozen=True)
class SearchResult:
    hit: Hit
    excerpt: Excerpt
    chat: ChatState | None
    document: str | None


def search(visit: Visit) -> PageResponse:
    project, query = visit.project, visit.text("q").strip()[:LONGEST_QUERY]
    hits = find(project.archive, query, (*CHATS, Category.DOCUMENTS), MOST_HITS, undone=True) if query else []
    best: dict[object, Hit] = {}
    for hit in hits:  # passages overlap, so one message or document would often fill the page
        best.setdefault(hit.path or hit.source, hit)
    page = visit.page(list(best.values()), HITS)
    first = bool(query) and page.number == 1
    decisions = [project.entries.named(one.id) for one in why(project.entries, query)] if first else []
    results = []
    for hit in page.items:
        chat = load_chat(project.db, hit.source.chat) if hit.source else None
        document = document_key(hit.path) if hit.path else None
        results.append(SearchResult(hit, _shown(hit.text.strip(), query), chat, document))
    values = {
        "query": query,
        "page": page,
        "capped": len(hits) == MOST_HITS,
        "results": results,
        "decisions": decisions,
        "archived": archived(visit, decisions),
        "remembered": remembered(project.entries, query, 5) if first else [],
    }
    return PageResponse("search", values)


def _shown(passage: str, query: str) -> Excerpt:
    marks = matching(passage, query)
    return excerpt(passage, SHOWN, marks[closest(passage, marks) :])
