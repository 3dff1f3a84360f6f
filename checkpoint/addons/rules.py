"""Stops a call that would change a protected path or run a forbidden command. It stops mistakes, and is no sandbox."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from aams.records import Check
from aams.secrets import redact
from aams.text.plain import shorten
from checkpoint.addons.addon import Addon, Answer, Note, Outgoing
from checkpoint.conversation.step import Step
from checkpoint.entries import checks
from checkpoint.entries.record import Entry
from checkpoint.entries.wording import cited, line
from checkpoint.prompts import render
from checkpoint.storage.parts import part

_MOST_PATHS = 5000  # that one pattern or folder is expanded to
# Only the user's words found a check or lift one, so the agent may not do it in their name.
_LIFTING = [
    Check("forbids", f"baton {order}")
    for order in (
        "retire",
        "correct",
        "restore",
        "approve",
        "memory retire",
        "memory undo",
        "memory forget",
        "memory edit",
    )
]


class _Breach(NamedTuple):
    entry: Entry
    does: str  # what the call does, as in "changes vendor/a.py"

    @property
    def key(self) -> str:
        return f"{self.entry.id} {self.does}"


@part("stops")
@dataclass
class Stops:
    """A subagent's are kept with its parent, where the person can answer."""

    asked: int = 0  # the person's message since which `keys` are counted
    keys: list[str] = field(default_factory=list)  # the breaches that were stopped
    latest: list[str] = field(default_factory=list)  # those of the last reply that had any
    allowed: list[str] = field(default_factory=list)  # these pass once
    untold: bool = False  # the model doesn't know of that yet

    def allow(self) -> list[str]:
        """Returns what is allowed now."""
        self.allowed, self.latest, self.untold = self.latest, [], bool(self.latest)
        return [key.partition(" ")[2] for key in self.allowed]


@part("last_stop")
@dataclass
class _LastReply:
    rules: list[str] = field(default_factory=list)  # the entries under which its calls were stopped


class Rules(Addon):
    name = "checking the rules"

    def before_call(self, step: Step) -> Answer | None:
        (just_stopped, stopped_before), stops = self._earlier, self._stops
        breaches = list(dict.fromkeys(self._breaches(step))) if step.files or step.command else []
        refused = [breach for breach in breaches if breach.key not in stops.allowed]
        if not refused:
            used = {breach.key for breach in breaches}
            stops.allowed = [key for key in stops.allowed if key not in used]
            return None
        entry, does = first = refused[0]
        insists = entry.id in just_stopped or first.key in stopped_before
        this_reply = self.chat.part(_LastReply).rules
        stops.latest = [*(stops.latest if this_reply else ()), *(breach.key for breach in refused)]
        stops.keys = [*stops.keys, first.key][-64:]
        this_reply.append(entry.id)
        self.project.event(self.chat, "stop", id=entry.id, does=does, ended=insists)
        what = f"a call that {does}, against {entry.id} ({shorten(cited(entry), 200)})"
        ways = f"`baton: allow` lets it through once, and `baton: retire {entry.id}` lifts the rule."
        if not insists or self.chat.state.parent:
            self.project.notify(self.project.chats.root(self.chat), f"Stopped {what}. {ways}")
        ending = f"Baton ended this turn: the model insists on {what}. Shall it go ahead? {ways}" if insists else ""
        return Answer(render("stopped", does=does, rule=line(self.project.entries, entry)), ending)

    def annotate(self, turn: Outgoing) -> Note | None:
        stops = self.chat.part(Stops)
        if not (stops.untold and stops.allowed):
            return None
        allowed = "; ".join(key.partition(" ")[2] for key in stops.allowed)
        note = turn.last_word(f"[Baton] The user has allowed, for once, the call that {allowed}.")
        stops.untold = note is None
        return note

    @cached_property
    def _stops(self) -> Stops:
        root = self.project.chats.root(self.chat)
        stops = root.part(Stops)
        if stops.asked != root.seen.asked:
            stops.asked, stops.keys, self.chat.part(_LastReply).rules = root.seen.asked, [], []
        return stops

    @cached_property
    def _earlier(self) -> tuple[list[str], list[str]]:
        """Before this reply: the entries under which the last one was stopped, and all breaches that were."""
        keys, last = list(self._stops.keys), self.chat.part(_LastReply)
        rules, last.rules = last.rules, []
        return rules, keys

    def _breaches(self, step: Step) -> Iterator[_Breach]:
        holding = list(checks.holding(self.project.entries))
        paths = list(self._changed(step)) if holding else []
        for entry, check in holding:
            if check.kind == "protects":
                for path in islice(filter(_spec(check.what).match_file, paths), 1):
                    yield _Breach(entry, f"changes {redact(path)}")
            for words in step.commands:
                if check.kind == "forbids" and checks.runs(check, words):
                    yield _Breach(entry, f"runs `{check.what}`")
                if any(checks.runs(order, words) for order in _LIFTING) and (entry.id in words or "undo" in words):
                    yield _Breach(entry, "lifts a check")
            home = self.project.entries.file_of(entry)
            if home and self.project.shown(home) in paths and not any(words[:1] == ("git",) for words in step.commands):
                yield _Breach(entry, "changes the file that holds the rule's check")

    def _changed(self, step: Step) -> Iterator[str]:
        """From the project's folder. A pattern or a folder stands for itself, and for the files that it has now."""
        folder = self.project.folder
        named = [touch.path for touch in step.files if touch.action != "read"]
        for path in filter(None, map(self.within_project, [*named, *step.changes])):
            yield path
            found = glob.iglob(path, root_dir=folder, recursive=True) if glob.has_magic(path) else [path]  # noqa: PTH207
            for name in islice(found, _MOST_PATHS):
                yield Path(name).as_posix()
                if (real := (folder / name).resolve()).is_relative_to(self.project.tree.project):
                    yield self.project.shown(real)
                if step.command and name != "." and (real.is_dir() or not (real.exists() or real.suffix)):
                    yield f"{name}/"
                if step.command and real.is_dir():
                    yield from islice(_files_in(folder, name), _MOST_PATHS)


def _files_in(folder: Path, name: str) -> Iterator[str]:
    for place, folders, files in os.walk(folder / name):
        folders[:] = [one for one in folders if one != ".git"]
        yield from (Path(os.path.relpath(Path(place, file), folder)).as_posix() for file in files)


@lru_cache(maxsize=256)
def _spec(pattern: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([pattern])
