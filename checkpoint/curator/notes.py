"""Free-form Markdown, text or JSON, cut along its own structure into notes. The model says what each one is."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt

from aams.memory.entry import MAX_TEXT, clean
from aams.records import DocumentError
from aams.secrets import redact
from aams.text.markdown import conflict_line
from aams.text.plain import decode, one_line, printable
from checkpoint.curator.material import ImportedNote

LARGEST = 1 << 20  # bytes; a model would read more than this for hours


def read_notes(path: Path) -> list[ImportedNote]:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST + 1)
    except OSError as error:
        raise DocumentError(f"Can't read {path}: {error.strerror}.") from None
    if len(data) > LARGEST:
        raise DocumentError(f"{path} is larger than 1 MiB. Import the part that is worth remembering.")
    text = decode(data)
    if "\0" in text:
        raise DocumentError(f"{path} is not text. Save it as Markdown, plain text or JSON.")
    if line := conflict_line(text):
        raise DocumentError(f"{path}, line {line}: a merge conflict marker. Resolve the conflict first.")
    text = printable(text).replace("\xa0", " ")  # a list item pasted from a web page has one after its dash
    suffix = path.suffix.lower()
    # Markdown is redacted whole, as a private key is only known by all its lines.
    pieces = _json(path, text) if suffix in (".json", ".jsonl") else _markdown(redact(text), suffix == ".txt")
    notes = []
    for heading, piece in pieces:
        for part in _parts(clean(piece)):
            if any(character.isalnum() for character in part):
                notes.append(ImportedNote(one_line(clean(path.name)), one_line(clean(heading))[:80], part))
    return notes


def _parts(text: str) -> list[str]:
    return [text] if len(text) <= MAX_TEXT else textwrap.wrap(text, MAX_TEXT // 2, replace_whitespace=False)


def _markdown(text: str, by_line: bool) -> list[tuple[str, str]]:
    """In plain text each line is a note. Code, or a list under a colon, stays with the line that leads to it."""
    if text.startswith("---\n") and (end := text.find("\n---\n")) > 0:
        text = text[end + 5 :]
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    pieces: list[tuple[str, str]] = []
    heading, lead, row = "", "", list[str]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        opened = before.type if before else ""
        if opened == "heading_open":
            heading, lead = token.content, ""
        elif opened == "td_open":
            row.append(token.content)
        elif token.type == "tr_close" and row:
            pieces.append((heading, " | ".join(row)))
            row = []
        elif token.type in ("fence", "code_block"):
            start = f"{pieces.pop()[1]}\n" if pieces and pieces[-1][0] == heading else ""
            pieces.append((heading, start + token.content))
        elif opened == "paragraph_open":
            listed = token.level > 1
            if listed and lead and pieces and pieces[-1][1] == lead:
                pieces.pop()
            lines = token.content.split("\n") if by_line else [" ".join(token.content.split())]
            pieces += [(heading, f"{lead} {line}" if listed and lead else line) for line in lines]
            if not listed:
                lead = lines[-1] if lines[-1].rstrip("*_ ").endswith(":") else ""
    return pieces


def _json(path: Path, text: str) -> list[tuple[str, str]]:
    documents = text.split("\n") if path.suffix.lower() == ".jsonl" else [text]
    pieces: list[tuple[str, str]] = []
    for offset, document in enumerate(documents):
        try:
            pieces += _values(json.loads(document), "") if document.strip() else []
        except json.JSONDecodeError as error:
            raise DocumentError(f"{path}, line {offset + error.lineno}: not valid JSON: {error.msg}.") from None
        except (RecursionError, ValueError):
            raise DocumentError(f"{path}: the JSON is nested too deeply, or a number is too long.") from None
    return pieces


def _values(value: object, key: str, listed: bool = False) -> Iterator[tuple[str, str]]:
    """A list's item is one note if it is flat; elsewhere each value is one, with its key."""
    if isinstance(value, list):
        for item in value:
            yield from _values(item, key, listed=True)
    elif isinstance(value, dict):
        if listed and not any(isinstance(item, list | dict) for item in value.values()):
            yield key, "; ".join(f"{name}: {item}" for name, item in value.items() if item not in (None, ""))
        else:
            for name, item in value.items():
                yield from _values(item, f"{key} {name}".strip())
    elif value not in (None, ""):
        yield key, f"{key}: {value}" if key and not (listed and len(str(value).split()) > 2) else str(value)
