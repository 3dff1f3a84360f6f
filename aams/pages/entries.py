"""The one-line entries of workpapers and whitepapers: how each is written, and read back."""

import re
from collections.abc import Callable
from typing import cast, get_args
from urllib.parse import quote, unquote

from aams.pages.page import Page, PaperSection
from aams.records import Action, PaperNote, Passage, Source, Touch, Voice
from aams.text.markdown import clean_line, escape, unescape
from aams.text.names import short_id

Reveal = Callable[[str], str]
SOURCE = r"([\w.~%-]+)#(\d{1,15})"
_ENTRY = re.compile(r"[-*] +(~~)?\*\*([A-Z]-\w{4,12})\*\* +(.*?)(?(1)~~.*)\s*$")
_WORDS = re.compile(rf"[-*] +(.*?) \((undone, )?(more in )?{SOURCE}\)\s*$")
_TOUCH = re.compile(rf"[-*] +({'|'.join(get_args(Action))}): +(.+?)\s*$")


def written(text: str) -> str:
    """Foreign text on one line, where it can start no heading, field or entry of its own."""
    return escape(clean_line(text))


def write_source(source: Source) -> str:
    return f"{quote(clean_line(source.chat), safe='')}#{source.number}"


def read_source(chat: str, number: str) -> Source:
    return Source(unquote(chat), int(number))


def entry_line(key: str, text: str) -> str:
    return f"- **{key}** {text}"


def read_entry(line: str) -> tuple[str, str, bool] | None:
    """An entry's ID, its text as written, and whether it is struck out."""
    found = _ENTRY.match(line) if "**" in line else None
    return (found[2], found[3], bool(found[1])) if found else None


def struck(key: str, text: str, reason: str) -> str:
    return f"- ~~**{key}** {text}~~ {reason}"


def note_for(text: str, prefix: str = "N") -> PaperNote:
    text = clean_line(text)
    return PaperNote(f"{prefix}-{short_id(text)}", text)


def read_notes(page: Page) -> tuple[PaperNote, ...]:
    entries = filter(None, (read_entry(line) for n, line in enumerate(page.lines) if n not in page.fenced))
    return tuple(PaperNote(key, unescape(text)) for key, text, gone in entries if key[0] == "N" and not gone)


def add_note(page: Page, part: PaperSection, note: PaperNote, replaces: str | None) -> None:
    """A replaced note stays on record, struck out."""
    if note.id not in {known.id for known in read_notes(page)}:
        page.add(part, [entry_line(note.id, escape(note.text))])
    if replaces and replaces.casefold() != note.id.casefold():
        strike_note(page, replaces, note.id)


def strike_note(page: Page, key: str, successor: str) -> None:
    for number, line in enumerate(page.lines):
        if (
            (entry := read_entry(line))
            and entry[0].casefold() == key.casefold()
            and entry[0][0] == "N"
            and not entry[2]
        ):
            page.lines[number] = struck(entry[0], entry[1], f"replaced by {successor}")


def words_line(text: str, source: Source, partial: bool, undone: bool = False) -> str:
    return f"- {text} ({'undone, ' * undone}{'more in ' * partial}{write_source(source)})"


def read_words(line: str) -> tuple[str, Source, bool, bool] | None:
    """The text as written, its source, whether the message says more, and whether it was undone."""
    found = _WORDS.match(line) if "#" in line else None
    return (found[1], read_source(found[4], found[5]), bool(found[3]), bool(found[2])) if found else None


def words_in(page: Page, reveal: Reveal) -> tuple[Passage, ...]:
    lines = filter(None, (read_words(page.lines[number]) for number in page.body(PaperSection.WORDS)))
    return tuple(Passage(reveal(text), Voice.USER, source, more) for text, source, more, undone in lines if not undone)


def touch_line(touch: Touch) -> str:
    path = clean_line(touch.path)[:400]
    return f"- {touch.action}: {escape(path) if '`' in path or path.endswith(chr(92)) else f'`{path}`'}"


def touches_in(page: Page) -> list[Touch]:
    found = filter(None, (_TOUCH.match(page.lines[number]) for number in page.body(PaperSection.FILES)))
    return [Touch(t[2][1:-1] if re.fullmatch("`[^`]+`", t[2]) else unescape(t[2]), cast(Action, t[1])) for t in found]
