"""Tool output in a brief. The brief stands in the system message, so such text is set apart, line by line."""

from checkpoint.window import tokens


def quoted(text: str, size: int, end: bool = False) -> str:
    """The start of `text`, or its `end`, in about `size` tokens."""
    marked = "\n".join(f"| {line}" for line in text.strip().splitlines() if line.strip()) or "| (no output)"
    if tokens.count(marked) <= size:
        return marked
    return f"| …{tokens.tail(marked, size - 3)}" if end else f"{tokens.head(marked, size - 1)}…"
