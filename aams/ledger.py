"""The ledger: decisions as they stand in a workpaper, and what they add up to over all documents."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from aams.entries import SOURCE, Reveal, read_source, write_source, written
from aams.headings import Page, Part
from aams.markdown import Section, clean_line, end_of_content, unescape
from aams.names import short_id
from aams.records import Decision, Draft, Passage, Source, Status, Voice

ID = re.compile(r"\bD-[a-z2-9][2-9][a-z2-9]{4}\b")
PROMOTE = re.compile(r"(?<!\\)\[PROMOTE\s*(?:(?:→|-+>)\s*(WH-\w+)?)?\s*\]", re.IGNORECASE)
_HEADING = re.compile(r"(D-\w{4,12})\b[\s:.–—-]*(.*)", re.IGNORECASE)
_FIELD = re.compile(r"(?:[-*] +)?\*\*([\w ]+?)(?::\*\*|\*\*:)\s*(.*?)\s*$")
_SAID = re.compile(rf"(\w+)(?:, (part of )?{SOURCE})?")
_REFERENCE = re.compile(r"D-\w+", re.IGNORECASE)


def ids_for(text: str, source: Source | None) -> tuple[str, str]:
    """From the content, so that two branches never clash. The second is for a decision that is made anew."""
    return f"D-{short_id(text)}", f"D-{short_id(text, str(source))}"


def normal_id(key: str) -> str:
    return f"D-{key.strip()[2:].lower()}" if key.strip()[:2].upper() == "D-" else key


def entry_lines(key: str, text: str, draft: Draft, quote: str, when: str) -> list[str]:
    """`text` and `quote` come as they are to be written."""
    passage = draft.passage
    where = f", {'part of ' * passage.partial}{write_source(passage.source)}" if passage.source else ""
    fields = [
        ("Status", "open" * draft.open),
        ("Why", written(draft.why)),
        *(("Rejected", written(option)) for option in draft.rejected),
        ("Replaces", draft.replaces),
        ("Lasting", "[PROMOTE]" * draft.lasting),
        ("When", when),
        ("Said by", f"{passage.voice}{where}"),
    ]
    lines = [f"### {key}: {text}", "", *(f"- **{name}:** {value}" for name, value in fields if value)]
    return [*lines, "", f"> {quote}"] if quote else lines


def read_decisions(page: Page, name: str, ours: bool, reveal: Reveal) -> Iterator[tuple[Decision, bool]]:
    """Each entry as it is written, and whether a person has pinned it as in force."""
    inside = page.body(Part.DECISIONS) if ours else range(0)
    first = next((section.start for section in page.sections if section.start in inside), inside.stop)
    for number in range(inside.start, first):  # a person's own bullet points
        if page.lines[number].startswith(("- ", "* ")) and number not in page.fenced:
            yield _read(page, Section(page.lines[number][2:], 3, number, number + 1), name, reveal)
    for section in page.sections:
        if section.level > 1 and (
            ID.match(normal_id(section.title[:8])) or (section.level == 3 and section.start in inside)
        ):
            yield _read(page, section, name, reveal)


def _read(page: Page, section: Section, name: str, reveal: Reveal) -> tuple[Decision, bool]:
    lines = page.lines[section.start : section.end]
    heading = _HEADING.match(section.title)
    stated = PROMOTE.sub("", heading[2] if heading else section.title).strip()
    text = reveal(stated) or stated
    fields: dict[str, list[str]] = {}
    for found in filter(None, map(_FIELD.match, lines[1:])):
        fields.setdefault(found[1].lower(), []).append(found[2])

    def field(key: str) -> str:
        return fields.get(key, [""])[0]

    said = _SAID.match(field("said by"))
    voice = Voice(said[1].lower()) if said and said[1].lower() in set(Voice) else Voice.USER
    source = read_source(said[3], said[4]) if said and said[3] else None
    quote = reveal(" ".join(line[1:].strip() for line in lines if line.startswith(">")))
    key = normal_id(heading[1]) if heading else ids_for(text, None)[0]
    stated_status = field("status").lower()
    status = next((each for each in Status if stated_status.startswith(each)), Status.IN_FORCE)
    replaces, successor = (_REFERENCE.search(value) for value in (field("replaces"), stated_status))
    marks = [mark for line in lines if line[:1] != ">" for mark in PROMOTE.finditer(re.sub("`[^`]*`", "", line))]
    decision = Decision(
        id=key,
        text=text,
        why=unescape(field("why")),
        passage=Passage(quote, voice, source, bool(said and said[2])),
        rejected=tuple(map(unescape, fields.get("rejected", ()))),
        replaces=normal_id(replaces[0]) if replaces else None,
        lasting=bool(marks) or field("lasting").lower() in ("yes", "true", "ja"),
        status=status,
        superseded_by=normal_id(successor[0]) if successor and status is Status.SUPERSEDED else None,
        when=field("when"),
        workpaper=name,
        whitepapers=(),
        promote_to=next((mark[1].upper() for mark in reversed(marks) if mark[1]), None),
        edited=bool(source and reveal(stated)) and key not in ids_for(clean_line(text), source),
    )
    return decision, stated_status.startswith(Status.IN_FORCE)


def find_entry(page: Page, key: str) -> Section | None:
    """An entry that a person typed without an ID gets its ID written now, since it is about to be changed."""
    for section in page.sections:
        if (heading := _HEADING.match(section.title)) and normal_id(heading[1]) == key:
            return section
    for number in page.body(Part.DECISIONS):
        typed = re.match(r"(?:###|[-*]) +(.*)", page.lines[number])
        if typed and ids_for(unescape(PROMOTE.sub("", typed[1]).strip()), None)[0] == key:
            if page.lines[number].startswith("#"):
                page.splice(number, number + 1, [f"### {key}: {typed[1]}"])
            else:
                page.splice(number, number + 1, [])
                page.add(Part.DECISIONS, [f"### {key}: {typed[1]}"])
            return find_entry(page, key)
    return None


def set_field(page: Page, key: str, name: str, value: str) -> None:
    """An empty `value` removes the field."""
    if (entry := find_entry(page, key)) is None:
        return
    line = [f"- **{name}:** {value}"] if value else []
    fields = {n: found[1] for n in range(entry.start, entry.end) if (found := _FIELD.match(page.lines[n]))}
    if own := [number for number, label in fields.items() if label.lower() == name.lower()]:
        page.splice(own[0], own[0] + 1, line)
    elif fields:
        page.splice(min(fields), min(fields), line)
    elif line:
        at = end_of_content(page.lines, entry.start, entry.end)
        page.splice(at, at, ["", *line])


def settle(entries: Iterable[tuple[Decision, bool]], stated_in: Mapping[str, tuple[str, ...]]) -> list[Decision]:
    """The ledger, oldest first. An entry's `Replaces` is what supersedes, so one write is enough for both."""
    found: dict[str, Decision] = {}
    pinned = set()
    for decision, is_pinned in sorted(entries, key=lambda entry: entry[0].when):
        # Two branches may have recorded the same decision. A copy that says more than "in force" wins.
        if decision.id not in found or decision.status is not Status.IN_FORCE:
            found[decision.id] = decision
        if is_pinned:
            pinned.add(decision.id)
    withdrawn = {key for key, decision in found.items() if decision.status is Status.UNDONE}
    successors = {d.replaces: key for key, d in found.items() if d.replaces != key and key not in withdrawn}
    settled = []
    for key, decision in found.items():
        if decision.status not in (Status.UNDONE, Status.RETIRED) and key not in pinned:
            if key in successors and decision.superseded_by != successors[key]:
                decision = replace(decision, status=Status.SUPERSEDED, superseded_by=successors[key])
            elif decision.superseded_by in withdrawn:
                decision = replace(decision, status=Status.IN_FORCE, superseded_by=None)
        settled.append(replace(decision, whitepapers=stated_in[key]) if key in stated_in else decision)
    return settled
