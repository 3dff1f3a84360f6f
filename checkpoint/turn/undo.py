"""What becomes of entries whose messages were taken back, brought back or rewritten."""

from aams.records import Passage, Source, Status
from aams.secrets import redact
from aams.text.plain import one_line
from checkpoint.chat.chat import Chat
from checkpoint.conversation.entry import HistoryChange
from checkpoint.entries import life
from checkpoint.entries.record import Entry
from checkpoint.project import Project
from checkpoint.rituals import task
from checkpoint.search.statements import GAP, statements


def follow(project: Project, chat: Chat, change: HistoryChange, revived: list[int]) -> list[Entry]:
    """`revived` are the numbers of the messages that came back. Returns the entries that are no longer in force."""
    entries, withdrawn = project.entries, []
    for numbers, is_undone in ((revived, False), ([message.number for message in change.undone], True)):
        sources = [Source(chat.id, number) for number in numbers]
        project.documents.mark_words(sources, is_undone)
        resting = [entry for source in sources for entry in entries.resting_on(source)]
        changed = life.set_undone(entries, resting, is_undone)
        withdrawn += changed if is_undone else []
    for message, words in (*change.rewritten, *((message, "") for message in change.passing)):
        text = message.message.text if message.message and words else ""
        withdrawn += _reword(
            project, chat, Passage(words, chat.speaker, chat.source(message)), text, message in change.edited
        )
    if withdrawn or any(message.message and message.message.words for message in change.undone):
        project.event(chat, "undo", decisions=[entry.id for entry in withdrawn])
    return withdrawn


def _reword(project: Project, chat: Chat, now: Passage, text: str, edited: bool) -> list[Entry]:
    """An entry stays while its sentences do. It also stays if the client only cut them out to save room."""
    assert now.source
    if name := task.current_workpaper(project, chat):
        project.documents.reword(name, now)
    said = _sentences(redact(text))
    before = {sentence for old in project.archive.read(now.source) for sentence in _sentences(old.text)}
    is_only_cut = not edited and said <= before
    withdrawn = []
    for entry in project.entries.resting_on(now.source):
        if _stands(entry.passage.text, redact(text)):
            life.set_undone(project.entries, [entry] if entry.status is Status.UNDONE else [], False)
        elif not is_only_cut:
            withdrawn += life.set_undone(project.entries, [entry], True)
    return withdrawn


def _stands(passage: str, text: str) -> bool:
    """As whole sentences: "use X" doesn't stand in "don't use X"."""
    spans = statements(text)
    for piece in one_line(passage).split(GAP):
        reach = 2 * len(piece)  # the message may have more white space
        starts = any(one_line(text[span.start : span.start + reach]).startswith(piece) for span in spans)
        if not (starts and any(one_line(text[max(0, span.end - reach) : span.end]).endswith(piece) for span in spans)):
            return False
    return True


def _sentences(text: str) -> set[str]:
    return {one_line(text[span.start : span.end]) for span in statements(text)}
