"""Markdown at the level of lines: text that stays text, sections, and insertions that move nothing else."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from aams.secrets import redact
from aams.text.plain import one_line, printable

# Only what would act is escaped, so that a search for the words finds them: HTML, images, character references and
# the promotion mark. A code span is inert as it stands.
_SPAN = r"(?<![`\\])`[^`\n]+`(?!`)"
_ACTS = r"<(?=[A-Za-z/!?])|&(?=#)|\[(?=(?i:PROMOTE))"
_TO_ESCAPE = re.compile(rf"{_SPAN}|(?<!\\)(\\*+)({_ACTS})|(?<=!)(\\*+)(\[)")
_TO_UNESCAPE = re.compile(rf"{_SPAN}|(?<!\\)(\\++)({_ACTS})|(?<=!)(\\++)(\[)")
_REFERENCE = re.compile(r"(?<!\\)&#(\d{3,6});")
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_CONFLICT = re.compile(r"^<{7}(?: .*)?$", re.MULTILINE)
_CONFLICT_END = re.compile(r"^>{7}(?: .*)?$", re.MULTILINE)


def clean(text: str) -> str:
    """Foreign text as it may be stored: no control codes, no secrets, no space at the ends of lines."""
    return redact("\n".join(line.rstrip() for line in printable(text).strip().split("\n")))


def clean_line(text: str) -> str:
    # Twice, as some secrets are known by their lines and others only show once the lines are joined.
    return redact(one_line(clean(text)))


def escape(text: str) -> str:
    def one(found: re.Match[str]) -> str:
        sign = found[2] or found[4]
        return (found[1] or found[3] or "") * 2 + "\\" + sign if sign else found[0]

    return _TO_ESCAPE.sub(one, text)


def unescape(text: str) -> str:
    def one(found: re.Match[str]) -> str:
        sign, slashes = found[2] or found[4], found[1] or found[3]
        return slashes[: len(slashes) // 2] + sign if sign else found[0]

    if "&#" in text:
        text = _REFERENCE.sub(lambda found: printable(chr(int(found[1]))), text)
    return _TO_UNESCAPE.sub(one, text) if "\\" in text else text


def cell(text: str) -> str:
    """Text for a table cell, or a column of the diary."""
    return escape(one_line(text)).replace("|", "\\|")


def block_quote(text: str) -> list[str]:
    """Foreign text with its line breaks, where it can start no section or entry."""
    return [f"> {escape(line)}".rstrip() for line in text.split("\n")]


def unquoted(lines: list[str]) -> str:
    """The text of a block quote, and of any plain lines that a person put among it."""
    kept = (line for line in lines if not line.startswith(("<" * 7, "=" * 7, ">" * 7, "|" * 7)))  # a merge's markers
    return "\n".join(unescape(line.removeprefix(">").removeprefix(" ")) for line in kept).strip()


def conflict_line(text: str) -> int | None:
    """The line on which an unresolved merge conflict starts."""
    start = _CONFLICT.search(text) if "<<<<<<<" in text else None
    if start is None or not _CONFLICT_END.search(text, start.end()):
        return None
    fenced = code_lines(text.split("\n"))
    starts = (text.count("\n", 0, found.start()) for found in _CONFLICT.finditer(text))
    return next((number + 1 for number in starts if number not in fenced), None)


def code_lines(lines: list[str]) -> set[int]:
    """The lines inside code fences. A fence that never closes hides nothing, or one slip would hide the ledger."""
    inside: set[int] = set()
    opened, fence = 0, ""
    for number, line in enumerate(lines):
        if ("```" in line or "~~~" in line) and (found := _FENCE.match(line)):
            if not fence:
                opened, fence = number, found[1]
            elif found[1].startswith(fence) and not line[found.end() :].strip():
                inside.update(range(opened, number + 1))
                fence = ""
    return inside


@dataclass(frozen=True)
class MarkdownSection:
    title: str
    level: int
    start: int  # the line of its heading
    end: int  # the next heading of its level or above


def sections(lines: list[str], fenced: set[int]) -> Iterator[MarkdownSection]:
    found = [
        (number, len(heading[1]), one_line(heading[2]))
        for number, line in enumerate(lines)
        if line.startswith("#") and number not in fenced and (heading := _HEADING.match(line))
    ]
    for index, (number, level, title) in enumerate(found):
        later = (found[next_one] for next_one in range(index + 1, len(found)))
        yield MarkdownSection(title, level, number, next((at for at, depth, _ in later if depth <= level), len(lines)))


def end_of_content(lines: list[str], start: int, end: int) -> int:
    """Where an addition to `lines[start:end]` belongs: before the blank lines and the rule that close it."""
    while end > start + 1 and (not lines[end - 1].strip() or (lines[end - 1] == "---" and not lines[end - 2].strip())):
        end -= 1
    return end
