"""The scripted model of the crash runs. It also keeps what the gateway has acknowledged to it."""

import json
import re
from collections.abc import Callable

from tests.support.models import by_tools, filler
from tests.support.story import decides
from tests.support.upstream import Reply, Request, call

WINDOW = 8192
PREFERENCE = re.compile(r"I prefer the colour \d+ for chart \w+\.")
_ACKNOWLEDGED = re.compile(r"Recorded as (\S+?)\.")
_DECISION = re.compile(r"We decided that queue (\d+) [^.]*\.")


def message(number: int, tokens: int = 900) -> str:
    """Each holds a decision, every third a lasting one, and something for the curator to remember."""
    holds = "always holds" if number % 3 == 0 else "holds"
    preference = f"I prefer the colour {number * 7919} for chart C{number}."
    return f"We decided that queue {number} {holds} {number * 31} jobs. {preference}\n\n{filler(tokens, number)}"


class Witness:
    def __init__(self) -> None:
        self.acknowledged: dict[str, str] = {}  # decisions by ID
        self.remembered: set[str] = set()
        self.on_request: Callable[[Request], None] = lambda request: None

    def __call__(self, request: Request) -> Reply | str:
        self._note(request)
        self.on_request(request)
        if request.purpose == "curate":
            return self._curate(request)
        said = _DECISION.findall(request.last) if request.messages[-1]["role"] == "user" else []
        # Every other decision is recorded in its turn; the rest are left to the capture and the rituals.
        if request.purpose is None and "baton_decide" in request.tools and said and int(said[-1]) % 2:
            return decides([found[0] for found in _DECISION.finditer(request.last)][-1])
        return by_tools(request)

    def _curate(self, request: Request) -> Reply:
        # The prompt also lists what is in the memory already; the user's messages are known by their decision.
        found = PREFERENCE.findall("\n".join(filter(_DECISION.search, request.last.splitlines())))
        self.remembered.update(found)
        return Reply(calls=[*(call("add_memory", type="user", text=text, quote=text) for text in found), call("done")])

    def _note(self, request: Request) -> None:
        calls = {c["id"]: c["function"] for each in request.messages for c in each.get("tool_calls") or []}
        for result in (each for each in request.messages if each["role"] == "tool"):
            function = calls[result["tool_call_id"]]
            if function["name"] == "baton_decide" and (found := _ACKNOWLEDGED.match(result["content"])):
                self.acknowledged[found[1]] = json.loads(function["arguments"])["decision"]
