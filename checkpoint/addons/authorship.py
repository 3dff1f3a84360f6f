"""An entry that the agent writes into the documents with its own tools is marked as the agent's."""

from dataclasses import dataclass

import orjson

from aams.records import AGENT, Decision
from aams.text.plain import one_line
from checkpoint.addons.addon import Addon
from checkpoint.conversation.message import digest
from checkpoint.conversation.step import Step
from checkpoint.entries.record import Entry
from checkpoint.storage.parts import part

_COMPARED = 40  # characters of an entry's words


@part("authorship")
@dataclass
class _Before:
    entries: list[int] | None = None  # a hash of each, from before a call that may write to the documents


class Authorship(Addon):
    name = "noting who wrote an entry"

    def before_call(self, step: Step) -> None:
        if self._may_write(step):
            self.chat.part(_Before).entries = list(map(_hash, self.project.entries.all()))

    def observe(self, step: Step, number: int) -> None:
        if not (step.outcome and not step.outcome.refused and self._may_write(step)):
            return
        state, entries = self.chat.part(_Before), self.project.entries
        if number < self.chat.session.opened:
            return  # a step of the past, which is only read again
        written, replaced = one_line(_arguments(step)), one_line(" ".join(step.replaced))
        before = set(state.entries or ())
        for entry in list(entries.all()):
            words = one_line(entry.text if entry.edited else entry.passage.text or entry.text)[:_COMPARED]
            is_typed = (entry.edited or not entry.passage.source) and not entry.stored.author and words not in replaced
            is_new = is_typed if state.entries is None else _hash(entry) not in before
            if (
                is_new
                and entry.stands
                and entry.other != AGENT
                and (words in written or self._changes_file(step, entry))
            ):
                with self.project.tree.deferred():
                    store = entries.documents if isinstance(entry.stored, Decision) else entries.memory
                    store.set_author(entry.id, AGENT)

    def _may_write(self, step: Step) -> bool:
        root = self.project.shown(self.project.tree.root)
        changed = [self.within_project(touch.path) for touch in step.files if touch.action != "read"]
        return any(path.startswith(f"{root}/") for path in changed) or root in step.command

    def _changes_file(self, step: Step, entry: Entry) -> bool:
        """Only for a rewording, of which the call may hold a single word."""
        home = self.project.entries.file_of(entry)
        paths = [self.within_project(touch.path) for touch in step.files if touch.action != "read"]
        is_known = self.chat.part(_Before).entries is not None
        return is_known and entry.edited and home is not None and self.project.shown(home) in paths


def _hash(entry: Entry) -> int:
    return digest(entry.id, entry.words, entry.stored.author)


def _arguments(step: Step) -> str:
    try:
        given = orjson.loads(step.call["function"]["arguments"])
    except (KeyError, orjson.JSONDecodeError):
        return step.command
    return orjson.dumps(given).decode().replace("\\n", " ").replace('\\"', '"')
