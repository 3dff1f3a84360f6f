"""A Responses request as a chat completion."""

from checkpoint.model import Json
from gateway.dialects.fields import Fields, invalid
from gateway.dialects.responses.tools import CALLS, Tools, as_function
from gateway.dialects.seal import Seal
from gateway.dialects.transcript import SAMPLING, Transcript, file_part, image_part, text_part

_PASSED = SAMPLING | {"stream": bool, "user": str, "prompt_cache_key": str}
_READ = {
    *_PASSED,
    *("model", "input", "instructions", "max_output_tokens", "tools", "tool_choice", "parallel_tool_calls"),
    *("text", "reasoning", "include", "store", "previous_response_id", "metadata", "stream_options"),
    "client_metadata",  # Codex's own IDs, which have no bearing on the answer
}
_REFUSED = {
    "background": "Wait for the response, or stream it.",
    "conversation": "Use `previous_response_id`, or resend the history.",
    "prompt": "Send the prompt's text as `instructions`.",
}
_RESULTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output")
# Traces of a chat begun at OpenAI, which could never go on here if these were refused.
_OMITTED_ITEMS = (
    *("web_search_call", "file_search_call", "image_generation_call", "code_interpreter_call"),
    *("mcp_call", "mcp_list_tools", "configuration_update"),
)


def input_items(request: Fields) -> list[Fields]:
    text = request.raw.get("input")
    if isinstance(text, str):
        return [request.beside({"role": "user", "content": text}, "input")]
    return request.blocks("input", "input_text", required=not request.get("previous_response_id", str))


def is_reference(item: Fields) -> bool:
    kind = item.get("type", str)
    return kind == "item_reference" or (kind is None and "id" in item.raw and "role" not in item.raw)


def translate(request: Fields, items: list[Fields]) -> tuple[Json, Tools]:
    """`items` is the whole history: what was stored, then the request's own input."""
    for key, advice in _REFUSED.items():
        if request.raw.get(key):
            raise request.unsupported(key, advice)
    body: Json = {"model": request.name("model")}
    tools, transcript = Tools(), Transcript()
    tools.declare(request.children("tools"))
    transcript.system(request.get("instructions", str) or "")
    before = None
    for item in items:
        kind = item.get("type", str) or "message"
        if kind == before == "message":  # one reply never has two messages in a row
            transcript.end_reply()
        _item(item, kind, transcript, tools)
        before = kind
    body["messages"] = transcript.messages()
    body |= request.pick(_PASSED) | tools.options(request) | _format(request.child("text"))
    if limit := request.positive("max_output_tokens"):
        body["max_tokens"] = limit
    if effort := request.child("reasoning").get("effort", str):
        body["reasoning_effort"] = effort
    if body.get("stream"):
        body["stream_options"] = {"include_usage": True}
    request.child("reasoning").omit_all_but(("effort", "summary"))
    for extra in request.strings("include"):
        if extra != "reasoning.encrypted_content":  # sent unasked, wherever there is something to carry
            request.omit(f"include.{extra}")
    request.omit_all_but({*_READ, *_REFUSED})
    return body, tools


def _item(item: Fields, kind: str, transcript: Transcript, tools: Tools) -> None:
    if kind == "message":
        _message(item, transcript)
    elif kind == "reasoning":
        text = "".join(part.need("text", str) for part in item.children("content"))
        text = text or "\n\n".join(part.need("text", str) for part in item.children("summary"))
        sealed = item.get("encrypted_content", str) or ""
        seal = Seal.read(sealed)
        if sealed and not (seal or text):
            item.omit("reasoning.encrypted_content")
        transcript.reasoning(text, seal)
    elif kind in _OMITTED_ITEMS or (kind.startswith("tool_search_") and item.get("execution", str) == "server"):
        item.omit(kind)
    elif kind in CALLS:
        transcript.call(item.name("call_id"), *as_function(item))
    elif kind in _RESULTS:
        key = "id" if kind == "local_shell_call_output" and "call_id" not in item.raw else "call_id"
        transcript.result(item.name(key), _parts(item, "output"))
    elif kind == "additional_tools":
        tools.declare(item.children("tools"))
    elif kind == "tool_search_output":
        found = tools.declare(item.children("tools"))
        transcript.result(item.name("call_id"), [text_part(f"Tools now available: {', '.join(found) or 'none'}")])
    elif kind == "agent_message":  # between Codex's agents; the wrapper shows that the person didn't write it
        text = _text(item)
        transcript.user([text_part(f"<agent_message>\nFrom: {item.need('author', str)}\n{text}\n</agent_message>")])
    else:
        raise item.unsupported("type", "Send messages, reasoning, and calls of the client's own tools with results.")


def _message(item: Fields, transcript: Transcript) -> None:
    role = item.one_of("role", ("user", "assistant", "system", "developer"))
    if role == "user":
        transcript.user(_parts(item, "content"))
    elif role == "assistant":
        transcript.text(_text(item, ""))
    else:
        transcript.system(_text(item))


def _text(item: Fields, between: str = "\n\n") -> str:
    parts = _parts(item, "content")
    if any(part["type"] != "text" for part in parts):
        raise invalid(item.at("content"), "can hold only text. Send images and files in a user's message.")
    return between.join(part["text"] for part in parts)


def _parts(item: Fields, key: str) -> list[Json]:
    return [_part(part) for part in item.blocks(key, "input_text", required=True)]


def _part(part: Fields) -> Json:
    for key in ("file_id", "file_url"):
        if part.get(key, str):
            raise part.unsupported(key, "Send the content itself, as a data URL.")
    match part.need("type", str):
        case "input_text" | "output_text" | "text":
            return text_part(part.need("text", str))
        case "refusal":
            return text_part(part.need("refusal", str))
        case "input_image":
            return image_part(part.name("image_url"), part.get("detail", str))
        case "input_file":
            return file_part(part.get("filename", str) or "document.pdf", part.name("file_data"))
        case "encrypted_content":
            part.omit("encrypted_content")
            return text_part("[encrypted content, which only OpenAI can read]")
    raise part.unsupported("type", "Send input_text, input_image or input_file.")


def _format(text: Fields) -> Json:
    text.omit_all_but(("format",))
    wanted = text.child("format")
    kind = wanted.one_of("type", ("text", "json_object", "json_schema")) if wanted.raw else "text"
    if kind != "json_schema":
        return {} if kind == "text" else {"response_format": {"type": kind}}
    schema = {"name": wanted.name("name"), "schema": wanted.need("schema", dict)}
    return {"response_format": {"type": kind, kind: schema | wanted.pick({"description": str, "strict": bool})}}
