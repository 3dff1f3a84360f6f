"""What surrounds a chat's messages. It is kept from the last request, for the side turns that follow it."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from checkpoint.conversation.request import Conversation, Reader
from checkpoint.model import Json
from checkpoint.window.meter import fixed_tokens

_PREFIX = re.compile(r"mcp__.+?__|[^_]+_")  # Claude Code and Codex; OpenCode
# What a side turn settles for itself. Any other field may reach the chat template or the router, so it is repeated.
_ONE_TURNS_OWN = frozenset(
    (
        *("model", "messages", "tools", "tool_choice", "functions", "function_call"),
        *("stream", "stream_options", "n", "best_of", "logprobs", "top_logprobs", "echo", "modalities", "audio"),
        *("max_tokens", "max_completion_tokens", "n_predict", "min_tokens", "stop", "ignore_eos", "prediction"),
        *("response_format", "grammar", "json_schema", "structured_outputs"),
        *("guided_json", "guided_regex", "guided_choice", "guided_grammar"),
        *("continue_final_message", "add_generation_prompt"),
    )
)


@dataclass(frozen=True)
class Frame:
    preamble: list[Json]
    tools: list[Json]  # the client's
    reader: Reader
    extra: Json = field(default_factory=dict)  # the client's fields that may change the rendered prompt or its routing

    @classmethod
    def of(cls, conversation: Conversation) -> "Frame":
        body = conversation.body
        extra = {name: value for name, value in body.items() if name not in _ONE_TURNS_OWN}
        return cls(conversation.preamble, body.get("tools") or [], conversation.reader, extra)

    @cached_property
    def tokens(self) -> int:
        return fixed_tokens(self.preamble) + fixed_tokens(self.tools)

    @cached_property
    def tool_names(self) -> set[str]:
        return {str(tool["function"].get("name")) for tool in self.tools if isinstance(tool.get("function"), dict)}

    def tool_sizes(self) -> list[tuple[str, int]]:
        """The tokens of each tool, the largest first. Those of an MCP server share a prefix, and count together."""
        groups: dict[str, list[Json]] = {}
        for tool in self.tools:
            found = _PREFIX.match(_name_of(tool))
            groups.setdefault(found[0] if found else _name_of(tool), []).append(tool)
        sizes = []
        for prefix, tools in groups.items():
            name = f"{len(tools)} named {prefix}*" if len(tools) > 1 else _name_of(tools[0])
            sizes.append((name, fixed_tokens(tools)))
        return sorted(sizes, key=lambda pair: -pair[1])


def _name_of(tool: Json) -> str:
    function = tool.get("function")
    return str(function.get("name") if isinstance(function, dict) else tool.get("type"))[:64]
