"""The ledger: decisions as they stand in a workpaper."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from aams.pages.entries import SOURCE, Reveal, read_source, write_source, written
from aams.pages.page import Page, PaperSection
from aams.records import CHECK_KINDS, Check, Decision, Draft, Passage, Source, Status, Voice
from aams.secrets.redaction import is_masked
from aams.text.markdown import MarkdownSection, clean_line, end_of_content, unescape
from aams.text.names import short_id
from aams.text.plain import one_line

ID = re.compile(r"\bD-[a-z2-9][2-9][a-z2-9]{4}\b")
# The arrow is a character reference in a file whose code page lacks it. Older trees name whitepapers WP-NNN.
PROMOTE = re.compile(r"(?<!\\)\[PROMOTE ?(?:(?:→|-+>|=>|&#8594;|:) ?)?(?:W[HP]-(?:(\d{1,6})|[nx]+)[\w-]*)? ?\]", re.I)
_HEADING = re.compile(r"(?:~~)?(D-\w{4,12})\b[\s:.–—-]*(.*)", re.IGNORECASE)
_FIELD = re.compile(
    r" {0,3}(?:[-*+]\s+)?(?:\*\*|__)?(status|why|rejected|replaces|lasting|when|said by"
    r"|in reply to|conflicts with|restored over|corrected|author|(?:protects|forbids|requires)(?: \(proposed\))?)"
    r"(?::\*\*|\*\*:|:__|__:|:)\s*(.*)",
    re.IGNORECASE,
)
_BULLET = re.compile(r"[-*+]\s++(?!\*\*[\w ]{1,30}(?::\*\*|\*\*:))(\S.*)")
_WAS_OPEN = ", was open"
_STATUS_WORDS = {
    Status.IN_FORCE: "in force|active|accepted|in kraft|aktiv|gültig",
    Status.OPEN: "open|offen",
    Status.SUPERSEDED: "superseded|replaced|ersetzt|abgelöst",
    Status.UNDONE: "undone|rückgängig",
    Status.RETIRED: "retired|withdrawn|rejected|obsolete|zurückgezogen|verworfen",
}
_SAID = re.compile(rf"(\w+)(?:, (part of )?{SOURCE})?")
_REFERENCE = re.compile(r"\b(?:D-\w+|[MSR]-[0-9a-f]{10})", re.IGNORECASE)


def ids_for(text: str, source: Source | None) -> tuple[str, str]:
    """Two IDs made from the content, so that branches never clash. The second is for a decision that is made again."""
    return f"D-{short_id(text)}", f"D-{short_id(text, str(source))}"


def normal_id(key: str) -> str:
    return f"D-{key.strip()[2:].lower()}" if key.strip()[:2].upper() == "D-" else key


def entry_lines(
    key: str, text: str, draft: Draft, quote: str, when: str, proposal: str = "", author: str = ""
) -> list[str]:
    """`text`, `quote` and `proposal` come as they are to be written.

    No four lines in a row are alike in two entries, or git's union merge would take them for one.
    """
    passage = draft.passage
    where = f", {'part of ' * passage.partial}{write_source(passage.source)}" if passage.source else ""
    fields = [
        ("Status", "open" * draft.open),
        ("When", when),
        ("Why", written(draft.why)),
        *(("Rejected", written(option)) for option in draft.rejected),
        ("Lasting", "[PROMOTE]" * draft.lasting),
        ("In reply to", proposal),
        ("Said by", f"{passage.voice}{where}"),
        ("Author", written(author)),
    ]
    lines = [f"### {key}: {text}", "", *(f"- **{name}:** {value}" for name, value in fields if value)]
    return [*lines, "", f"> {quote}"] if quote else lines


def read_decisions(page: Page, name: str, ours: bool, reveal: Reveal) -> Iterator[tuple[Decision, bool]]:
    """Yield each decision as it is written, and whether a person has pinned it as in force."""
    inside = page.body(PaperSection.DECISIONS) if ours else range(0)
    typed = _typed_bullets(page, inside)
    for number, text in typed.items():
        yield _read(page, MarkdownSection(text, 3, number, number + 1), name, reveal)
    for section in page.sections:
        if section.level > 1 and (
            ID.match(normal_id(section.title.removeprefix("~~")[:8]))
            or (section.level == 3 and section.start in inside)
        ):
            end = min((number for number in typed if section.start < number < section.end), default=0)
            yield _read(page, replace(section, end=end) if end else section, name, reveal)


def _typed_bullets(page: Page, inside: range) -> dict[int, str]:
    """A person's own decisions: the bullet points above the first entry, or below one of Baton's and apart from it."""
    found, free, batons = {}, True, False
    for number in inside:
        line = page.lines[number]
        if number in page.fenced:
            continue
        if line.startswith("#"):
            free = batons = False
        elif field := _FIELD.match(line):
            free, batons = False, batons or field[1].lower() in ("when", "said by")
        elif not line.strip() or line.startswith(">"):
            free = free or batons
        elif free and (bullet := _BULLET.match(line)):
            found[number] = _joined(page, number, bullet[1])
    return found


def _continuation(page: Page, number: int) -> list[int]:
    return list(takewhile(lambda at: not _FIELD.match(page.lines[at]), page.continuation(number)))


def _joined(page: Page, number: int, start: str) -> str:
    """The text of a bullet point, however many lines it has."""
    return one_line(" ".join([start, *(page.lines[at] for at in _continuation(page, number))])).strip()


def status_of(stated: str) -> Status | None:
    found = (status for status, words in _STATUS_WORDS.items() if re.match(rf"\W*(?:{words})\b", stated, re.I))
    return next(found, None) if stated else None


def unknown_statuses(page: Page) -> Iterator[tuple[str, str]]:
    """The entries whose status is no word that Baton knows, each with that status."""
    for section in page.sections:
        if heading := _HEADING.match(section.title):
            for field in filter(None, map(_FIELD.match, page.lines[section.start : section.end])):
                if field[1].lower() == "status" and field[2].strip() and not status_of(field[2]):
                    yield normal_id(heading[1]), field[2].strip()


def _read(page: Page, section: MarkdownSection, name: str, reveal: Reveal) -> tuple[Decision, bool]:
    lines = page.lines[section.start : section.end]
    heading = _HEADING.match(section.title)
    stated = PROMOTE.sub("", heading[2] if heading else section.title).strip()
    struck = section.title.startswith("~~") and stated.endswith("~~")
    stated = stated.removeprefix("~~").removesuffix("~~") if struck else stated
    text = reveal(stated) or stated
    fields: dict[str, list[str]] = {}
    for number in range(section.start + 1, section.end):
        if found := _FIELD.match(page.lines[number]):
            value = _joined(page, number, found[2]) if found[1].lower() == "why" else found[2].rstrip()
            fields.setdefault(found[1].lower(), []).append(value)

    def field(key: str) -> str:
        return fields.get(key, [""])[0]

    said = _SAID.match(field("said by"))
    voice = Voice(said[1].lower()) if said and said[1].lower() in set(Voice) else Voice.USER
    source = read_source(said[3], said[4]) if said and said[3] else None
    quote = reveal(" ".join(line[1:].strip() for line in lines if line.startswith(">")))
    key = normal_id(heading[1]) if heading else ids_for(text, None)[0]
    stated_status = field("status").lower()
    given = Status.RETIRED if struck else status_of(stated_status)
    status = given or Status.IN_FORCE
    marks: list[re.Match[str]] = []
    for line in lines:
        if not line.startswith(">"):
            marks += PROMOTE.finditer(re.sub("`[^`]*`", "", line))
    decision = Decision(
        id=key,
        text=text,
        why=unescape(field("why")),
        passage=Passage(quote, voice, source, bool(said and said[2]), reveal(field("in reply to"))),
        rejected=tuple(map(unescape, fields.get("rejected", ()))),
        replaces=_reference(field("replaces")),
        lasting=bool(marks) or field("lasting").lower() in ("yes", "true", "ja"),
        status=status,
        superseded_by=_reference(stated_status) if status is Status.SUPERSEDED else None,
        when=field("when"),
        workpaper=name,
        whitepapers=(),
        promote_to=next((f"WH-{int(mark[1]):03}" for mark in reversed(marks) if mark[1]), None),
        edited=bool(source and reveal(stated)) and not is_masked(text) and key not in ids_for(clean_line(text), source),
        disputes=_reference(field("conflicts with")),
        restored_over=_reference(field("restored over")),
        is_question=status is Status.OPEN or stated_status.endswith(_WAS_OPEN),
        checks=tuple(_checks(fields)),
        author=unescape(field("author")),
        corrected=field("corrected"),
    )
    if decision.edited:
        decision = replace(decision, rejected=tuple(one for one in decision.rejected if not _names(text, one)))
    return decision, given is Status.IN_FORCE


def _checks(fields: dict[str, list[str]]) -> Iterator[Check]:
    for kind in CHECK_KINDS:
        for proposed in (False, True):
            for value in fields.get(f"{kind} (proposed)" if proposed else kind, ()):
                for what in re.findall("`([^`]+)`", value) or value.split(","):
                    if what.strip():
                        yield Check(kind, what.strip(), proposed)


def set_checks(page: Page, key: str, checks: Sequence[Check]) -> None:
    for kind in CHECK_KINDS:
        for proposed in (False, True):
            listed = ", ".join(f"`{one.what}`" for one in checks if (one.kind, one.proposed) == (kind, proposed))
            set_field(page, key, kind.capitalize() + " (proposed)" * proposed, listed)


def _reference(value: str) -> str | None:
    return normal_id(found[0]) if (found := _REFERENCE.search(value)) else None


def find_entry(page: Page, key: str) -> MarkdownSection | None:
    """An entry that a person typed without an ID gets its ID written now, since it is about to be changed."""
    for section in page.sections:
        if (heading := _HEADING.match(section.title)) and normal_id(heading[1]) == key:
            return section
    for number in page.body(PaperSection.DECISIONS):
        if not (typed := re.match(r"(###|[-*+])\s+(.*)", page.lines[number])):
            continue
        stated = one_line(typed[2]) if typed[1] == "###" else _joined(page, number, typed[2])
        if ids_for(unescape(PROMOTE.sub("", stated).strip()), None)[0] == key:
            if typed[1] == "###":
                page.splice(number, number + 1, [f"### {key}: {stated}"])
            else:
                page.splice(number, number + 1 + len(_continuation(page, number)), [])
                page.add(PaperSection.DECISIONS, [f"### {key}: {stated}"])
            return find_entry(page, key)
    return None


def set_field(page: Page, key: str, name: str, value: str) -> None:
    """An empty `value` removes the field."""
    if (entry := find_entry(page, key)) is None:
        return
    line = [f"- **{name}:** {value}"] if value else []
    fields = {n: found[1] for n in range(entry.start, entry.end) if (found := _FIELD.match(page.lines[n]))}
    if own := [number for number, label in fields.items() if label.lower() == name.lower()]:
        page.splice(own[0], own[0] + 1 + (len(_continuation(page, own[0])) if name == "Why" else 0), line)
    elif fields:
        page.splice(min(fields), min(fields), line)
    elif line:
        at = end_of_content(page.lines, entry.start, entry.end)
        page.splice(at, at, ["", *line])


def unreject(page: Page, key: str, text: str) -> None:
    """An option that the entry's new `text` names is rejected no more. Its line stays, under another label."""
    entry = find_entry(page, key)
    for number in range(entry.start, entry.end) if entry else ():
        field = _FIELD.match(page.lines[number])
        if field and field[1].lower() == "rejected" and _names(text, unescape(field[2])):
            page.lines[number] = f"- **Rejected at first:** {field[2]}"


def _names(text: str, option: str) -> bool:
    """By the option's own words: those before a colon, a bracket or a dash, which lead to its reason."""
    name = re.split(r"[:(,;]| [-–—] ", option)[0].strip(" .")
    return bool(name and re.search(rf"(?<!\w){re.escape(name)}(?![\w+#])", text, re.IGNORECASE))


def status_line(decision: Decision, ended: str = "") -> str:
    """The status of an entry that has `ended` so, or that stands. A question comes back as one, so it says that."""
    return ended + _WAS_OPEN * decision.is_question if ended else "open" * decision.is_question


def set_undone(page: Page, decision: Decision, undone: bool) -> None:
    set_field(page, decision.id, "Status", status_line(decision, "undone" * undone))
