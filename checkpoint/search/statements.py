"""What the person said on a subject, for a question that no recorded decision answers."""

from dataclasses import asdict

from aams.records import Decision, Passage, Status, Voice
from checkpoint.archive import Archive, Hit, Shelf
from checkpoint.conversation.commands import command_in
from checkpoint.search.excerpts import Excerpt, excerpts, flat, stitched
from checkpoint.search.find import Bar, look_up
from checkpoint.search.sequels import Sequels, shown_with

_HITS = 20
_MATCHES = Bar(evidence=1.5, coverage=0.35, likeness=0.45)
_CLOSE = 0.5  # of the best score
_RUN_ON = 400  # characters of a sentence that are shown


def find(archive: Archive, query: str, limit: int = 3) -> list[tuple[Hit, str]]:
    """The best passages with what may have replaced them, oldest first: each message, and its words that bear on it."""
    asked, matches = look_up(archive, query, [Shelf.WORDS, Shelf.PASTES], _HITS)
    matches = [match for match in matches if match.reaches(_MATCHES) and not command_in(match.hit.text)]
    sequels, found = Sequels(archive, None, asked.telling), set[Excerpt]()
    for match in (match for match in matches[:limit] if match.score >= _CLOSE * matches[0].score):
        parts = excerpts(match.hit)
        best = max(range(len(parts)), key=lambda at: asked.weight(asked.held_by(parts[at].text)))
        # The reason often follows in a sentence of its own.
        for part in (*parts[best : best + 2], *sequels.of(parts[best])):
            found.update(each.around(asked.weights, _RUN_ON) for each in shown_with(part))
    messages: dict[int, list[Excerpt]] = {}
    for part in sorted(found, key=lambda part: part.place):
        if not command_in(part.hit.text):
            messages.setdefault(part.hit.order, []).append(part)
    return [(parts[0].hit, flat(stitched(parts))) for parts in messages.values()]


def tell(found: list[tuple[Hit, str]]) -> str:
    lines = [f'  {hit.when[:10]}: "{text}" ({hit.source})' for hit, text in found]
    return "\n".join(["No decision on that is recorded. You said, oldest first:", *lines]) if found else ""


def as_entries(found: list[tuple[Hit, str]]) -> list[dict[str, object]]:
    """For scripts: with the keys of a decision, but no ID, and the status `said`."""
    entries = []
    for hit, text in found:
        passage = Passage(text, Voice.USER, hit.source, partial=len(text) < hit.length)
        unrecorded = Decision("", text, "", passage, (), None, False, Status.OPEN, None, hit.when, "", ())
        entries.append(asdict(unrecorded) | {"status": "said"})
    return entries
