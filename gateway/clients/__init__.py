"""Which program sent a request, and what its messages are, read from structure alone."""

from collections.abc import Mapping

from checkpoint.conversation.request import Conversation
from checkpoint.model import Json
from gateway.clients.aider import Aider
from gateway.clients.claude import ClaudeCode
from gateway.clients.cline import Cline
from gateway.clients.codex import Codex
from gateway.clients.generic import Client
from gateway.clients.mini import MiniSweAgent
from gateway.clients.opencode import OpenCode, OpenCodeLike, OpenCodeWithPlugin
from gateway.clients.openwebui import OpenWebUI
from gateway.clients.qwen import QwenCode
from gateway.clients.request import ClientRequest
from gateway.clients.table import ROWS

# The first that claims a request reads it. Those that go by a header which anyone may send come last.
CLIENTS: tuple[type[Client], ...] = (
    OpenCodeWithPlugin,
    OpenCode,
    Codex,
    ClaudeCode,
    QwenCode,
    Aider,
    Cline,
    *ROWS,
    MiniSweAgent,
    OpenWebUI,
    OpenCodeLike,
)


def recognise(headers: Mapping[str, str], body: Json) -> Conversation:
    """Read a chat completion whose header names are in lower case. Only the two ends of the history are looked at."""
    request = ClientRequest.of(headers, body)
    client = next((client for client in CLIENTS if client.claims(request)), Client)
    return client.read(request)
