"""Joining two changes to one text, line by line. It never conflicts."""

from difflib import SequenceMatcher


def merged(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """A line of `base` stays if both sides kept it, and what either side added is put in its place."""
    lines = base.splitlines(keepends=True)
    (our_kept, our_added), (their_kept, their_added) = _changes(lines, ours), _changes(lines, theirs)
    result: list[bytes] = []
    for place in range(len(lines) + 1):
        mine, other = our_added.get(place, []), their_added.get(place, [])
        is_within = all(line in mine for line in other)  # as when a stash brings back an earlier state of ours
        result += mine if is_within else [*other, *mine]
        result += lines[place : place + 1] if place in our_kept and place in their_kept else []
    return b"".join(line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in result[:-1]) + b"".join(
        result[-1:]
    )


def common(one: bytes, other: bytes) -> bytes:
    """The lines that both have, in their order."""
    lines = one.splitlines(keepends=True)
    return b"".join(lines[place] for place in sorted(_changes(lines, other)[0]))


def _changes(base: list[bytes], text: bytes) -> tuple[set[int], dict[int, list[bytes]]]:
    """The lines of `base` that `text` has kept, and what it has added before each."""
    lines = text.splitlines(keepends=True)
    kept: set[int] = set()
    added = {}
    for change, start, end, first, last in SequenceMatcher(None, base, lines, autojunk=False).get_opcodes():
        if change == "equal":
            kept.update(range(start, end))
        else:
            added[end] = lines[first:last]
    return kept, added
