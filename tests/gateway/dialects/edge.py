"""A server that puts exact chunks through an exchange, keep-alives and errors included."""

import json
import threading
from collections import deque
from copy import deepcopy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from checkpoint.model import Json, ModelError
from gateway.dialects.base import Exchange
from gateway.dialects.messages import MessagesExchange
from gateway.dialects.responses import ResponsesExchange, ResponseStore
from gateway.providers.repair import StreamRepair

WAIT: Json = {}  # in a script: send a keep-alive here
Script = list[Json | ModelError]
USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 20,
    "prompt_tokens_details": {"cached_tokens": 60},
    "completion_tokens_details": {"reasoning_tokens": 5},
}


def delta(**change: object) -> Json:
    return {"choices": [{"index": 0, "delta": change, "finish_reason": None}]}


def say(text: str) -> Json:
    return delta(content=text)


def think(text: str) -> Json:
    return delta(reasoning_content=text)


def call(index: int, name: str, arguments: str = "") -> Json:
    function = {"name": name, "arguments": arguments}
    return delta(tool_calls=[{"index": index, "id": f"call_{index}", "type": "function", "function": function}])


def more(index: int, arguments: str) -> Json:
    return delta(tool_calls=[{"index": index, "function": {"arguments": arguments}}])


def finish(reason: str = "stop", **fields: object) -> list[Json]:
    return [
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason, **fields}]},
        {"choices": [], "usage": USAGE},
    ]


def completion(script: list[Json]) -> Json:
    """What a server would have answered without streaming."""
    message: Json = {"role": "assistant", "content": None}
    choice: Json = {"index": 0, "message": message}
    calls: dict[int, Json] = {}
    for part in (part for chunk in script for part in chunk.get("choices", [])):
        choice |= {key: value for key, value in part.items() if key != "delta"}
        for key in part["delta"].keys() & {"content", "reasoning_content"}:
            message[key] = (message.get(key) or "") + part["delta"][key]
        for piece in part["delta"].get("tool_calls", []):
            function = {"name": piece["function"].get("name"), "arguments": ""}
            whole = calls.setdefault(piece["index"], {"id": piece.get("id"), "type": "function", "function": function})
            whole["function"]["arguments"] += piece["function"]["arguments"]
    if calls:
        message["tool_calls"] = list(calls.values())
    return {"choices": [choice], "usage": USAGE}


def play(exchange: Exchange, script: Script) -> list[bytes]:
    """The chunks are mended first, as those of a server are."""
    sent, repair = [], StreamRepair({})
    for step in script:
        if isinstance(step, ModelError):
            return [*sent, exchange.fail(step)]
        sent.append(exchange.events(repair.mend(deepcopy(step))) if step else exchange.keep_alive())
    return [*sent, exchange.events(repair.close("stop")) + exchange.end()]


def parsed(*data: bytes) -> list[Json]:
    return [json.loads(line[6:]) for line in b"".join(data).split(b"\n") if line.startswith(b"data: ")]


class Edge(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.store = folder, ResponseStore(folder)
        self.scripts: deque[Script] = deque()
        self.bodies: list[Json] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Edge
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        dialect = MessagesExchange if self.path.startswith("/v1/messages") else ResponsesExchange
        try:
            exchange = dialect(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            if isinstance(exchange, ResponsesExchange):
                exchange.recall(self.server.store)
        except ModelError as error:
            return self._send(error.status, "application/json", [json.dumps(dialect.error(error)).encode()])
        self.server.bodies.append(exchange.body)
        script = self.server.scripts.popleft()
        if exchange.body.get("stream"):
            return self._send(200, "text/event-stream", play(exchange, script))
        return self._send(200, "application/json", [json.dumps(exchange.whole(completion(script))).encode()])

    def _send(self, status: int, kind: str, pieces: list[bytes]) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece)
