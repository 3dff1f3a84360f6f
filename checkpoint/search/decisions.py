"""Looking decisions up for a person: which ones answer a question, and their story."""

from rapidfuzz import fuzz, process, utils

from aams.documents import Documents
from aams.records import Decision, Status


def current(documents: Documents) -> list[Decision]:
    """The decisions in force and the open ones, oldest first."""
    return [decision for decision in documents.decisions() if decision.status in (Status.IN_FORCE, Status.OPEN)]


def why(documents: Documents, query: str, limit: int = 3) -> list[Decision]:
    """The decision with that ID, else the closest by wording; those in force first."""
    if decision := documents.decision(query.strip()):
        return [decision]
    decisions = documents.decisions()
    texts = [" ".join((d.text, d.why, d.passage.text, *d.rejected)) for d in decisions]
    found = process.extract(query, texts, scorer=_closeness, processor=utils.default_process, score_cutoff=50, limit=20)
    best = [decisions[index] for _, score, index in found if score >= found[0][1] - 10]
    return sorted(best, key=lambda d: (d.status is Status.IN_FORCE, d.when), reverse=True)[:limit]


def _closeness(query: str, text: str, **_: object) -> float:
    """The share of the query's words that stand in the text, each weighted by its length and allowed a typo."""
    words = query.split()
    found = sum(len(word) for word in words if fuzz.partial_ratio(word, text, score_cutoff=85))
    return 100 * found / max(1, sum(map(len, words)))


def explain(documents: Documents, decision: Decision) -> str:
    passage = decision.passage
    lines = [f"{decision.id} ({decision.status}): {decision.text}"]
    if decision.why:
        lines.append(f"  Why: {decision.why}")
    if passage.text:
        lines.append(
            f'  The {passage.voice} said: "{passage.text}"' + (f" ({passage.source})" if passage.source else "")
        )
    if decision.rejected:
        lines.append(f"  Rejected: {'; '.join(decision.rejected)}")
    lines.append(f"  When: {decision.when or 'not recorded'}, in {decision.workpaper}")
    for label, other in (("Replaced", decision.replaces), ("Replaced by", decision.superseded_by)):
        if other:
            related = documents.decision(other)
            lines.append(f"  {label}: {other} {related.text if related else '(missing)'}")
    return "\n".join(lines)
