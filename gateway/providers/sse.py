"""Server-sent events: bytes in, events out, no I/O."""

from typing import NamedTuple

BOM = b"\xef\xbb\xbf"


class Event(NamedTuple):
    name: bytes  # empty for an ordinary message
    data: bytes


class EventTooLong(Exception):
    """A line, or the lines of one event together, passed the limit."""


class EventParser:
    """Works on bytes, so a character split across reads is whole again and U+2028 ends no line."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = 0
        self._name = b""
        self._after_cr = False
        self._first = True

    def feed(self, data: bytes) -> list[Event]:
        """The events that `data` completes."""
        if not data:
            return []
        if self._after_cr and data[0] == 0x0A:
            data = data[1:]
        self._after_cr = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = data.split(b"\n")
        rest = lines.pop()
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        if lines and self._first:
            lines[0], self._first = lines[0].removeprefix(BOM), False
        events = self._read(lines)
        self._line += rest
        if self._size + len(self._line) > self._limit + len(BOM):
            raise EventTooLong
        return events

    def close(self) -> list[Event]:
        """The last event of a stream that ends without its blank line, as many do."""
        return self.feed(b"\n\n\n")

    def _read(self, lines: list[bytes]) -> list[Event]:
        events = []
        for line in lines:
            if not line:
                if self._data:
                    events.append(Event(self._name, b"\n".join(self._data)))
                    self._data.clear()
                self._name, self._size = b"", 0
                continue
            if self._size + len(line) > self._limit:
                raise EventTooLong
            field, _, value = line.partition(b":")
            if field == b"error":  # older llama.cpp builds report a failure in a field of their own
                self._name = field
            elif field == b"event":
                self._name = value.strip()
                continue
            elif field != b"data":
                continue
            self._data.append(value.removeprefix(b" "))
            self._size += len(line)
        return events
