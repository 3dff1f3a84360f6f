"""The body that goes to one host."""

from collections.abc import Mapping

from checkpoint.model import Json, ModelError, Purpose
from gateway.codec import dumps
from gateway.config import ModelEntry
from gateway.providers.call import UpstreamCall
from gateway.providers.host import Host

# Baton's own requests do without these where a server refuses them. A user's request is never changed so.
_DISPENSABLE = ("temperature", "response_format", "parallel_tool_calls")
_NAMED_IN_ERRORS = {
    "stream_options": ("include_usage",),
    "reasoning_effort": ("reasoning", "think"),
    "chat_template_kwargs": ("enable_thinking",),
    "response_format": ("json_schema",),
}


async def post(
    call: UpstreamCall, body: Json, entry: ModelEntry, headers: Mapping[str, str], purpose: Purpose | None, stream: bool
) -> None:
    """Send a chat completion, and again without any addition of Baton's that the server refuses."""
    while True:
        request = UpstreamRequest(body, entry, call.host, purpose, stream)
        try:
            return await call.send("chat/completions", request.payload, headers)
        except ModelError as error:
            if not request.withdraw(error):
                raise


class UpstreamRequest:
    def __init__(self, body: Json, entry: ModelEntry, host: Host, purpose: Purpose | None, stream: bool) -> None:
        self._host, self._model = host, entry.id
        sent = {**body, "model": entry.id}
        added: Json = {}
        if stream:
            sent["stream"] = True
            options = body.get("stream_options")
            added["stream_options"] = {**(options if isinstance(options, dict) else {}), "include_usage": True}
        else:
            sent.pop("stream_options", None)
            if sent.get("stream"):
                sent["stream"] = False
        if purpose:
            added |= {name: sent.pop(name) for name in _DISPENSABLE if name in sent}
        if purpose and self._switches_thinking_off(entry, purpose):
            for name, value in host.kind.thinking_off.items():
                own = sent.get(name)
                added[name] = {**own, **value} if name == "chat_template_kwargs" and isinstance(own, dict) else value
        self._added = {name: value for name, value in added.items() if (entry.id, name) not in host.refused}
        sent |= self._added
        host.kind.adapt(sent)
        self.payload = dumps(sent)

    def _switches_thinking_off(self, entry: ModelEntry, purpose: Purpose) -> bool:
        if purpose == "warm":  # it stands for the user's next turn
            return False
        if entry.ritual_thinking != "auto":
            return entry.ritual_thinking == "off"
        # The curator's prompts share no cache with a chat.
        return purpose == "curate" or self._host.kind.switch_keeps_cache(self._host.listing(entry.id))

    def withdraw(self, error: ModelError) -> bool:
        """If the server refused something that Baton added, leave it out from now on. True: send again."""
        if type(error) is not ModelError or error.status not in (400, 422):
            return False
        said = dumps(error.body).decode().lower()
        refused = []
        for name in self._added:
            if any(word in said for word in (name, *_NAMED_IN_ERRORS.get(name, ()))):
                refused.append(name)
        self._host.refused.update((self._model, name) for name in refused)
        return bool(refused)
