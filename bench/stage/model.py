"""The real model: a server's URL or a GGUF file, with every reply kept on disk so that a run can be resumed."""

import hashlib
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from bench.stage.chats import CannotMeasure
from checkpoint.model import Json
from tests.support.gateway import free_port

_PASSED_ON = ("messages", "max_tokens", "response_format", "tools", "tool_choice")


class RealModel:
    def __init__(self, url: str, name: str, replies: Path, key: str | None = None) -> None:
        self.url, self.name, self.replies = url.rstrip("/").removesuffix("/v1"), name, replies
        # llama.cpp may drop a kept-alive connection.
        headers = {"connection": "close", **({"authorization": f"Bearer {key}"} if key else {})}
        self._client = httpx.Client(headers=headers, timeout=3600, trust_env=False)
        self.largest = 0  # prompt plus answer, as the server counted them

    def complete(self, body: Json) -> Json:
        """The completion for this request: the one it got before, if there is one."""
        digest = hashlib.sha256(json.dumps(self._request(body), sort_keys=True).encode()).hexdigest()
        path = self.replies / f"{digest[:32]}.json"
        if not path.exists():
            self.replies.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".part")
            partial.write_text(json.dumps({"request": body, "completion": self.send(body)}), encoding="utf-8")
            partial.replace(path)
        completion = json.loads(path.read_text(encoding="utf-8"))["completion"]
        self.largest = max(self.largest, (completion.get("usage") or {}).get("total_tokens", 0))
        return completion

    def send(self, body: Json) -> Json:
        url = f"{self.url}/v1/chat/completions"
        try:
            response = self._client.post(url, json=self._request(body))
            completion = response.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise CannotMeasure(f"No answer from {url} ({error}). Start the server, and run again to resume.") from None
        if not isinstance(completion, dict) or not completion.get("choices"):
            raise CannotMeasure(f"{url} answered {response.status_code}: {response.text[:300]}")
        return completion

    def _request(self, body: Json) -> Json:
        return {"model": self.name, "temperature": 0, **{key: body[key] for key in _PASSED_ON if key in body}}


@contextmanager
def llama_server(program: str, gguf: Path, window: int, log: Path, more: Sequence[str] = ()) -> Iterator[str]:
    """Serve a GGUF file with llama.cpp, with one slot and no second cache, and yield its URL."""
    port = free_port()
    options = ["-m", gguf, "-c", window, "--port", port, "-np", 1, "--cache-ram", 0, *more]
    with log.open("ab") as output:
        try:
            server = subprocess.Popen([program, *map(str, options)], stdout=output, stderr=output)
        except OSError as error:
            raise CannotMeasure(f"Can't run {program} ({error}). Install llama.cpp, or pass --llama-server.") from None
    try:
        url = f"http://127.0.0.1:{port}"
        while not _healthy(url):
            if server.poll() is not None:
                raise CannotMeasure(f"{program} could not serve {gguf}. Its output is in {log}.")
            time.sleep(0.2)
        yield f"{url}/v1"
    finally:
        server.kill()
        server.wait()


def _healthy(url: str) -> bool:
    with suppress(httpx.HTTPError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False
