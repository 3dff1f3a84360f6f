"""Which files the steps have read, changed and removed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath, PureWindowsPath

from aams.records import Action, Touch
from aams.secrets import redact
from aams.text.plain import one_line
from checkpoint.addons.addon import Addon
from checkpoint.brief.sections import Rank, Section, first_that_fit
from checkpoint.conversation.step import Step
from checkpoint.storage.parts import part

MOST_FILES = 200  # in a chat's state; the workpaper keeps them all
_MOST_SHOWN = 20


@part("files")
@dataclass
class _Trail:
    files: dict[str, Action] = field(default_factory=dict)  # the latest last
    unlaid: list[tuple[str, Action]] = field(default_factory=list)  # touches that the workpaper doesn't have yet
    changes: dict[str, int] = field(default_factory=dict)  # how often each was changed
    changed_at: dict[str, int] = field(default_factory=dict)  # and by which message last
    on_disk: list[str] = field(default_factory=list)  # those that Baton has seen there; its client may run elsewhere


class FileTrail(Addon):
    name = "noting the files"

    def observe(self, step: Step, number: int) -> None:
        """A call counts once it has had its effect. One that is written into a reply may never get an outcome."""
        if outcome := step.outcome:
            happened = not outcome.refused and (step.kind == "command" or not outcome.failed)
        else:
            happened = not step.call.get("id")
        for touch in step.files if happened else ():
            path = PureWindowsPath(touch.path) if "\\" in touch.path else PurePath(touch.path)
            name, trail = redact(self.project.shown(path)), self.chat.part(_Trail)
            if touch.action != "read" and trail.changed_at.get(name, 0) < number:
                trail.changes[name], trail.changed_at[name] = trail.changes.get(name, 0) + 1, number
            self._note(name, touch.action)

    def changed_most(self) -> str:
        changes = self.chat.part(_Trail).changes
        return max(reversed(changes), key=changes.__getitem__, default="")

    def changed_since(self, number: int) -> list[str]:
        return [name for name, at in self.chat.part(_Trail).changed_at.items() if at > number]

    def touches(self) -> list[Touch]:
        self._notice_removals()
        return [Touch(*pair) for pair in self.chat.part(_Trail).files.items()]

    def unlaid(self) -> list[Touch]:
        return [Touch(*pair) for pair in self.chat.part(_Trail).unlaid]

    def mark_unlaid(self) -> None:
        trail = self.chat.part(_Trail)
        trail.unlaid = list(trail.files.items())

    def brief(self) -> Sequence[Section]:
        """The latest first, after the one that was changed most."""
        most = self.changed_most()
        touches = sorted(self.touches(), key=lambda touch: touch.path == most)[::-1]
        changed = [f"- {one_line(touch.path)} ({touch.action})" for touch in touches if touch.action != "read"]
        read = [f"- {one_line(touch.path)} (read)" for touch in touches if touch.action == "read"]
        return [
            Section("Changed files", Rank.NEEDED, partial(first_that_fit, changed[:_MOST_SHOWN])),
            Section("Files that were only read", Rank.REST, partial(first_that_fit, read[:_MOST_SHOWN])),
        ]

    def mark_laid(self) -> None:
        self.chat.part(_Trail).unlaid = []

    def _note(self, name: str, action: Action) -> None:
        trail = self.chat.part(_Trail)
        earlier = trail.files.pop(name, None)
        trail.files[name] = earlier if earlier and earlier != "deleted" and action == "read" else action
        trail.unlaid = [*(pair for pair in trail.unlaid if pair != (name, action)), (name, action)]
        if len(trail.files) > MOST_FILES:
            oldest = next(path for path in trail.files if path != self.changed_most())
            for known in (trail.files, trail.changes, trail.changed_at):
                known.pop(oldest, None)
            reads = [pair for pair in trail.unlaid if pair[1] == "read"][:-MOST_FILES]
            trail.unlaid = [pair for pair in trail.unlaid if pair not in reads]
        others = [other for other in trail.on_disk if other != name and other in trail.files]
        trail.on_disk = [*others, name] if self._exists(name) else others

    def _notice_removals(self) -> None:
        """A script, a checkout or the person can remove a file without a step that names it."""
        for name in self.chat.part(_Trail).on_disk:
            if not self._exists(name):
                self._note(name, "deleted")

    def _exists(self, name: str) -> bool:
        """Only inside the project."""
        path = PureWindowsPath(name)  # knows both separators, and both kinds of root
        return not path.anchor and ".." not in path.parts and os.path.lexists(self.project.folder / name)
