"""Anthropic's Messages API, which Claude Code speaks."""

from gateway.dialects.messages.exchange import MessagesExchange

__all__ = ["MessagesExchange"]
