"""Baton's tools over MCP, for agents whose traffic doesn't pass the gateway."""

import secrets
from contextlib import suppress

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, Tool

from aams.records import Voice
from checkpoint.entries import life
from checkpoint.model import Json
from checkpoint.project import Project
from checkpoint.rituals.recorder import Recorder
from checkpoint.rituals.task import title_of
from checkpoint.threads import in_thread
from checkpoint.tools.arguments import ToolError
from checkpoint.tools.own import OWN_TOOLS, Decide, Write
from checkpoint.tools.toolbox import ToolCall, ToolResult

RECALL_TOKENS = 1500


class McpServer(MCPServer):
    def __init__(self, project: Project) -> None:
        super().__init__("baton", instructions="Call baton_recall before you decide, and baton_decide when you have.")
        self._project, self._chat = project, project.chats.named(f"mcp-{secrets.token_hex(6)}")
        self._chat.state.client = "mcp"

    async def list_tools(self) -> list[Tool]:
        return [Tool(name=tool.name, description=tool.__doc__, input_schema=tool.shape()) for tool in OWN_TOOLS]

    async def call_tool(self, name: str, arguments: Json, context: object = None) -> CallToolResult:
        async with self._chat.lock:
            result = await in_thread(lambda: self._run(ToolCall(name, arguments)))
        return CallToolResult(content=[TextContent(type="text", text=result.text)], is_error=not result.ok)

    def _run(self, call: ToolCall) -> ToolResult:
        with suppress(ToolError):  # the toolbox says what is wrong with the call
            if call.name == Decide.name:
                decided = Decide.read(call.arguments)
                self._hear(decided.quote, decided.decision)
            elif call.name == Write.name:
                written = Write.read(call.arguments)
                self._hear(written.quote or (written.text if written.kind == "open" else ""), written.topic)
        recorder = Recorder(self._project, self._chat, RECALL_TOKENS)
        result = recorder.toolbox.run(call)
        for old, new in recorder.claims:  # there is no model to ask again, and none of these is the user's
            life.supersede(self._project.entries, old, new)
        return result

    def _hear(self, quote: str, subject: str) -> None:
        """Baton can't see this chat, so a quote is the agent's report, and never has the user's authority."""
        if quote:
            self._chat.archive_aside(quote, Voice.AGENT)
        self._chat.state.title = self._chat.state.title or title_of(subject)
        self._project.store(self._chat)
