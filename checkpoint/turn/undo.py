"""What the documents and the memory make of messages that were taken back, brought back or rewritten."""

from rapidfuzz import fuzz

from aams.records import Decision, Passage, Status
from aams.secrets import redact
from checkpoint.chat.chat import Chat
from checkpoint.conversation.entry import Change, Entry
from checkpoint.project import Project
from checkpoint.rituals import task
from checkpoint.search.excerpts import GAP

_ALIKE = 70  # of 100: a passage this close to one of the new text's was changed, not dropped


def follow(project: Project, chat: Chat, change: Change, revived: list[Entry]) -> list[Decision]:
    """Returns the decisions that are no longer in force."""
    withdrawn: list[Decision] = []
    for entries, is_undone in ((revived, False), (change.undone, True)):
        if sources := [chat.source(entry) for entry in entries]:
            project.memory.set_undone(sources, is_undone)
            changed = project.documents.set_undone(sources, is_undone)
            withdrawn += changed if is_undone else []
    for entry, words in (*change.rewritten, *((entry, "") for entry in change.passing)):
        withdrawn += _reword(project, chat, entry, words, edited=entry in change.edited)
    if withdrawn or any(entry.message and entry.message.words for entry in change.undone):
        project.event(chat, "undo", decisions=[decision.id for decision in withdrawn])
    return withdrawn


def _reword(project: Project, chat: Chat, entry: Entry, words: str, edited: bool) -> list[Decision]:
    """A decision stays while its passage does. If the passage is gone, it stays unless the person did that."""
    source, text = chat.source(entry), " ".join(entry.message.text.split() if entry.message and words else ())
    if name := task.current_workpaper(project, chat):
        project.documents.reword(name, Passage(words, chat.speaker, source))
    withdrawn = []
    for decision in project.documents.resting_on(source):
        passage = " ".join(decision.passage.text.removesuffix("…").split())
        stands = all(piece in redact(text) for piece in passage.split(GAP))
        if decision.status is Status.UNDONE if stands else edited or fuzz.partial_ratio(passage, text) >= _ALIKE:
            changed = project.documents.withdraw([decision], not stands)
            withdrawn += [] if stands else changed
    return withdrawn
