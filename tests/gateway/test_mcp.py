import asyncio
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support.chat import Chat
from tests.support.gateway import environment


def test_what_an_agent_decides_over_mcp_is_recalled_and_reaches_a_chat(project, launch, upstream):
    async def agent():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "gateway", "mcp"], env=environment(), cwd=project
        )
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            tools = (await session.list_tools()).tools
            decision = {"decision": "Retry 7 times", "why": "The API is flaky.", "quote": "Let's retry 7 times."}
            calls = [
                ("baton_decide", decision),
                ("baton_write", {"doc": "whitepaper", "topic": "Queue", "text": "The queue is first in, first out."}),
                ("baton_recall", {"query": "retry"}),
                ("baton_write", {"doc": "diary", "topic": "Queue", "text": " "}),
            ]
            return tools, [await session.call_tool(*call) for call in calls]

    tools, (decided, written, recalled, refused) = asyncio.run(agent())
    names = [tool.name for tool in tools]
    assert names == ["baton_decide", "baton_write", "baton_recall"]
    assert [result.is_error for result in (decided, written, recalled, refused)] == [False, False, False, True]
    assert "7 times" in recalled.content[0].text and "missing text" in refused.content[0].text
    gateway = launch()
    Chat(gateway, tools=True).say("Where were we?")
    offered = [tool["function"]["parameters"] for tool in upstream.turns[0].body["tools"][-3:]]
    assert offered == [tool.input_schema for tool in tools]
    assert "7 times" in upstream.turns[0].system
    assert "**Said by:** agent" in gateway.written("WORKPAPER")
