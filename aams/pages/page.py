"""The parts of a document, under whichever headings it has for them, and changes that touch only those parts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cached_property

from aams.text.markdown import MarkdownSection, code_lines, end_of_content, sections


class PaperSection(Enum):
    """Each with the headings that Baton gives it, in English and German, and those that real trees give it."""

    SCOPE = "Scope", "Ziel", r"(session.?)?(scope|goal|ziel)"
    HANDOVER = "Handover notes", "Übergabenotizen", r"handover notes|(ü|ue)bergabenotizen"
    DECISIONS = "Decisions", "Entscheidungen", r"(key.|design.)?decisions|entscheidungen"
    WORDS = "The user's words", "Worte des Nutzers", r"the user['’]s words|worte des (be)?nutzers"
    NOTES = "Running log", "Verlauf", r"running.log|notes|notizen|verlauf|arbeits(log|protokoll)|laufendes"
    RESULTS = "Results", "Ergebnisse", r"results?$|ergebnis(se)?$"
    STATE = "Working state", "Arbeitsstand", r"working state|arbeitsstand"
    FILES = "File protocol", "Dateiprotokoll", r"(file|datei).?proto[ck]ol"
    NEXT = "Next steps", "Nächste Schritte", r"next.steps?|n(ä|ae|a\u0308)chster?.(schritt|step)"
    FACTS = "Current state", "Aktueller Stand", r"current state|aktueller stand"

    def __init__(self, english: str, german: str, pattern: str) -> None:
        self.defaults = english, german
        self.pattern = re.compile(rf"[\W\d_]*(?:{pattern})", re.IGNORECASE)


Headings = Mapping[PaperSection, str]
_GOES_ON = re.compile(r"(?: {2,}|\t)\s*\S|(?![-*+] |\d+[.)] |[#>|<]|```|~~~|---|\*\*|__)\S")
_GERMAN = re.compile(r"[äöüß]|ziel|ung(en)?\b|worte|notiz|verlauf|ergebnis|datei|protokoll|chste|aktuell|arbeits", re.I)


def usual(documents: Iterable[Headings], german: bool | None = None) -> dict[PaperSection, str]:
    """The heading that these documents use most for each section, in one language: by default, their main one."""
    used = Counter(pair for headings in documents for pair in headings.items())
    if german is None:
        german = 2 * sum(n for (_, heading), n in used.items() if _GERMAN.search(heading)) > used.total()
    found = {
        part: heading for (part, heading), _ in used.most_common()[::-1] if bool(_GERMAN.search(heading)) == german
    }
    return {part: found.get(part, part.defaults[german]) for part in PaperSection}


class Page:
    """A document's lines. Whatever is not changed on purpose stays as it is.

    `others` gives the headings of the tree's other documents, for a part that this one lacks.
    """

    def __init__(self, text: str, others: Callable[[], Iterable[Headings]] = tuple) -> None:
        self.lines = text.split("\n")
        self._others = others

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def fenced(self) -> set[int]:
        return code_lines(self.lines)

    @cached_property
    def sections(self) -> list[MarkdownSection]:
        return list(sections(self.lines, self.fenced))

    @property
    def title(self) -> str:
        return next((section.title for section in self.sections if section.level == 1), "")

    def header(self, key: str) -> tuple[int, str] | None:
        """The line and the value of `**Key:** value` at the top."""
        return next(iter(self.headers(key)), None)

    def headers(self, key: str) -> list[tuple[int, str]]:
        end = next((section.start for section in self.sections if section.level > 1), len(self.lines))
        pattern = re.compile(rf"(?:[-*>] +)?\*\*{key}(?::\*\*|\*\*:)\s*(.*?)\s*$", re.IGNORECASE)
        return [(n, found[1]) for n, line in enumerate(self.lines[:end]) if (found := pattern.match(line))]

    def section(self, part: PaperSection) -> MarkdownSection | None:
        return next((s for s in self.sections if s.level == 2 and part.pattern.match(s.title)), None)

    def body(self, part: PaperSection) -> range:
        section = self.section(part)
        return range(section.start + 1, section.end) if section else range(0)

    def continuation(self, number: int) -> range:
        """The lines that go on with the bullet point on this one: all that are indented, and any plain text."""
        end = number + 1
        while end < len(self.lines) and _GOES_ON.match(self.lines[end]):
            end += 1
        return range(number + 1, end)

    def headings(self) -> dict[PaperSection, str]:
        """The heading of each known section, without its number."""
        return {part: re.sub(r"^[\d.)]+\s*| \(.*", "", s.title) for part in PaperSection if (s := self.section(part))}

    def splice(self, start: int, end: int, lines: list[str]) -> None:
        self.lines[start:end] = lines
        for cached in ("fenced", "sections"):
            vars(self).pop(cached, None)

    def add(self, part: PaperSection, lines: list[str]) -> None:
        """Append to a part. One that is missing gets its place in Baton's own documents, and the end in any other."""
        if not lines:
            return None
        section = self.section(part)
        if section is None:
            later = filter(None, map(self.section, list(PaperSection)[list(PaperSection).index(part) :]))
            if self.header("Format") and (following := next(later, None)):
                return self.splice(following.start, following.start, [f"## {self._heading_for(part)}", "", *lines, ""])
            at = len(self.lines) - (not self.lines[-1])
            gap = [""] if at and self.lines[at - 1].strip() else []
            return self.splice(at, len(self.lines), [*gap, f"## {self._heading_for(part)}", "", *lines, ""])
        at = end_of_content(self.lines, section.start, section.end)
        goes_on = lines[0].startswith("- ") and self.lines[at - 1].startswith("- ")
        closed = at < len(self.lines) and not self.lines[at].strip()
        return self.splice(at, at, [*([] if goes_on else [""]), *lines, *([] if closed else [""])])

    def _heading_for(self, part: PaperSection) -> str:
        if own := list(self.headings().values()):
            return usual(self._others(), 2 * sum(bool(_GERMAN.search(heading)) for heading in own) > len(own))[part]
        german = any(_GERMAN.search(section.title) for section in self.sections if section.level > 1)
        return usual(self._others(), german or None)[part]
