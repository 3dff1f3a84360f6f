"""Baton's tools over MCP, for agents whose traffic doesn't pass the gateway."""

import secrets
import threading
from typing import Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from aams.records import Voice
from checkpoint.model import Json
from checkpoint.project import Project
from checkpoint.rituals.scribe import Scribe, schemas
from checkpoint.tools.toolbox import Call
from checkpoint.turn.intake import title_of

RECALL_TOKENS = 1500


def build_server(project: Project) -> MCPServer:
    server = MCPServer("baton", instructions="Call baton_recall before you decide, and baton_decide when you have.")
    chat, one_at_a_time = project.chats.named(f"mcp-{secrets.token_hex(6)}"), threading.Lock()
    chat.state.client = "mcp"

    def run(name: str, **given: object) -> str:
        arguments: Json = {key: value for key, value in given.items() if value is not None}
        with one_at_a_time:
            if name != "baton_recall":
                # Baton can't see this chat, so a quote is the agent's report, and never has the user's authority.
                if quote := arguments.get("quote") or (arguments.get("kind") == "open" and arguments["text"]):
                    chat.archive_aside(quote, Voice.AGENT)
                subject = (arguments.get("topic") or arguments.get("decision") or "").strip()
                chat.state.title = chat.state.title or (title_of(subject) if subject else "")
                project.store(chat)
            result = Scribe(project, chat, RECALL_TOKENS).toolbox.run(Call(name, arguments))
        if not result.ok:
            raise ToolError(result.text)
        return result.text

    def baton_decide(
        decision: str,
        why: str,
        quote: str,
        rejected: list[str] | None = None,
        replaces: str | None = None,
        lasting: bool = False,
    ) -> str:
        fields = {"rejected": rejected, "replaces": replaces, "lasting": lasting}
        return run("baton_decide", decision=decision, why=why, quote=quote, **fields)

    def baton_write(
        doc: Literal["workpaper", "whitepaper", "diary", "memory"],
        topic: str,
        text: str,
        kind: Literal["note", "open", "resume", "done"] = "note",
        replaces: str | None = None,
        decision: str | None = None,
    ) -> str:
        return run("baton_write", doc=doc, topic=topic, text=text, kind=kind, replaces=replaces, decision=decision)

    def baton_recall(query: str) -> str:
        return run("baton_recall", query=query)

    for tool in (baton_decide, baton_write, baton_recall):
        server.add_tool(tool, description=schemas()[tool.__name__]["function"]["description"])
    return server
