"""The Responses API's kinds of tools, each as a plain function, and their calls in both directions."""

import hashlib
from dataclasses import dataclass

from checkpoint.model import Json
from gateway.codec import dumps
from gateway.dialects.encoding import broken_arguments, parse_arguments
from gateway.dialects.fields import Fields, invalid, label
from gateway.dialects.reply import Block
from gateway.dialects.transcript import function_tool

CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")

# Codex offers these unasked, so refusing them would refuse Codex.
_OMITTED = ("web_search", "image_generation")
_HOSTED = "It needs OpenAI's servers: declare a function or a custom tool instead."
_MODES = ("auto", "required", "none")
_LONGEST_NAME = 64
_FREE_TEXT = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as plain text."}},
    "required": ["input"],
}
_SHELL = {
    "type": "object",
    "properties": {
        "command": {"type": "array", "items": {"type": "string"}, "description": "The program and its arguments."},
        "working_directory": {"type": "string"},
        "timeout_ms": {"type": "integer"},
    },
    "required": ["command"],
}
_SHELL_OPTIONS: dict[str, type] = {"working_directory": str, "timeout_ms": int}


@dataclass(frozen=True)
class _Tool:
    kind: str
    name: str
    namespace: str | None
    function: Json


class Tools:
    """The tools of one request, by the names that the model sees."""

    def __init__(self) -> None:
        self._tools: dict[str, _Tool] = {}
        self._omitted: Fields | None = None

    def declare(self, tools: list[Fields], namespace: str | None = None, about: str = "") -> list[str]:
        """Add tools, and return the names that the model will see. `about` describes their namespace."""
        names: list[str] = []
        for tool in tools:
            kind = tool.need("type", str)
            if kind == "namespace" and namespace is None:
                names += self.declare(tool.children("tools"), tool.name("name"), tool.get("description", str) or "")
            elif kind.startswith(_OMITTED):
                tool.omit(kind)
                self._omitted = tool
            else:
                name = tool.name("name") if kind in ("function", "custom") else kind
                flat = _flat(name, namespace)
                function = _function(tool, kind, flat, "" if names else about)  # said once: windows are small
                known = self._tools.setdefault(flat, _Tool(kind, name, namespace, function))
                if (known.kind, known.name) != (kind, name):
                    raise invalid(tool.path, f"and another tool would both be called `{label(flat)}`. Rename one.")
                names.append(flat)
        return names

    def options(self, request: Fields) -> Json:
        """`tools` and its companions, which servers refuse where there is no tool."""
        if self._omitted and not self._tools:  # the request is for that tool, and an answer without it would mislead
            raise self._omitted.unsupported("type", _HOSTED)
        names = list(self._tools)
        options = request.pick({"parallel_tool_calls": bool})
        if isinstance(request.raw.get("tool_choice"), str):
            options["tool_choice"] = request.one_of("tool_choice", _MODES)
        elif (choice := request.child("tool_choice")).get("type", str) == "allowed_tools":
            options["tool_choice"] = choice.one_of("mode", _MODES)
            allowed = {self._chosen(tool) for tool in choice.children("tools")}
            names = [name for name in names if name in allowed]
        elif choice.raw:
            options["tool_choice"] = {"type": "function", "function": {"name": self._chosen(choice)}}
        return {"tools": [self._tools[name].function for name in names], **options} if names else {}

    def item(self, call: Block) -> Json:
        """The output item for a model's call, without its ID and status."""
        tool = self._tools.get(call.name) or _Tool("function", call.name, None, {})
        named = {"call_id": call.call_id, "name": tool.name} | ({"namespace": tool.namespace} if tool.namespace else {})
        if tool.kind == "function":
            text = call.text or ("{}" if call.closed and not call.cut else "")
            return {"type": "function_call", **named, "arguments": text}
        # Codex runs whatever call it is given, so one that was cut off is given nothing to run.
        text = call.text if call.closed and not call.cut else ""
        arguments = parse_arguments(text)
        if tool.kind == "custom":
            return {"type": "custom_tool_call", **named, "input": _free_text(arguments, text)}
        if tool.kind == "local_shell":
            return {"type": "local_shell_call", "call_id": call.call_id, "action": _action(arguments or {})}
        return {
            "type": "tool_search_call",
            "call_id": call.call_id,
            "execution": "client",
            "arguments": arguments or {},
        }

    def kind(self, call: Block) -> str:
        return tool.kind if (tool := self._tools.get(call.name)) else "function"

    def _chosen(self, choice: Fields) -> str:
        kind = choice.need("type", str)
        if kind not in ("function", "custom", "local_shell", "tool_search"):
            raise choice.unsupported("type", _HOSTED)
        name = _called(choice) if kind in ("function", "custom") else kind
        if name not in self._tools:
            raise invalid(choice.path, f"names `{label(name)}`, which is not among `tools`.")
        return name


def as_function(item: Fields) -> tuple[str, str]:
    """The name and the arguments of a call in the history: the reverse of `Tools.item`."""
    match item.raw["type"]:
        case "custom_tool_call":
            return _called(item), dumps({"input": item.need("input", str)}).decode()
        case "local_shell_call":
            action = item.child("action")
            return "local_shell", dumps({"command": action.strings("command"), **action.pick(_SHELL_OPTIONS)}).decode()
        case "tool_search_call":
            return "tool_search", dumps(item.need("arguments", dict)).decode()
    text = item.need("arguments", str)
    # llama.cpp refuses a history that holds malformed arguments, on this turn and on every later one.
    return _called(item), dumps(broken_arguments(text)).decode() if parse_arguments(text) is None else text or "{}"


def _called(item: Fields) -> str:
    return _flat(item.name("name"), item.get("namespace", str))


def _flat(name: str, namespace: str | None) -> str:
    if not namespace or namespace == "functions":  # the namespace of tools that have none
        return name
    flat = f"{namespace.removesuffix('__')}__{name}"
    if len(flat) <= _LONGEST_NAME:
        return flat
    return f"{flat[: _LONGEST_NAME - 9]}_{hashlib.sha256(dumps(flat)).hexdigest()[:8]}"


def _function(tool: Fields, kind: str, name: str, about: str) -> Json:
    description = "\n".join(filter(None, (about, tool.get("description", str))))
    if kind == "function" or (kind == "tool_search" and tool.get("execution", str) == "client"):
        return function_tool(name, description, tool.get("parameters", dict), tool.get("strict", bool))
    if kind == "local_shell":
        return function_tool(name, "Runs a command on the user's machine and returns its output.", _SHELL)
    if kind != "custom":
        raise tool.unsupported("type", _HOSTED)
    # Such a tool's own description may forbid JSON, which is the only way that a function can be called.
    description += "\nHere, call it as a function, with that text as the string `input`."
    if (form := tool.child("format")).get("type", str) == "grammar":
        description += f" The text must match this {form.need('syntax', str)} grammar:\n{form.need('definition', str)}"
    return function_tool(name, description.lstrip(), _FREE_TEXT)


def _free_text(arguments: Json | None, text: str) -> str:
    """Small models rename the one argument, or leave the JSON around it out."""
    if arguments is None:
        return text
    values = [arguments["input"]] if "input" in arguments else list(arguments.values()) or [""]
    return values[0] if len(values) == 1 and isinstance(values[0], str) else text


def _action(arguments: Json) -> Json:
    command = arguments.get("command")
    if not (isinstance(command, list) and all(isinstance(word, str) for word in command)):
        command = []
    options = {key: arguments[key] for key, kind in _SHELL_OPTIONS.items() if type(arguments.get(key)) is kind}
    return {"type": "exec", "command": command, "env": {}, **options}
