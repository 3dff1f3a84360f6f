"""What a fresh session is told: rules, then skills, then the memory that matters to the task, within a budget."""

from collections.abc import Iterable

from checkpoint.memory.index import Index
from checkpoint.memory.lines import Line, Section
from checkpoint.prompts import render
from checkpoint.window.tokens import count

_SHORTEST = 6  # tokens of a line, which bounds how many are worth reading
_MATCHES = 24
_FIRST_MATCHES = 4  # these go before the standing corrections
_RECENT = 3  # facts about the project that are told even if the task doesn't name them
_MISSES = 8  # lines that didn't fit, after which a list is given up
_SHORT_GUIDE = 80  # tokens


def build_injection(index: Index, task: str, budget: int, now: str) -> str:
    if budget <= 0 or index.empty():
        return ""
    most = budget // _SHORTEST + 1
    matches = [line for line in index.matching(task, _MATCHES, shown_only=True) if not "" < line.expires <= now]

    def matching(*sections: Section) -> list[Line]:
        return [line for line in matches if line.section in sections]

    page = _Page(budget)
    page.add([*matching(Section.RULES), *index.top(Section.RULES, most, now)])
    page.add_guides([*matching(Section.GUIDES), *index.top(Section.GUIDES, most, now)])
    page.add([*matching(Section.SKILLS), *index.top(Section.SKILLS, most, now)])
    page.add(matching(Section.STANDING, Section.CONTEXT)[:_FIRST_MATCHES])
    page.add([*matching(Section.STANDING), *index.top(Section.STANDING, most, now)])
    page.add([*matching(Section.CONTEXT), *index.top(Section.CONTEXT, _RECENT, now)])
    page.add([*matching(Section.NOTES), *index.top(Section.NOTES, _RECENT, now)])
    return page.text()


class _Page:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._used = 0
        self._taken: dict[str, tuple[Line, str]] = {}
        self._sections: set[str] = set()
        self._left_out = False

    def add(self, lines: Iterable[Line]) -> None:
        misses = 0
        for line in lines:
            misses += not self._take(line, line.line, self._budget)
            if misses == _MISSES:
                return

    def add_guides(self, lines: list[Line]) -> None:
        """A person's files get a third of the room. If they can't all be shown in it, the long ones are only named."""
        room = self._budget // 3
        guides = list({line.entry: line for line in lines}.values())
        whole = sum(len(line.line) for line in guides) < room * 8 and sum(count(g.line) + 8 for g in guides) < room - 24
        limit = min(self._used + max(room, _SHORT_GUIDE), self._budget)
        for line in guides:
            short = len(line.line) < _SHORT_GUIDE * 8 and count(line.line) <= _SHORT_GUIDE
            if not ((whole or short) and self._take(line, line.line, limit)):
                self._take(line, f"See {line.pointer}", limit)

    def _take(self, line: Line, text: str, limit: int) -> bool:
        if line.entry in self._taken:
            return True
        text = text.replace("\n", "\n  ")  # so that no text can start a section of its own
        cost = count(f"- {text}\n")
        if line.section not in self._sections:
            cost += count(_render({line.section: []}, False)) + 1
        if self._used + cost > limit:
            self._left_out = True
            return False
        self._used += cost
        self._sections.add(line.section)
        self._taken[line.entry] = line, text
        return True

    def text(self) -> str:
        taken = list(self._taken.values())
        while taken:
            sections: dict[str, list[str]] = {}
            for line, text in sorted(taken, key=lambda pair: pair[0].created or "Z"):
                sections.setdefault(line.section, []).append(text)
            page = _render(sections, self._left_out)
            if count(page) <= self._budget:
                return page
            if len(taken) == 1 and count(page := _render(sections, False)) <= self._budget:
                return page
            taken.pop()
            self._left_out = True
        return ""


def _render(sections: dict[str, list[str]], left_out: bool) -> str:
    return render("memory_injection", sections=sections, left_out=left_out)
