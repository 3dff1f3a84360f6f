"""What goes into the archive, and what comes out."""

from dataclasses import dataclass

from aams.records import Source, Voice


@dataclass(frozen=True)
class Said:
    """What one voice said in one message."""

    source: Source
    session: int
    voice: Voice
    text: str
    when: str  # ISO 8601, UTC


@dataclass(frozen=True)
class Hit:
    """A passage of a message or of a document."""

    id: int  # rises with the time at which the passage was stored
    text: str
    start: int  # its offset in the whole text
    length: int  # of the whole text
    source: Source | None = None  # None in a document
    voice: Voice | None = None
    when: str = ""
    order: int = 0  # rises with the time at which it was last said, across chats
    undone: bool = False
    familiar: bool = False  # the person had used each of its terms before, so it likely states no new value
    path: str | None = None  # of the document, from the project's folder

    @property
    def partial(self) -> bool:
        return len(self.text) < self.length
