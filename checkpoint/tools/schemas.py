"""Fitting a call's arguments to its tool's JSON schema, where that leaves only one reading."""

from collections.abc import Sequence
from contextlib import suppress

import orjson

from checkpoint.model import Json

_TYPES = {dict: "object", list: "array", bool: "boolean", int: "integer", float: "number", type(None): "null"}


def schema_of(name: object, tools: Sequence[Json]) -> Json | None:
    """The schema of a tool's arguments, or None if no such tool is offered."""
    for tool in tools:
        function = tool.get("function")
        if isinstance(function, dict) and function.get("name") == name:
            parameters = function.get("parameters")
            return parameters if isinstance(parameters, dict) else {}
    return None


def typed(value: object, schema: object) -> object:
    """`value` with each JSON text parsed that stands where the schema allows no text. Nothing is added or dropped."""
    if not isinstance(schema, dict):
        return value
    choices = [
        one for one in (schema, *_listed(schema.get("anyOf")), *_listed(schema.get("oneOf"))) if isinstance(one, dict)
    ]
    allowed = [kind for one in choices for kind in _listed(one.get("type"))]
    if isinstance(value, str) and "string" not in allowed:
        with suppress(orjson.JSONDecodeError):
            parsed = orjson.loads(value.lower() if value in ("True", "False") else value)
            kind = _TYPES.get(type(parsed))
            value = parsed if kind in allowed or (kind == "integer" and "number" in allowed) else value
    shape = next((one for one in choices if one.keys() & {"properties", "items"}), {})
    if isinstance(value, dict) and isinstance(properties := shape.get("properties"), dict):
        return {name: typed(item, properties.get(name)) for name, item in value.items()}
    return [typed(item, shape.get("items")) for item in value] if isinstance(value, list) else value


def fits(arguments: object, schema: Json) -> bool:
    from jsonschema import Draft202012Validator  # slow to import, and few replies need it
    from referencing import Registry

    try:
        # With an empty registry, no reference is fetched from the network.
        return isinstance(arguments, dict) and Draft202012Validator(schema, registry=Registry()).is_valid(arguments)
    except Exception:  # a client's schema may be wrong in any way
        return False


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []
