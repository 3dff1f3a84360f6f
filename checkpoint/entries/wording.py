"""How an entry reads in a prompt, a notice and a list. The model's wording never stands in place of the passage."""

import re

from aams.memory.entry import MemoryRecord, Origin
from aams.records import AGENT, Decision, Source, Status, Voice
from aams.text.plain import one_line, shorten
from checkpoint.entries.book import Entries
from checkpoint.entries.record import Entry
from checkpoint.search.statements import GAP

VOICES = {
    Voice.USER: "user",
    Voice.ASSISTANT: "assistant",
    Voice.TOOL: "tool output",
    Voice.AGENT: "parent agent",
    Voice.CLIENT: "client program",
}
_READING = 300  # characters of the model's wording
_CITED = 240  # characters of an entry in a notice


def cited(entry: Entry) -> str:
    """An entry on one line, for a list or a notice."""
    if isinstance(entry.stored, Decision):
        return entry.stored.cited
    return one_line(entry.words if entry.edited or not entry.passage.text else f'"{entry.words}"')


def line(entries: Entries, entry: Entry, with_reading: bool = False) -> str:
    """An entry as a prompt shows it. Further lines are indented, so that no text can pass for a line of Baton's."""
    stored, words = entry.stored, entry.words
    speaker = "user" if entry.is_users else VOICES[entry.passage.voice]
    if not (entry.edited or entry.passage.text) and (entry.passage.source or not entry.is_users):
        speaker = "the model's unverified wording"
    if entry.other == AGENT:
        speaker = "written into the documents by the assistant, not by the user"
    elif entry.other:
        who = "" if entry.is_users else f"{speaker}, in a chat of "
        speaker = f"from the repository, not from this user: {who}{shorten(one_line(entry.other), 60)}"
    if isinstance(stored, MemoryRecord) and stored.basis is Origin.IMPORT and stored.topic:
        words = f"{stored.topic}: {words}"  # a heading may be "Never do this"
    notes = [entry.id if entry.kind == "decision" else f"{entry.kind} {entry.id}"]
    if entry.status is Status.OPEN:
        notes = [f"open question {entry.id}"]
    # A reply may be a no, so nothing of the model's is shown with one.
    if with_reading and not (entry.edited or entry.passage.proposal):
        if entry.text.casefold().rstrip(".") not in words.casefold():
            notes.append(f"the model's reading: {shorten(entry.text, _READING)}")
        if isinstance(stored, Decision) and stored.rejected:
            notes.append(f"rejected: {shorten(', '.join(stored.rejected), _READING)}")
    if entry.conflicts:
        notes.append(f"CONFLICT with {', '.join(entry.conflicts)}, not settled: ask the user if they can't both hold")
    if isinstance(stored, Decision) and (over := entries.get(stored.restored_over or "")) and over.stands:
        notes.append(f"restored by the user, so it overrides {over.id}")
    return indented(f"- {speaker}: {words} [{'; '.join(notes)}]")


def labelled(entries: Entries, entry: Entry) -> str:
    """An entry as a search result shows it, with its status if it has ended."""
    text = line(entries, entry, with_reading=True)
    if isinstance(entry.stored, Decision) and entry.stored.why:
        text += f" [why: {shorten(entry.stored.why, _READING)}]"
    if not entry.stands:
        return f"{text} {remark(entries, entry)}"
    return f"{text} [expired]" if "" < entry.expires <= entries.memory.now() else text


def remembered(entries: Entries, query: str, most: int) -> list[str]:
    """The facts, skills and rules that match, also those that have ended."""
    found = [entry for entry in entries.search(query, 4 * most) if not entry.task]
    return [one_line(labelled(entries, entry)).removeprefix("- ") for entry in found[:most]]


def indented(text: str) -> str:
    return "\n  ".join(filter(str.strip, text.splitlines()))


def remark(entries: Entries, entry: Entry) -> str:
    """What has become of an entry's passage. Empty if it holds as it was said."""
    if entry.status is Status.RETIRED:
        return f"[the user has since retired this ({entry.id}), so it no longer holds]"
    if entry.status is Status.SUPERSEDED:
        new = entries.successor(entry)
        ended = "answered" if entry.kind == "question" else "replaced"
        return f"[{ended} since; what holds now: {one_line(new.words)}]" if new else f"[{entry.id} no longer holds]"
    if entry.status is Status.UNDONE:
        return f"[the user took this back ({entry.id})]"
    if entry.edited:
        return f"[the user has since corrected this; what holds now: {one_line(entry.text)}]"
    return ""


def remarked(entries: Entries, text: str, voice: Voice, source: Source | None) -> str:
    """A message's text with a remark right behind each passage that no longer holds, and nowhere else."""
    for entry in entries.resting_on(source):
        note = remark(entries, entry)
        if (
            not note
            or note in text
            or (entry.stands and not entry.stored.edited)
            or entry.passage.voice is not voice
            or entry.status is Status.UNDONE
        ):
            continue
        # The files have a passage on one line, and may keep none.
        words = entry.passage.text.rpartition(GAP)[2].removesuffix("…").split()
        if found := re.search(r"\s+".join(map(re.escape, words)) or r"\Z", text):
            text = f"{text[: found.end()]} {note}{text[found.end() :]}"
        elif one_line(text).strip("… ") in one_line(entry.passage.text):
            text = f"{text} {note}"
    return text


def notice(entries: Entries, key: str) -> str:
    """Tells the user what a model has done to an entry of theirs, and how to undo it. Empty if it is as it was."""
    if (old := entries.get(key)) is None:
        return ""
    name, undo = "decision" if old.task else "entry", f"To undo: `baton: restore {old.id}`"
    if old.status is Status.RETIRED:
        return f"Your {name} {_with_id(old)} was retired. {undo}"
    if heir := entries.get(old.successor or entries.memory.covered().get(old.id, "")):
        return f"Your {name} {_with_id(old)} was replaced by {_with_id(heir)}. {undo}"
    if old.conflicts:
        return (
            f"The model thinks that {_with_id(entries.named(old.conflicts[-1]))} overturns your {name} "
            f"{_with_id(old)}. Both stay, marked as a conflict. `baton: retire {old.id}` drops yours, and "
            f"`baton: restore {old.id}` confirms it."
        )
    return ""


def _with_id(entry: Entry) -> str:
    return f"{entry.id} ({shorten(cited(entry), _CITED)})"
