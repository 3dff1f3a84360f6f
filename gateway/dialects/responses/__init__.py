"""OpenAI's Responses API, which Codex speaks."""

from gateway.dialects.responses.exchange import ResponsesExchange
from gateway.dialects.responses.store import ResponseStore

__all__ = ["ResponseStore", "ResponsesExchange"]
