"""A running window keeps the words of an entry that has since changed, so the model is told, once in each session."""

import re

from aams.records import Status
from aams.text.plain import one_line, shorten
from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.entries.record import Entry
from checkpoint.entries.wording import remark

_TOLD = re.compile(r'^\[Baton\] On (\S+), ".*?": (\[.*)$', re.MULTILINE)
_RESTORED = "[the user has restored this, so it holds again]"
_MOST = 8  # in one note; the others follow with the next message


class Corrections(Addon):
    name = "telling the corrections"

    def annotate(self, turn: Outgoing) -> Note | None:
        entries = self.project.entries
        attached = "\n".join(
            entry.adjustments.attachment for entry in turn.view.entries if entry.adjustments.attachment
        )
        added, told = f"{self.chat.session.brief}\n{attached}", dict(_TOLD.findall(attached))
        flat = one_line(added) if entries.changed() else ""
        in_view = {entry.number for entry in turn.view.entries}
        news: list[tuple[Entry, str]] = []
        for entry in entries.changed():
            source, now = entry.passage.source, remark(entries, entry)
            is_said = source is not None and source.chat == self.chat.id and source.number in in_view
            is_quoted = bool(entry.passage.text) and one_line(entry.passage.text) in flat
            is_listed = entry.id in added and not (entry.stands and one_line(entry.text) in flat)
            is_known = told[entry.id] == now if entry.id in told else now in added and not is_said
            if (is_said or is_listed or (is_quoted and self._is_of_task(entry))) and not (is_known or self._saw(entry)):
                news.append((entry, now))
        for entry in filter(None, map(entries.get, told)):
            if entry.stands and not entry.edited and told[entry.id] != _RESTORED:
                news.append((entry, _RESTORED))
        lines = [
            f'[Baton] On {entry.id}, "{shorten(one_line(entry.passage.text or entry.text), 200)}": {now}'
            for entry, now in news[:_MOST]
        ]
        return turn.last_word("\n".join(lines)) if lines else None

    def _is_of_task(self, entry: Entry) -> bool:
        paper = self.project.documents.workpaper(self.chat.state.workpaper or "")
        source = entry.passage.source
        return source is not None and source.chat in (self.chat.id, *(paper.chats if paper else ()))

    def _saw(self, entry: Entry) -> bool:
        """The model needs no note on what was replaced, or taken back, in its own chat."""
        successor = self.project.entries.get(entry.successor)
        source = successor.passage.source if successor else entry.passage.source
        is_here = source is not None and source.chat == self.chat.id
        return is_here and (entry.status is Status.UNDONE or (successor is not None and not successor.edited))
