"""The parts of a document, under whichever headings it has for them, and changes that touch only those parts."""

import re
from collections.abc import Mapping
from enum import Enum
from functools import cached_property

from aams.markdown import Section, code_lines, end_of_content, sections


class Part(Enum):
    """Each with the heading that Baton gives it, and those that real trees give it, in English and German."""

    SCOPE = "Scope", r"(session.?)?(scope|goal|ziel)"
    DECISIONS = "Decisions", r"(key.|design.)?decisions|entscheidungen"
    WORDS = "The user's words", r"the user's words|worte des (be)?nutzers"
    NOTES = "Running log", r"running.log|notes|notizen|verlauf|arbeits(log|protokoll)|laufendes"
    RESULTS = "Results", r"results?$|ergebnis(se)?$"
    FILES = "File protocol", r"(file|datei).?proto[ck]ol"
    NEXT = "Next steps", r"next.steps?|n(ä|ae)chster?.(schritt|step)"
    FACTS = "Current state", r"current state|aktueller stand"

    def __init__(self, heading: str, pattern: str) -> None:
        self.heading = heading
        self.pattern = re.compile(rf"[\W\d_]*(?:{pattern})", re.IGNORECASE)


class Page:
    """A document's lines. Whatever is not changed on purpose stays as it is."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def fenced(self) -> set[int]:
        return code_lines(self.lines)

    @cached_property
    def sections(self) -> list[Section]:
        return list(sections(self.lines, self.fenced))

    @property
    def title(self) -> str:
        return next((section.title for section in self.sections if section.level == 1), "")

    def header(self, key: str) -> tuple[int, str] | None:
        """The line and the value of `**Key:** value` at the top."""
        end = next((section.start for section in self.sections if section.level > 1), len(self.lines))
        pattern = re.compile(rf"(?:[-*>] +)?\*\*{key}(?::\*\*|\*\*:)\s*(.*?)\s*$", re.IGNORECASE)
        return next(((n, found[1]) for n, line in enumerate(self.lines[:end]) if (found := pattern.match(line))), None)

    def section(self, part: Part) -> Section | None:
        return next((s for s in self.sections if s.level == 2 and part.pattern.match(s.title)), None)

    def body(self, part: Part) -> range:
        section = self.section(part)
        return range(section.start + 1, section.end) if section else range(0)

    def headings(self) -> dict[Part, str]:
        """Without their numbers, which belong to this document alone."""
        return {part: re.sub(r"^[\d.]+\s*", "", s.title) for part in Part if (s := self.section(part))}

    def splice(self, start: int, end: int, lines: list[str]) -> None:
        self.lines[start:end] = lines
        for cached in ("fenced", "sections"):
            vars(self).pop(cached, None)

    def add(self, part: Part, lines: list[str], headings: Mapping[Part, str] | None = None) -> None:
        """Append to a part, which is added at the end if the document lacks it."""
        if not lines:
            return None
        section = self.section(part)
        if section is None:
            at = len(self.lines) - (not self.lines[-1])
            gap = [""] if at and self.lines[at - 1].strip() else []
            return self.splice(
                at, len(self.lines), [*gap, f"## {(headings or {}).get(part, part.heading)}", "", *lines, ""]
            )
        at = end_of_content(self.lines, section.start, section.end)
        goes_on = lines[0].startswith("- ") and self.lines[at - 1].startswith("- ")
        closed = at < len(self.lines) and not self.lines[at].strip()
        return self.splice(at, at, [*([] if goes_on else [""]), *lines, *([] if closed else [""])])
