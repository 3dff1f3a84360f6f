"""The fixed prompt of a coding agent: tool schemas and a system message, 7,000 tokens together."""

import json
from collections.abc import Sequence

from checkpoint.conversation.request import calls_of
from checkpoint.model import Json
from tests.support.models import filler
from tests.support.upstream import count

FIXED_TOKENS = 7000


def frame(chat: Sequence[Json], fixed_tokens: int = FIXED_TOKENS) -> Json:
    """Offers the tools that `chat` calls. The system message is padding that fills the rest."""
    names = sorted({call["function"]["name"] for message in chat for call in calls_of(message)})
    functions = [{"name": name, "description": f"The {name} tool.", "parameters": {"type": "object"}} for name in names]
    tools = [{"type": "function", "function": function} for function in functions]
    room = fixed_tokens - count(json.dumps(tools))
    system = filler(room * room // count(filler(room)))
    return {"messages": [{"role": "system", "content": system}], "tools": tools}
