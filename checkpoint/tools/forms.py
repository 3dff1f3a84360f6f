"""The form for a model that can't call tools: a JSON object in which each item stands for one call."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from checkpoint.model import Json
from checkpoint.tools.arguments import Arguments
from checkpoint.tools.text_calls import Form
from checkpoint.tools.toolbox import ToolCall

TEXT: Json = {"type": "string", "maxLength": 300}


class FormField(NamedTuple):
    schema: Json
    call: Callable[[Json], ToolCall | None]  # for one item. A bare text comes as {"text": ...}
    required: bool = False


def form_of(fields: Mapping[str, FormField]) -> Form:
    def calls(filled: Json) -> list[ToolCall]:
        found = []
        for name, field in fields.items():
            values = filled.get(name)
            for value in filter(None, values if isinstance(values, list) else [values]):
                found.append(field.call(value if isinstance(value, dict) else {"text": value}))
        return list(filter(None, found))

    properties = {name: field.schema for name, field in fields.items()}
    return Form(_object(properties, [name for name, field in fields.items() if field.required]), calls)


def list_of(tool: type[Arguments], most: int, required: str, optional: str = "", **schemas: Json) -> Json:
    """A list of some of a tool's arguments, in this order. All is bounded: a small model can repeat itself forever."""
    known = tool.model_json_schema()["properties"]
    bounded = {"string": TEXT, "array": {"type": "array", "items": TEXT, "maxItems": 8}}
    properties = {}
    for name in f"{required} {optional}".split():
        kind = known.get(name, TEXT)["type"]
        properties[name] = schemas.get(name) or bounded.get(kind, {"type": kind})
    return {"type": "array", "items": _object(properties, required.split()), "maxItems": most}


def _object(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
