"""The quirks of llama.cpp and Ollama, checked against the programs themselves.

`BATON_TEST_GGUF` names a small instruct model. `llama-server` and `ollama` are taken from the PATH, or else installed
from conda-forge into `.cache/`.
"""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from checkpoint.model import Overflow, Rerouted, ToolsUnsupported
from gateway.config import ConfigSource
from gateway.providers import Upstreams
from tests.gateway.providers.servers import chunks_of, text_in
from tests.support.gateway import REPO, eventually, free_port

pytestmark = [pytest.mark.real, pytest.mark.anyio, pytest.mark.timeout(900)]
SHORT = {"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 4, "temperature": 0}
TOO_LONG = {**SHORT, "messages": [{"role": "user", "content": "one two three " * 200}]}
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object", "properties": {}}}}]
SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
AS_JSON = {
    **SHORT,
    "max_tokens": 8,
    "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMA}},
}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def gguf():
    if not os.environ.get("BATON_TEST_GGUF"):
        pytest.skip("Set BATON_TEST_GGUF to a small instruct model.")
    return Path(os.environ["BATON_TEST_GGUF"]).resolve()


def program(name, package):
    prefix = REPO / ".cache" / package
    if not shutil.which(name) and not prefix.exists():
        subprocess.run(
            ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", f"{package}=*=cpu*"], check=True
        )
    return shutil.which(name) or prefix / "bin" / name


@contextmanager
def running(command, health, environment=None):
    def is_up():
        assert server.poll() is None, f"{command[0]} ended."
        with suppress(httpx.TransportError):
            return httpx.get(health, trust_env=False).is_success

    with subprocess.Popen(list(map(str, command)), env=environment) as server:
        try:
            eventually(is_up, str(command[0]), 120)
            yield
        finally:
            server.terminate()


async def test_llama_cpp(gguf, project):
    port = free_port()
    root = f"http://127.0.0.1:{port}"
    command = [program("llama-server", "llama.cpp"), "-m", gguf, "--port", port, "-t", 1, "--parallel", 2, "-c"]
    async with Upstreams(ConfigSource(upstream=root, folder=project)) as upstreams:
        with running([*command, 1024], f"{root}/health"):
            route = await upstreams.route("any name")
            assert (upstreams.report()["providers"][0]["kind"], route.window) == ("llamacpp", 512)  # for each slot
            for _ in range(3):  # on a connection that it may have dropped
                chunks = await chunks_of(route, SHORT)
                assert text_in(chunks) and chunks[-1]["usage"]["prompt_tokens"] > 0
            assert (await route.complete(AS_JSON, "curate"))["choices"][0]["message"]["content"].startswith("{")
            for asking in (route.complete(TOO_LONG), chunks_of(route, TOO_LONG)):
                with pytest.raises(Overflow) as caught:
                    await asking
                assert caught.value.window == 512 < caught.value.prompt_tokens
        with running([*command, 512], f"{root}/health"):
            with pytest.raises(Overflow):
                await route.complete(TOO_LONG)
            assert route.window == 256


async def test_ollama(gguf, project, tmp_path):
    ollama, root = program("ollama", "ollama"), f"http://127.0.0.1:{free_port()}"
    settings = {"HOST": root, "NO_CLOUD": "1", "CONTEXT_LENGTH": "256", "MODELS": str(tmp_path / "models")}
    environment = {**os.environ, "HOME": str(tmp_path), **{f"OLLAMA_{k}": value for k, value in settings.items()}}
    (tmp_path / "Modelfile").write_text(f'FROM {gguf}\nPARAMETER num_thread 1\nTEMPLATE "{{{{ .Prompt }}}}"\n')
    with running([ollama, "serve"], root, environment):
        subprocess.run([ollama, "create", "small"], cwd=tmp_path, env=environment, check=True, capture_output=True)
        async with Upstreams(ConfigSource(upstream=root, folder=project)) as upstreams:
            route = await upstreams.route("small")
            assert upstreams.report()["providers"][0]["kind"] == "ollama"
            assert not await route.wait_idle(0)
            with pytest.raises(Rerouted):  # it loads the model, and cuts the prompt without a word
                await chunks_of(route, TOO_LONG)
            assert route.window == 256
            assert await route.wait_idle(0)
            limited = {"messages": SHORT["messages"], "max_completion_tokens": 2}
            assert (await chunks_of(route, limited))[-1]["usage"]["completion_tokens"] <= 2
            assert (await route.complete(AS_JSON, "soft"))["choices"][0]["message"]["content"].startswith("{")
            with pytest.raises(ToolsUnsupported):
                await chunks_of(route, {**SHORT, "tools": TOOLS})
