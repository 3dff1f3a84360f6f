"""What a new chat is told of the latest unfinished task. It is background, until the user asks to go on."""

from functools import partial

from aams.documents import Documents
from aams.pages.workpaper import SCOPE
from aams.records import Item, Voice, Workpaper
from aams.text.plain import one_line
from checkpoint.brief.messages import said_on_task
from checkpoint.brief.notes import handover_lines
from checkpoint.brief.sections import Rank, Section, cut_to, fill, first_that_fit, quoted, size
from checkpoint.entries.book import Entries
from checkpoint.entries.wording import indented, remarked

BUDGET = 300  # tokens, which each new chat pays whatever it is about
_NOTES = 500  # and for the model's notes
_OUTPUT = 60  # tokens of a failed command's output


def is_unfinished(paper: Workpaper) -> bool:
    """Whether work is left on a task.

    The model's notes tell; without any, an open todo or an unanswered request does.
    """
    kinds = {item.kind for item in paper.progress}
    has_notes = bool(paper.resume or paper.handover)
    return bool(kinds & {"open", "active", "unanswered"}) or (has_notes and "finished" not in kinds)


def latest_unfinished(documents: Documents, but: str | None = None) -> Workpaper | None:
    """The latest unfinished task. One on the current branch comes first."""
    unfinished = [paper for paper in documents.workpapers("open") if paper.name != but and is_unfinished(paper)]
    branch = documents.tree.branch if unfinished else ""
    return next((paper for paper in unfinished if paper.branch == branch), unfinished[0] if unfinished else None)


def background(entries: Entries, paper: Workpaper, budget: int) -> list[str]:
    said = said_on_task(entries, paper, paper.chats, Voice.USER)
    texts = [
        remarked(entries, one.text[:SCOPE], one.voice, one.source) for one in dict.fromkeys([*said[:1], *said[-1:]])
    ]
    labelled = [f"{label}: {text}" for label, text in zip(("Its request", "The last message"), texts, strict=False)]
    labelled = labelled or [f"Its title: {paper.title}"]
    labelled += (
        [f"It is on the branch {paper.branch}"] if paper.branch not in ("", entries.documents.tree.branch) else []
    )
    labelled += [f"Its next step: {paper.resume}"] if paper.resume else []
    parts = [Section("", Rank.NEEDED, partial(cut_to, indented(f"- {text}"))) for text in labelled]
    todos = [f"- Still to do: {item.text}" for item in paper.progress if item.kind in ("active", "open")]
    parts.append(Section("", Rank.NEEDED, partial(first_that_fit, todos)))
    failures = [_failure(entries, item) for item in paper.progress if item.kind == "failing"]
    parts += [Section("", Rank.NEEDED, partial(cut_to, text)) for text in failures]
    changed = [item.text for item in paper.progress if item.kind == "changed"]
    changed += [one_line(touch.path) for touch in reversed(paper.files) if touch.action != "read"]
    if shown := list(dict.fromkeys(changed))[:5]:
        parts.append(Section("", Rank.NEEDED, partial(cut_to, f"- Changed files: {', '.join(shown)}")))
    lines = [line for _, lines in fill(parts, min(budget, BUDGET)) for line in lines]
    notes = handover_lines(paper.handover, min(budget - size(lines), _NOTES))
    since = [f"- Since then: {item.text}" for item in paper.progress if item.kind == "since"]
    return [*lines, *(["- The assistant's notes:", *notes] if notes else []), *since]


def _failure(entries: Entries, item: Item) -> str:
    said = entries.archive.read(item.source) if item.source else []
    return "\n".join([f"- Failing: {item.text}", *(quoted(one.text[-2000:], _OUTPUT, end=True) for one in said[-1:])])
