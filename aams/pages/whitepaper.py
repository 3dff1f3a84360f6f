"""A whitepaper's text: what is true of the system now, with what was once true struck out."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from aams.pages import entries
from aams.pages.ledger import ID, normal_id
from aams.pages.page import Page
from aams.pages.workpaper import FORMAT, TOPIC_CODE
from aams.records import Decision, Status, Whitepaper
from aams.text.markdown import unescape
from aams.text.names import slug

NUMBER = re.compile(r"W[HP]-(\d{3,6})(?!\d|-\d\d-\d\d)", re.IGNORECASE)  # older trees name them WP-NNN
_CONTINUED = re.compile(r"^(\s*(?:[-*+] )?)(?:~~)?(.+?)(?:~~)?$")


def title_for(topic: str) -> str:
    """A topic may be a workpaper's title, which in real trees starts with its date."""
    return re.sub(r"^(?:Workpaper\W+)?(?:WP-)?\d{4}-\d\d-\d\d\W+|^Workpaper: ", "", topic).removesuffix(".") or "Notes"


def next_name(topic: str, names: Iterable[str]) -> tuple[str, str]:
    """The next free ID, and the file's name."""
    key = f"WH-{max((int(found[1]) for name in names if (found := NUMBER.match(name))), default=0) + 1:03}"
    return key, f"{key}-{topic if TOPIC_CODE.fullmatch(topic) else 'ARCH'}-{slug(topic, 40) or 'notes'}.md"


def new(key: str, topic: str, day: str) -> str:
    return f"# {key}: {entries.written(topic)}\n\n- **Created:** {day}\n- **Format:** Baton {FORMAT}\n"


def read(page: Page, path: Path) -> Whitepaper:
    number = NUMBER.match(path.stem)
    stated: list[str] = []
    for at, line in enumerate(page.lines):
        if "D-" in line and at not in page.fenced:
            if entry := entries.read_entry(line):
                stated += [normal_id(entry[0])] if entry[0][0] == "D" and not entry[2] else []
            elif "~~" not in line:
                stated += ID.findall(line)  # in a person's own prose
    return Whitepaper(
        id=f"WH-{number[1]}" if number else path.stem,
        path=path,
        title=re.sub(r"^W[HP]-\d+\W*", "", unescape(page.title)) or path.stem,
        notes=entries.read_notes(page),
        decisions=tuple(dict.fromkeys(stated)),
    )


def statement(decision: Decision, text: str, link: str) -> str:
    """`text` comes as it is to be written. `link` leads to the workpaper, which has the words that were said."""
    why = f" Why: {_sentence(entries.written(decision.why))}" if decision.why else ""
    return f"{_sentence(text)}{why} ([decision]({link}))"


def _sentence(text: str) -> str:
    return text if text.rstrip('"')[-1:] in ".!?。" else f"{text}."


def restate(page: Page, key: str, before: str, after: str) -> None:
    """Put better words on a decision's line, unless a person or the model has worded it already."""
    for number, line in enumerate(page.lines):
        if entries.read_entry(line) == (key, before, False):
            page.lines[number] = entries.entry_line(key, after)


def bring_up_to_date(page: Page, decisions: Mapping[str, Decision]) -> None:
    """Strike out the entries that are no longer in force, and restore those that are again."""
    for number, line in enumerate(page.lines):
        if (entry := entries.read_entry(line)) and (decision := decisions.get(entry[0])):
            reason = f"superseded by {decision.superseded_by}" if decision.superseded_by else decision.status.value
            if decision.status is not Status.IN_FORCE:
                page.lines[number] = entries.struck(entry[0], entry[1], reason)
            elif entry[2]:
                page.lines[number] = entries.entry_line(entry[0], entry[1])
            for at in page.continuation(number):
                if (decision.status is Status.IN_FORCE) == entry[2]:
                    page.lines[at] = _CONTINUED.sub(r"\1\2" if entry[2] else r"\1~~\2~~", page.lines[at])
