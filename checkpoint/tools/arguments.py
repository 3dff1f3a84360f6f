"""A tool's definition. Its schema, its place in a JSON form and the check of a call all come from one model."""

from functools import cache
from typing import Annotated, Any, ClassVar, Self

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from checkpoint.model import Json

LONGEST_ARGUMENTS = 64_000  # characters; far above any honest call


class ToolError(Exception):
    """The call was wrong. The message goes back to the model, and says how to correct it."""


def _is_given(value: object) -> bool:
    return value is not None and (not isinstance(value, str) or bool(value.strip()))


# Small models give one item for a list, and capitalise a choice.
Texts = Annotated[list[str], BeforeValidator(lambda v: list(filter(_is_given, v if isinstance(v, list) else [v])))]
ANY_CASE = BeforeValidator(lambda choice: str(choice).strip().lower())


class Arguments(BaseModel):
    """A subclass is a tool: its docstring is what the model is told of it, and its fields are the arguments."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True, frozen=True, defer_build=True)
    name: ClassVar[str]
    unoffered: ClassVar[tuple[str, ...]] = ()  # taken if given; a small model fills in every argument that it sees

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Json) -> Json:
        return {name: value for name, value in given.items() if _is_given(value)}

    @classmethod
    def read(cls, arguments: object) -> Self:
        """Validate a call's arguments, given as JSON text or already parsed."""
        if isinstance(arguments, str):
            if len(arguments) > LONGEST_ARGUMENTS:
                raise ToolError("the arguments are far too long; send one short entry per call")
            try:
                arguments = orjson.loads(arguments.strip() or "{}")
            except orjson.JSONDecodeError as error:
                raise ToolError(f"the arguments are not valid JSON ({error.msg})") from None
        if not isinstance(arguments, dict):
            raise ToolError("the arguments must be a JSON object")
        try:
            return cls.model_validate(arguments)
        except ValidationError as error:
            raise ToolError("; ".join(map(_fault, error.errors()))) from None

    @classmethod
    @cache
    def shape(cls) -> Json:
        """The JSON schema of the arguments. Titles and defaults would cost tokens in every prompt."""
        schema = cls.model_json_schema()
        properties = {}
        for name, field in schema["properties"].items():
            if name not in cls.unoffered:
                properties[name] = {key: value for key, value in field.items() if key not in ("title", "default")}
        own_first = sorted(properties, key=lambda name: name not in cls.__annotations__)
        properties = {name: properties[name] for name in own_first}
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}

    @classmethod
    def offer(cls) -> Json:
        """The entry in a request's `tools`."""
        function = {"name": cls.name, "description": cls.__doc__ or "", "parameters": cls.shape()}
        return {"type": "function", "function": function}


def _fault(error: Any) -> str:
    name = error["loc"][0]
    if error["type"] == "missing":
        return f"missing {name}"
    if error["type"] == "literal_error":
        return f"{name} must be one of: {error['ctx']['expected']}"
    return f"{name}: {error['msg']}"
