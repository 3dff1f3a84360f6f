"""Learning secrets from what a chat says, and taking them out of what Baton wrote before it knew them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from aams.pages.page import Page
from aams.pages.workpaper import format_of
from aams.records import DocumentError, Voice
from aams.secrets import words
from aams.secrets.doubt import doubts
from aams.secrets.known import DOUBT, HARMLESS
from aams.secrets.redaction import find_secrets, known_values, marker, redact
from aams.secrets.scan import SecretSpan, replaced, search
from aams.secrets.values import is_distinctive
from aams.text.names import name_without
from aams.tree import Tree

_TYPED = 12_000  # characters at the start of a person's message; what follows is a paste, and no document quotes it
_MOST = 500  # values from one message; more are a dump
_LONGEST = 512  # characters of a value that anyone would repeat
# The lines that Baton adds to a person's file: entries and their fields, quotes, files, and rows of lists.
_ADDED = re.compile(
    r"""^(?:(?:\#\#\#[ ]|-[ ](?:~~)?\*\*)[A-Z]-[a-z2-9]{6}\b|-[ ]\*\*(?:Why|Rejected|In[ ]reply[ ]to):\*\*
    |-[ ].*\#\d+\)$
    |-[ ].*<!--[ ](?:\{|\w{6}[ ]-->)|-[ ](?:read|created|written|edited|deleted):[ ]|\d{4}-\d\d-\d\d[ ]\|[ ]WP:[ ]
    |\|[ ](?:W[PH]-)?\d{3,}[ ]\|[ ]|-[ ]\*\*Said[ ]by:\*\*.*\n\n>[ ]).*""",
    re.MULTILINE | re.VERBOSE,
)


def take_in(tree: Tree, said: Sequence[tuple[str, Voice]]) -> list[str]:
    """The texts without their secrets, which are masked wherever they turn up from now on.

    The caller may hold the database, for which a writer of documents may be waiting, so this waits for no lock.
    If the documents are busy or the disk refuses, the values count all the same, and the next call tries again.
    """
    with tree.screen.in_use():
        return _take_in(tree, said)


def unmask(tree: Tree, value: str) -> list[str]:
    """A person says that `value` is no secret. The lines that lost it get it back. Returns their files."""
    with tree.lock():
        rows = [row for row in _masked_lines(tree) if value.lower() in row["before"].lower()]
        if not rows:
            raise DocumentError(
                f"No line was masked for that value. {tree.relative(_record(tree))} lists those that were."
            )
        tree.screen.learn([(value, HARMLESS)])
        tree.screen.save()
        changed = []
        for path, _ in list(tree.tracked()):
            text = old = tree.read(path)
            for row in rows:
                text = text.replace(row["after"], row["before"])
            if text != old:
                tree.write(path, text)
                changed.append(tree.relative(path))
        return changed


def _record(tree: Tree) -> Path:
    return tree.logs / "masked.jsonl"


def _masked_lines(tree: Tree) -> list[dict[str, str]]:
    rows = []
    for line in tree.read(_record(tree)).splitlines() if tree.exists(_record(tree)) else ():
        with suppress(ValueError):
            rows.append(json.loads(line))
    return rows


def _take_in(tree: Tree, said: Sequence[tuple[str, Voice]]) -> list[str]:
    finds = [find_secrets(text) for text, _ in said]
    seen = (islice(_seen(text, voice, found), _MOST) for (text, voice), found in zip(said, finds, strict=True))
    learned = tree.screen.learn(chain.from_iterable(seen))
    if tree.screen.unswept:
        with suppress(OSError), tree.lock(wait=False):
            tree.screen.save()
            _sweep(tree)
    return [
        redact(replaced(text, found, marker)) if found or learned else text
        for (text, _), found in zip(said, finds, strict=True)
    ]


def _seen(text: str, voice: Voice, finds: Sequence[SecretSpan]) -> Iterator[tuple[str, str]]:
    """The values to remember, with their kinds. `POSTGRES_PASSWORD=postgres` must not cost every text that word."""
    for start, end, kind in finds:
        value = text[start:end]
        if len(value) > _LONGEST or "\n" in value:
            continue
        if is_distinctive(value):
            yield value, kind
        elif len(value) >= 8 and value.lower() not in words.NO_PASSWORDS:
            near = text[max(0, start - _TYPED) : end + _TYPED]
            if near.lower().count(value.lower()) == 1:
                yield value, DOUBT
    if voice is Voice.USER:
        for start, end, _ in search(text[:_TYPED], doubts):
            yield text[start:end].rstrip("!?"), DOUBT


def _sweep(tree: Tree) -> None:
    """Mask the known values in Baton's own papers, in their names, and in the lines that it added elsewhere."""
    tree.screen.unswept = False
    holding = [path for path, text in tree.tracked() if search(text, known_values)]
    # Names first: once a name is masked where it is cited, it can't be followed.
    for path in [_renamed(tree, path) for path in holding]:
        try:
            _keep_originals(tree, path, tree.read(path), tree.edit(path, partial(_masked, tree, path)))
        except OSError:
            tree.screen.unswept = True  # a merge conflict, say


def _keep_originals(tree: Tree, path: Path, before: str, after: str) -> None:
    """In `LOGS/`, where the archive has those words anyway. The value may turn out to be no secret."""
    pairs = zip(before.split("\n"), after.split("\n"), strict=False)
    rows = [json.dumps({"file": tree.relative(path), "before": old, "after": new}) for old, new in pairs if old != new]
    if rows:
        tree.edit(_record(tree), lambda text: text + "".join(f"{row}\n" for row in rows))
        tree.screen.masked.append(tree.relative(path))


def _masked(tree: Tree, path: Path, text: str) -> str:
    if path.suffix == ".json" or format_of(Page(text)):
        return tree.screen.mask_known(text)
    return _ADDED.sub(lambda line: tree.screen.mask_known(line[0]), text)


def _renamed(tree: Tree, path: Path) -> Path:
    """A paper is named after its title, and other documents cite that name."""
    text = tree.read_stored(path)
    title = text.partition("\n")[0]
    name = name_without(path.stem, [title[start:end] for start, end, _ in search(title, known_values)])
    if name == path.stem or not format_of(Page(text)):
        return path
    try:
        renamed = tree.move(path, path.parent, f"{name}.md")
    except OSError:
        return path  # `baton check` tells
    for other in [other for other, text in tree.tracked() if path.stem in text]:
        with suppress(OSError):
            tree.edit(other, lambda text: text.replace(path.stem, name))
    return renamed
