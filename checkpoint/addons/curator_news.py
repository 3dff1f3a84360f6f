"""Tells the user what the curator has done to entries of theirs, in the next reply of any chat."""

from checkpoint.addons.addon import Addon, Outgoing
from checkpoint.entries.wording import notice


class CuratorNews(Addon):
    name = "telling of changes to the memory"

    def annotate(self, turn: Outgoing) -> None:
        for key in self.project.memory.take_untold() if turn.request and not self.chat.state.parent else ():
            if text := notice(self.project.entries, key):
                self.project.notify(self.chat, text)
