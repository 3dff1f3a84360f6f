"""Tools that run inside the gateway, and the checks between a model's call and their code."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import orjson

from aams.records import DocumentError
from checkpoint.model import Json

LONGEST_ARGUMENTS = 64_000  # characters; far above any honest call


class ToolError(Exception):
    """The call was wrong. The message goes back to the model, and says how to correct it."""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: object  # JSON text, or already parsed


@dataclass(frozen=True)
class Result:
    ok: bool
    text: str
    failure: str | None = None  # the call was right, and the disk failed


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Json]  # a JSON schema for each
    required: tuple[str, ...]
    run: Callable[[Json], str]  # gets the arguments that were given, checked; raises ToolError

    @property
    def shape(self) -> Json:
        return {"type": "object", "properties": self.parameters, "required": list(self.required)}

    @property
    def schema(self) -> Json:
        function = {"name": self.name, "description": self.description, "parameters": self.shape}
        return {"type": "function", "function": function}

    def check(self, arguments: object) -> Json:
        if isinstance(arguments, str):
            if len(arguments) > LONGEST_ARGUMENTS:
                raise ToolError("the arguments are far too long; send one short entry per call")
            try:
                arguments = orjson.loads(arguments.strip() or "{}")
            except orjson.JSONDecodeError as error:
                raise ToolError(f"the arguments are not valid JSON ({error.msg})") from None
        if not isinstance(arguments, dict):
            raise ToolError("the arguments must be a JSON object")
        given = {
            name: _checked(name, value, schema)
            for name, schema in self.parameters.items()
            if (value := arguments.get(name)) is not None and (not isinstance(value, str) or value.strip())
        }
        if missing := [name for name in self.required if name not in given]:
            raise ToolError(f"missing {', '.join(missing)}")
        return given


def _checked(name: str, value: Any, schema: Json) -> Any:
    """`value` as its schema's type. Small models quote numbers and booleans, and give one item for a list."""
    kind = schema.get("type")
    if kind == "array":
        items = value if isinstance(value, list) else [value]
        return [_checked(name, item, schema.get("items", {})) for item in items if item not in (None, "")]
    if kind == "string" and isinstance(value, str | int | float) and not isinstance(value, bool):
        text = str(value).strip()
        if "enum" not in schema:
            return text
        for option in schema["enum"]:
            if option.lower() == text.lower():
                return option
        raise ToolError(f"{name} must be one of: {', '.join(schema['enum'])}")
    if kind == "boolean" and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    if kind == "integer" and str(value).removeprefix("-").isdecimal() and len(str(value)) < 18:
        return int(value)
    if (
        kind is None
        or (kind == "object" and isinstance(value, dict))
        or (kind == "number" and type(value) in (int, float))
    ):
        return value
    raise ToolError(f"{name} must be of type {kind}")


class Toolbox:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self.tools = {tool.name: tool for tool in tools}

    @property
    def schemas(self) -> list[Json]:
        return [tool.schema for tool in self.tools.values()]

    def run(self, call: Call) -> Result:
        tool = self.tools.get(call.name)
        if tool is None:
            return Result(False, f"Error: this tool was not run. Only these can be used now: {', '.join(self.tools)}.")
        try:
            return Result(True, tool.run(tool.check(call.arguments)))
        except ToolError as error:
            return Result(False, f"Error: {error}. Correct the call to {tool.name} and send it again.")
        except DocumentError as error:
            failure = str(error) if isinstance(error, OSError) else None
            return Result(False, f"Error: nothing was written. {error}", failure)
