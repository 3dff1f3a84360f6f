"""Tools that run inside the gateway: from a model's call to the result that it is shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from aams.records import DocumentError
from checkpoint.model import Json
from checkpoint.tools.arguments import Arguments, ToolError


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: object  # JSON text, or already parsed


@dataclass(frozen=True)
class ToolResult:
    ok: bool
    text: str
    failure: str | None = None  # the call was right, and the disk failed


class Toolbox:
    def __init__(self, runs: Mapping[type[Arguments], Callable[[Any], str]]) -> None:
        """Each tool with the code that gets its checked arguments, and that may raise `ToolError`."""
        self._runs = runs
        self.tools = {tool.name: tool for tool in runs}

    @property
    def schemas(self) -> list[Json]:
        return [tool.offer() for tool in self._runs]

    def run(self, call: ToolCall) -> ToolResult:
        tool = self.tools.get(call.name)
        if tool is None:
            return ToolResult(
                False, f"Error: this tool was not run. Only these can be used now: {', '.join(self.tools)}."
            )
        try:
            return ToolResult(True, self._runs[tool](tool.read(call.arguments)))
        except ToolError as error:
            return ToolResult(False, f"Error: {error}. Correct the call to {tool.name} and send it again.")
        except DocumentError as error:
            failure = str(error) if isinstance(error, OSError) else None
            return ToolResult(False, f"Error: nothing was written. {error}", failure)
