"""The gateways under test, each a process of its own in front of the same upstream."""

import asyncio
import json
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.support.gateway import environment, free_port

LITELLM, PORTKEY = "1.108.22", "1.15.2"
HERE = Path(__file__).parent


@dataclass
class Arm:
    name: str
    port: int
    process: psutil.Process
    start_seconds: float
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self):
        return sum(times.user + times.system for times in (each.cpu_times() for each in self.family()))

    def megabytes(self):
        return sum(each.memory_info().rss for each in self.family()) / 1e6

    async def is_busy(self, share=0.15, seconds=0.2):
        """Whether it and its children take `share` of a core in the next `seconds`."""
        before = self.cpu_seconds()
        await asyncio.sleep(seconds)
        return self.cpu_seconds() - before >= share * seconds

    async def settled(self):
        while await self.is_busy():
            pass


def install_peers(folder: Path, names: list[str]) -> None:
    if "litellm" in names and not (folder / "litellm").exists():
        subprocess.run(["uv", "venv", "-q", folder / "litellm"], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "-p", folder / "litellm", f"litellm[proxy]=={LITELLM}"], check=True
        )
    if "portkey" in names and not (folder / "portkey/node_modules").exists():
        (folder / "portkey").mkdir(parents=True, exist_ok=True)
        # With a later node-server, Portkey's streams fail.
        package = {"dependencies": {"@portkey-ai/gateway": PORTKEY}, "overrides": {"@hono/node-server": "1.13.8"}}
        (folder / "portkey/package.json").write_text(json.dumps(package))
        subprocess.run(["npm", "install", "--ignore-scripts"], cwd=folder / "portkey", check=True)


@contextmanager
def running(name: str, scratch: Path, peers: Path, upstream: str = ""):
    port, headers, variables = free_port(), {}, {"BATON_HOME": str(scratch / "home")}
    if name == "direct":
        command = [sys.executable, HERE / "upstream.py", port]
    elif name == "bare":
        command = [sys.executable, HERE / "bare.py", port, upstream]
    elif name in ("baton", "no encoder"):
        (scratch / "models.toml").write_text("" if name == "baton" else '[search]\nencoder = "off"\n')
        (scratch / "project").mkdir(exist_ok=True)
        command = [sys.executable, "-m", "gateway", "serve", "--port", port, "--upstream", upstream]
        command += ["--window", 262144, "--project", scratch / "project"]
    elif name == "litellm":
        model = {"model_name": "m", "litellm_params": {"model": "openai/m", "api_base": upstream, "api_key": "none"}}
        (scratch / "litellm.yaml").write_text(json.dumps({"model_list": [model]}))
        key = f"sk-{secrets.token_hex(16)}"
        variables |= {"LITELLM_MASTER_KEY": key, "LITELLM_LOCAL_MODEL_COST_MAP": "True", "PYTHONPATH": ""}
        headers = {"authorization": f"Bearer {key}"}
        command = [peers / "litellm/bin/litellm", "--config", scratch / "litellm.yaml", "--host", "127.0.0.1"]
        command += ["--port", port]
    else:
        server = peers / "portkey/node_modules/@portkey-ai/gateway/build/start-server.js"
        command = ["node", "--require", HERE / "loopback.cjs", server, f"--port={port}", "--headless"]
        headers = {"x-portkey-provider": "openai", "x-portkey-custom-host": upstream, "authorization": "Bearer none"}
    log, started = scratch / f"{name}.log", time.perf_counter()
    with log.open("wb") as output:
        child = subprocess.Popen(
            list(map(str, command)), cwd=scratch, env=environment(**variables), stdout=output, stderr=output
        )
    try:
        while not _answers(port):
            if child.poll() is not None or time.perf_counter() - started > 300:
                sys.exit(f"{name} didn't start:\n{log.read_text()[-2000:]}")
            time.sleep(0.02)
        yield Arm(name, port, psutil.Process(child.pid), time.perf_counter() - started, headers)
    finally:
        child.kill()
        child.wait()


def _answers(port: int) -> bool:
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=300) as connection:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n")
            return connection.recv(4) == b"HTTP"
    except OSError:
        return False
