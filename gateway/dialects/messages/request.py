"""A Messages request as a chat completion."""

from checkpoint.model import Json
from gateway.codec import dumps, object_in
from gateway.dialects.fields import Fields, invalid, label
from gateway.dialects.seal import Seal
from gateway.dialects.transcript import SAMPLING, Transcript, file_part, function_tool, image_part, text_part

_READ = {
    *SAMPLING,
    *("model", "messages", "system", "max_tokens", "stream", "stop_sequences", "tools", "tool_choice"),
    *("metadata", "output_config", "output_format", "cache_control"),
}
_HOSTED = ("container", "mcp_servers")
_CHOICES = {"auto": "auto", "any": "required", "none": "none", "tool": None}
# Claude Code's first system block holds a value that changes between requests, and would void the prompt cache.
_BILLING = "x-anthropic-billing-header:"
_LONGEST_USER = 64  # some hosted servers refuse a longer `user`


def translate(request: Fields) -> Json:
    for key in _HOSTED:
        if request.raw.get(key):
            raise request.unsupported(key, "It runs on Anthropic's servers: leave it out.")
    tools = [_tool(tool) for tool in request.children("tools")]
    body: Json = {"model": request.name("model"), "messages": _messages(request, tools)}
    body |= request.pick(SAMPLING | {"stream": bool}) | _tool_options(request, tools) | _format(request)
    if limit := request.positive("max_tokens"):
        body["max_tokens"] = limit
    if stop := request.strings("stop_sequences"):
        body["stop"] = stop
    if user := request.child("metadata").get("user_id", str):
        body["user"] = _user(user)
    if body.get("stream"):
        body["stream_options"] = {"include_usage": True}
    # Reported as omitted: Claude Code always asks for thinking, and servers refuse that for a model that has none.
    request.child("thinking").get("type", str)
    request.omit_all_but(_READ)
    return body


def _user(user_id: str) -> str:
    """Claude Code packs a device, an account and its chat's ID in here; only the last is of use."""
    if isinstance(session := object_in(user_id).get("session_id"), str):
        user_id = dumps({"session_id": session}).decode()
    return user_id[-_LONGEST_USER:]


def _messages(request: Fields, tools: list[Json]) -> list[Json]:
    """Tools that a system message defines are added to `tools`."""
    transcript = Transcript()
    transcript.system(_system(request.blocks("system", "text"), tools))
    if not request.need("messages", list):
        raise invalid("messages", "must hold at least one message.")
    for message in request.children("messages"):
        role = message.one_of("role", ("user", "assistant", "system"))
        blocks = message.blocks("content", "text", required=True)
        if role == "system":
            transcript.system(_system(blocks, tools))
            for key in ("clear_at", "output_config"):
                if message.raw.get(key):
                    message.omit(f"messages.{key}")
        elif role == "user":
            _user_turn(blocks, transcript)
        else:
            _assistant_turn(blocks, transcript)
    return transcript.messages()


def _system(blocks: list[Fields], tools: list[Json]) -> str:
    texts = []
    for block in blocks:
        kind = block.one_of("type", ("text", "tool_addition", "tool_removal"))
        text = block.need("text", str) if kind == "text" else _tool_change(block, tools)
        texts.append(text.partition("\n")[2].lstrip("\n") if text.startswith(_BILLING) else text)
    return "\n\n".join(filter(None, texts))


def _tool_change(block: Fields, tools: list[Json]) -> str:
    """A removed tool stays in the list, because changing that voids the prompt cache."""
    tool = block.child("tool")
    if tool.one_of("type", ("tool_reference", "tool_definition")) == "tool_reference":
        name = tool.name("name")
    else:
        defined = _tool(tool.child("definition"))
        name = defined["function"]["name"]
        tools[:] = [*(other for other in tools if other["function"]["name"] != name), defined]
    return f"The tool {name} is {'now' if block.raw['type'] == 'tool_addition' else 'no longer'} available."


def _user_turn(blocks: list[Fields], transcript: Transcript) -> None:
    parts = []
    for block in blocks:
        if block.need("type", str) != "tool_result":
            parts += _parts(block)
            continue
        result = [part for inner in block.blocks("content", "text") for part in _parts(inner)]
        failed = [text_part("Error:")] if block.get("is_error", bool) else []
        if not failed and any(part.get("text", "").startswith("Error:\n") for part in result[:1]):
            result[0] = text_part(f" {result[0]['text']}")  # or a command's output could pass for the client's error
        transcript.result(block.name("tool_use_id"), failed + result)
    if parts or not blocks:
        transcript.user(parts)


def _assistant_turn(blocks: list[Fields], transcript: Transcript) -> None:
    for block in blocks:
        kind = block.need("type", str)
        if kind == "text":
            transcript.text(block.need("text", str))
        elif kind == "thinking":
            transcript.reasoning(block.need("thinking", str), Seal.read(block.get("signature", str) or ""))
        elif kind == "tool_use":
            transcript.call(block.name("id"), block.name("name"), dumps(block.need("input", dict)).decode())
        elif kind in ("redacted_thinking", "server_tool_use", "mcp_tool_use") or kind.endswith("_tool_result"):
            block.omit(kind)  # from a chat begun at Anthropic, which could never go on here if this were refused
        else:
            raise block.unsupported("type", "An assistant's message can hold text, thinking and tool_use.")


def _parts(block: Fields) -> list[Json]:
    match block.need("type", str):
        case "text":
            return [text_part(block.need("text", str))]
        case "image":
            return [image_part(_url(block.child("source")))]
        case "document":
            return _document(block)
        case "search_result":
            head = f"{block.need('title', str)} ({block.need('source', str)})"
            texts = [inner.need("text", str) for inner in block.children("content") if inner.one_of("type", ("text",))]
            return [text_part("\n".join([head, *texts]))]
        case "tool_reference":  # deferred tools are all sent from the start
            return [text_part(f"The tool {block.name('tool_name')} is available.")]
    raise block.unsupported("type", "Send text, an image, a document or a tool_result.")


def _document(block: Fields) -> list[Json]:
    source, title = block.child("source"), block.get("title", str)
    if block.child("citations").get("enabled", bool):
        block.omit("citations")
    notes = [text_part(text) for text in (title, block.get("context", str)) if text]
    match source.need("type", str):
        case "text":
            return [*notes, text_part(source.need("data", str))]
        case "content":
            inner = source.blocks("content", "text", required=True)
            return notes + [part for each in inner if each.one_of("type", ("text", "image")) for part in _parts(each)]
        case "base64":
            return [*notes, file_part(title or "document.pdf", _url(source))]
    raise source.unsupported("type", "Send the document itself, as text or base64.")


def _url(source: Fields) -> str:
    match source.need("type", str):
        case "base64":
            return f"data:{source.name('media_type')};base64,{source.name('data')}"
        case "url":
            return source.name("url")
    raise source.unsupported("type", "Send the image as base64 or as a URL.")


def _tool_options(request: Fields, tools: list[Json]) -> Json:
    options: Json = {"tools": tools}
    if (choice := request.child("tool_choice")).raw:
        options["tool_choice"] = _CHOICES[choice.one_of("type", _CHOICES)] or _named(choice, tools)
        if choice.get("disable_parallel_tool_use", bool):
            options["parallel_tool_calls"] = False
    return options if tools else {}


def _named(choice: Fields, tools: list[Json]) -> Json:
    name = choice.name("name")
    if all(tool["function"]["name"] != name for tool in tools):
        raise invalid(choice.at("name"), f"is `{label(name)}`, which is not among `tools`.")
    return {"type": "function", "function": {"name": name}}


def _tool(tool: Fields) -> Json:
    if tool.get("type", str) not in (None, "custom"):
        raise tool.unsupported("type", "Only Anthropic's servers know it: declare a tool with an `input_schema`.")
    description = tool.get("description", str) or ""
    for example in tool.children("input_examples"):
        description += f"\nExample input: {dumps(example.raw).decode()}"
    return function_tool(tool.name("name"), description, tool.need("input_schema", dict), tool.get("strict", bool))


def _format(request: Fields) -> Json:
    config = request.child("output_config")
    config.omit_all_but(("format",))
    wanted = config.child("format") if config.raw.get("format") is not None else request.child("output_format")
    if not wanted.raw:
        return {}
    wanted.one_of("type", ("json_schema",))
    schema = {"name": "output", "schema": wanted.need("schema", dict)}
    return {"response_format": {"type": "json_schema", "json_schema": schema}}
