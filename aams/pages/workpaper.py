"""A workpaper's text: a new one, reading any, and the changes that code makes to it."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from aams.pages import entries, handover, progress
from aams.pages.entries import Reveal
from aams.pages.page import Headings, Page, PaperSection
from aams.records import Passage, Source, Touch, Workpaper
from aams.secrets.redaction import is_masked
from aams.text.markdown import block_quote, clean_line, escape, unescape, unquoted
from aams.text.names import slug
from aams.text.plain import shorten

FORMAT = 1
SHORT = 400  # characters: the most of one message that goes into a tracked file
PASTE_START = 120  # of a longer one
MOST_WORDS = 1000  # lines; past that the middle ones are only in the archive
SCOPE = 12_000  # characters of the message that sets the task. A longer one is a paste, and only its ends are kept
LONGEST_STEP = 300  # characters; a longer text is kept with the handover notes
_PARTS = (
    PaperSection.DECISIONS,
    PaperSection.WORDS,
    PaperSection.FILES,
    PaperSection.NEXT,
)  # the others come with their first line
TOPIC_CODE = re.compile("[A-Z]{3,4}")
State = Literal["open", "observe", "closed"]


def title_for(first_line: str, topic: str) -> str:
    """The model's topic, unless that is only a code such as ARCH."""
    title = first_line or topic if TOPIC_CODE.fullmatch(topic) else topic or first_line
    return shorten(title.removesuffix("."), 120) or "Task"


def name_for(title: str, topic: str, day: str) -> str:
    return f"WP-{day}-{topic if TOPIC_CODE.fullmatch(topic) else 'TASK'}-{slug(title, 40) or 'notes'}"


def new(title: str, scope: str, chat: str, day: str, headings: Headings) -> str:
    header = {"Status": "open", "Created": day, "Chats": _listed(chat), "Format": f"Baton {FORMAT}"}
    lines = [f"# {entries.written(title)}", "", *(f"- **{key}:** {value}" for key, value in header.items()), ""]
    quoted = scope if len(scope) <= SCOPE else f"{shorten(scope, SHORT)} {scope[-SHORT:].partition(' ')[2]}"
    lines += [f"## {headings[PaperSection.SCOPE]}", "", *block_quote(quoted or title), ""]
    for part in _PARTS:
        lines += [f"## {headings[part]}", ""]
        if part is PaperSection.WORDS:
            lines += ["The chats are archived in `LOGS/`. `baton recall CHAT#NUMBER` prints a message in full.", ""]
    return "\n".join(lines)


def format_of(page: Page) -> int:
    """0 for a document that Baton didn't create."""
    found = page.header("Format")
    version = re.match(r"Baton (\d{1,6})", found[1], re.IGNORECASE) if found else None
    return int(version[1]) if version else 0


def read(page: Page, path: Path, state: State, updated: str, reveal: Reveal) -> Workpaper:
    # A merge may have left the line twice.
    chats = [chat.strip() for _, listed in page.headers("Chats") for chat in listed.split(",")]
    branch = page.header("Branch")
    files: dict[str, Touch] = {}
    for touch in entries.touches_in(page):
        earlier = files.pop(touch.path, None)
        files[touch.path] = earlier if earlier and touch.action == "read" else touch
    ours = format_of(page) > 0
    return Workpaper(
        name=path.stem,
        path=path,
        state=state,
        title=unescape(page.title) or path.stem,
        ours=ours,
        chats=tuple(map(unquote, dict.fromkeys(filter(None, chats)))),
        branch=unescape(branch[1]) if branch else "",
        updated=updated,
        resume=_resume(page, ours),
        notes=entries.read_notes(page),
        words=entries.words_in(page, reveal),
        files=tuple(files.values()),
        progress=progress.read(page, reveal),
        handover=handover.read(page),
        request=unquoted([page.lines[number] for number in page.body(PaperSection.SCOPE)]) if ours else "",
    )


def _resume(page: Page, ours: bool) -> str:
    lines = [line for number in page.body(PaperSection.NEXT) if (line := page.lines[number]).strip("-=|: \t")]
    lines = [line for line in lines if not line.startswith(("<" * 7, ">" * 7, "|" * 7))]  # a merge conflict's markers
    if not ours:  # a brief may show only the start, and a person's list is older than Baton's resume point
        lines.sort(key=lambda line: entries.read_entry(line) is None)
    steps = (entry[1] if (entry := entries.read_entry(line)) else line.lstrip("# ") for line in lines)
    return unescape("\n".join(steps))[:4000]


def set_header(page: Page, key: str, value: str) -> None:
    if found := page.header(key):
        number, old = found
        line = page.lines[number].rstrip()
        page.lines[number] = f"{line.removesuffix(old).rstrip()} {value}{page.lines[number][len(line) :]}"


def set_branch(page: Page, branch: str) -> None:
    """A task belongs to the branch on which it was last worked on."""
    if branch and page.header("Branch"):
        set_header(page, "Branch", entries.written(branch))
    elif branch and (found := page.header("Format")):
        page.splice(found[0], found[0], [f"- **Branch:** {entries.written(branch)}"])


def add_chat(page: Page, chat: str) -> None:
    found = page.header("Chats")
    if found and _listed(chat) not in found[1].split(", "):
        set_header(page, "Chats", f"{found[1]}, {_listed(chat)}")


def add_notes(page: Page, text: str, day: str) -> None:
    """Add the model's notes. They hold the next step, so the earlier next step moves to the older notes."""
    for earlier in [*set_resume(page, ""), text]:
        handover.add(page, earlier, day)


def set_resume(page: Page, text: str) -> list[str]:
    """Replace Baton's last resume point, and return it. One that a person has changed stays."""
    replaced = []
    for number in reversed(page.body(PaperSection.NEXT)):
        entry = entries.read_entry(page.lines[number])
        if (
            entry
            and entry[0][0] == "R"
            and (is_masked(entry[1]) or entry[0] == entries.note_for(unescape(entry[1]), "R").id)
        ):
            replaced.append(unescape(entry[1]))
            page.splice(number, number + 1 + (page.lines[number - 1 : number + 2 : 2] == ["", ""]), [])
    note = entries.note_for(text, "R")
    page.add(PaperSection.NEXT, [entries.entry_line(note.id, escape(note.text))] if text else [])
    return replaced


def retitle(page: Page, title: str) -> None:
    if heading := next((section for section in page.sections if section.level == 1), None):
        page.splice(heading.start, heading.start + 1, [f"# {entries.written(title)}"])


def add_words(page: Page, words: Sequence[Passage], keep: Callable[[str], str]) -> None:
    """`keep` gives the form in which a chat's own text may stand in a tracked file."""
    present = {line[:2] for number in page.body(PaperSection.WORDS) if (line := entries.read_words(page.lines[number]))}
    lines = []
    for passage in words:
        stated, partial = _stated(passage, keep)
        if passage.source and stated and (stated, passage.source) not in present:
            present.add((stated, passage.source))
            lines.append(entries.words_line(stated, passage.source, partial))
    page.add(PaperSection.WORDS, lines)
    if len(present) > MOST_WORDS:
        numbers = [number for number in page.body(PaperSection.WORDS) if entries.read_words(page.lines[number])]
        surplus = set(numbers[MOST_WORDS // 10 : -MOST_WORDS * 8 // 10])
        page.splice(0, len(page.lines), [line for number, line in enumerate(page.lines) if number not in surplus])


def reword(page: Page, words: Passage, keep: Callable[[str], str]) -> None:
    """Change a quoted message of the user's. If no text is left, it was not the user's, and its line is removed."""
    stated, partial = _stated(words, keep)
    for number in reversed(page.body(PaperSection.WORDS)):
        if (line := entries.read_words(page.lines[number])) and line[1] == words.source:
            page.splice(number, number + 1, [entries.words_line(stated, line[1], partial)] if stated else [])


def _stated(passage: Passage, keep: Callable[[str], str]) -> tuple[str, bool]:
    """The words as the file has them, and whether the message says more."""
    text = clean_line(passage.text[: 8 * SHORT])
    return text and keep(shorten(text, PASTE_START) if len(text) > SHORT else text), passage.partial or len(
        text
    ) > SHORT


def mark_words(page: Page, sources: Collection[Source], undone: bool) -> None:
    for number in page.body(PaperSection.WORDS):
        if (line := entries.read_words(page.lines[number])) and line[1] in sources:
            page.lines[number] = entries.words_line(*line[:3], undone)


def add_touches(page: Page, touches: Sequence[Touch]) -> None:
    """List the files that were touched. No line is repeated, and a file's last line tells its state."""
    known = entries.touches_in(page)
    present = set(map(entries.touch_line, known))
    gone = {touch.path: touch.action == "deleted" for touch in known if touch.action != "read"}
    new: dict[str, None] = {}
    for touch in touches:
        line, deletes = entries.touch_line(touch), touch.action == "deleted"
        if line not in present or (touch.action != "read" and gone.get(touch.path, deletes) != deletes):
            new[line] = None
        gone |= {} if touch.action == "read" else {touch.path: deletes}
    for number in reversed(page.body(PaperSection.FILES)):
        if page.lines[number] in new:
            page.splice(number, number + 1, [])
    page.add(PaperSection.FILES, list(new))


def _listed(chat: str) -> str:
    return quote(clean_line(chat), safe="")
