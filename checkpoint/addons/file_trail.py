"""Which files the steps have read, changed and removed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import PurePath, PureWindowsPath

from aams.disk.git import GitSilent
from aams.records import Action, Touch
from aams.secrets import redact
from aams.text.plain import one_line
from checkpoint.addons.addon import Addon
from checkpoint.brief.sections import Rank, Section, first_that_fit
from checkpoint.conversation.step import Step
from checkpoint.storage.parts import part

MOST_FILES = 200  # in a chat's state; the workpaper keeps them all
_MOST_SHOWN = 10
_STATES = {"?": "new", "A": "new", "D": "deleted", "U": "in conflict"}  # by git's letter


@part("files")
@dataclass
class Trail:
    files: dict[str, Action] = field(default_factory=dict)  # the latest last
    unwritten: list[tuple[str, Action]] = field(default_factory=list)  # touches that the workpaper doesn't have yet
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
            name, trail = redact(self.project.shown(path)), self.chat.part(Trail)
            if touch.action != "read" and trail.changed_at.get(name, 0) < number:
                trail.changes[name], trail.changed_at[name] = trail.changes.get(name, 0) + 1, number
            self._note(name, touch.action)

    def changed_most(self) -> str:
        changes = self.chat.part(Trail).changes
        return max(reversed(changes), key=changes.__getitem__, default="")

    def changed_since(self, number: int) -> list[str]:
        return [name for name, at in self.chat.part(Trail).changed_at.items() if at > number]

    def touches(self) -> list[Touch]:
        self._notice_removals()
        return [Touch(*pair) for pair in self.chat.part(Trail).files.items()]

    def unwritten(self) -> list[Touch]:
        return [Touch(*pair) for pair in self.chat.part(Trail).unwritten]

    def mark_unwritten(self) -> None:
        trail = self.chat.part(Trail)
        trail.unwritten = list(trail.files.items())

    def brief(self) -> Sequence[Section]:
        """The latest first, after the one that was changed most. Of a repository's files, git tells."""
        most = self.changed_most()
        touches = sorted(self.touches(), key=lambda touch: touch.path == most)[::-1]
        heading, states = (
            "Changed files",
            {touch.path: str(touch.action) for touch in touches if touch.action != "read"},
        )
        if (told := self._from_git()) is not None:
            outside = {path: action for path, action in states.items() if PureWindowsPath(path).anchor}
            states = {path: told[path] for path in states if path in told} | outside | told
            heading = "Files that differ from HEAD, as git tells"
        changed = [f"- {one_line(path)} ({state})" for path, state in islice(states.items(), _MOST_SHOWN)]
        changed += [f"({len(states) - _MOST_SHOWN} more)"] * (len(states) > _MOST_SHOWN)
        others = [
            f"- {one_line(touch.path)}" for touch in touches if touch.path not in states and touch.action != "deleted"
        ]
        branch = [redact(one_line(self.project.tree.branch))] if self.project.tree.branch else []
        return [
            Section("The branch", Rank.NEEDED, partial(first_that_fit, branch)),
            Section(heading, Rank.NEEDED, partial(first_that_fit, changed or ["(none)"] * (told is not None))),
            Section("Other files that were opened", Rank.REST, partial(first_that_fit, others[:_MOST_SHOWN])),
        ]

    def _from_git(self) -> dict[str, str] | None:
        files = self.project.tree.files
        if not files.git or not (self.chat.session.number > 1 or self.chat.state.workpaper):
            return None  # a new chat's brief has no working state
        try:
            changes = files.git.changes(but=files.folder)
        except GitSilent as error:
            self.project.event_later(self.chat, "git", cause=str(error))
            return None
        return {redact(path): _STATES.get(code.strip()[:1], "edited") for path, code in changes.items()}

    def mark_written(self) -> None:
        self.chat.part(Trail).unwritten = []

    def _note(self, name: str, action: Action) -> None:
        trail = self.chat.part(Trail)
        earlier = trail.files.pop(name, None)
        trail.files[name] = earlier if earlier and earlier != "deleted" and action == "read" else action
        trail.unwritten = [*(pair for pair in trail.unwritten if pair != (name, action)), (name, action)]
        if len(trail.files) > MOST_FILES:
            oldest = next(path for path in trail.files if path != self.changed_most())
            for known in (trail.files, trail.changes, trail.changed_at):
                known.pop(oldest, None)
            reads = [pair for pair in trail.unwritten if pair[1] == "read"][:-MOST_FILES]
            trail.unwritten = [pair for pair in trail.unwritten if pair not in reads]
        others = [other for other in trail.on_disk if other != name and other in trail.files]
        trail.on_disk = [*others, name] if self._exists(name) else others

    def _notice_removals(self) -> None:
        """A script, a checkout or the person can remove a file without a step that names it."""
        for name in self.chat.part(Trail).on_disk:
            if not self._exists(name):
                self._note(name, "deleted")

    def _exists(self, name: str) -> bool:
        """Only inside the project."""
        path = PureWindowsPath(name)  # knows both separators, and both kinds of root
        return not path.anchor and ".." not in path.parts and os.path.lexists(self.project.folder / name)
