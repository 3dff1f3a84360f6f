"""What Baton has seen of a model. Nothing is guessed from its name."""

from dataclasses import dataclass

_IGNORED_TOOLS = 2  # after so many rituals without a tool call, a model is asked for text at once


@dataclass
class Habits:
    toolless: bool = False  # its server refuses tools
    ignored_tools: int = 0  # rituals in a row without a tool call; negative once it has made one
    cold: bool = False  # it loses its prompt cache to a side turn

    @property
    def may_call_tools(self) -> bool:
        return not self.toolless and self.ignored_tools < _IGNORED_TOOLS

    @property
    def calls_tools(self) -> bool:
        return self.ignored_tools < 0

    def learn(self, called_tools: bool | None, level: str) -> None:
        if called_tools:
            self.ignored_tools = -2 * _IGNORED_TOOLS  # it can; silence may mean that nothing was new
        elif called_tools is False and level == "text":
            self.ignored_tools += 1
