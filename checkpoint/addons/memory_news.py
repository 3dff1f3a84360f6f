"""Tells the user what a model has replaced in the memory, in the next reply of any chat of theirs."""

from checkpoint.addons.addon import Addon, Outgoing


class MemoryNews(Addon):
    name = "telling of changes to the memory"

    def annotate(self, turn: Outgoing) -> None:
        self.tell()

    def tell(self) -> None:
        for notice in () if self.chat.state.parent else self.project.memory.news.take():
            self.project.notify(self.chat, notice)
