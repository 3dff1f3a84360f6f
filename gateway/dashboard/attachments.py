"""What Baton added to a chat's messages on their way to the model: recalled passages and warnings."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from checkpoint.chat.state import load_entries
from checkpoint.project import Project


@dataclass(frozen=True)
class Attachment:
    text: str
    session: int | None  # None if it wasn't logged


def attached(project: Project, chat: str, numbers: Collection[int]) -> dict[int, list[Attachment]]:
    """The attachments of these messages. The first release logged none, so only its latest session's are known."""
    found = defaultdict(list)
    for event in project.log.read(chat):
        if event["event"] == "attachment" and isinstance(number := event.get("message"), int) and number in numbers:
            found[number].append(Attachment(str(event.get("text", "")), event.get("session")))
    for entry in load_entries(project.db, chat):
        if entry.adjustments.attachment and entry.number in numbers:
            found.setdefault(entry.number, [Attachment(entry.adjustments.attachment, None)])
    return dict(found)
