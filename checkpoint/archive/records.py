"""What goes into the archive, and what comes out."""

from dataclasses import dataclass
from enum import StrEnum

from aams.records import Source, Voice

PASTE = 1200  # characters from which a person's message counts as pasted, not typed
IMPORTED = -1  # the session of a message that was read from a client's own store
_CATEGORY_BITS = 40


class Category(StrEnum):
    """Each category is searched on its own, so that tool output can't crowd out the person."""

    WORDS = "w"  # what the person typed
    ENTRIES = "n"
    PASTES = "p"  # the person's long messages
    REPLIES = "r"  # what models wrote
    DOCUMENTS = "d"
    OUTPUT = "o"  # what tools and clients wrote

    @classmethod
    def of(cls, voice: Voice, length: int) -> "Category":
        if voice is Voice.USER:
            return cls.WORDS if length < PASTE else cls.PASTES
        return cls.REPLIES if voice in (Voice.ASSISTANT, Voice.AGENT) else cls.OUTPUT

    @property
    def rows(self) -> range:
        """A passage's row in the indexes is `rows[id]`, which makes a category a range that SQLite can seek. Stored."""
        return _ROWS[self]


_ROWS = {
    category: range(place << _CATEGORY_BITS, (place + 1) << _CATEGORY_BITS) for place, category in enumerate(Category)
}
ID_OF_ROW = (1 << _CATEGORY_BITS) - 1  # a mask
CHATS = (Category.WORDS, Category.PASTES, Category.REPLIES, Category.OUTPUT)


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
    """A passage of a message, a document or an entry."""

    id: int  # rises with the time at which the passage was stored
    text: str
    start: int  # its offset in the whole text
    length: int  # of the whole text
    source: Source | None = None  # only in a message
    voice: Voice | None = None
    when: str = ""
    order: int = 0  # names the text within its message, and rises with the time at which it was stored
    undone: bool = False
    path: str | None = None  # a document's, from the project's folder, or an entry's ID

    @property
    def partial(self) -> bool:
        return len(self.text) < self.length
