"""A chat through Baton and a real llama.cpp server.

`BATON_TEST_GGUF` names a small instruct model; SmolLM2-360M-Instruct is enough. `BATON_TEST_LLAMA_SERVER` names the
server program; without it, conda-forge's is installed into `.cache/llama`. `LLAMA_ARG_THREADS` limits its threads.
"""

import os
import shutil
import statistics
from pathlib import Path

import httpx
import pytest

from bench.stage.model import llama_server
from tests.real.programs import install
from tests.support.gateway import REPO, Gateway
from tests.support.models import filler

pytestmark = [pytest.mark.real, pytest.mark.timeout(1800)]

WINDOW = 2560
DECISION = "We decided to run the importer on port 48213."


@pytest.fixture
def gguf() -> Path:
    if not (path := os.environ.get("BATON_TEST_GGUF")):
        pytest.skip("Set BATON_TEST_GGUF to a small instruct model's GGUF file.")
    return Path(path)


@pytest.fixture
def program(gguf: Path) -> str:
    if named := os.environ.get("BATON_TEST_LLAMA_SERVER"):
        return named
    prefix = REPO / ".cache" / "llama"
    if not (prefix / "bin" / "llama-server").exists():
        assert shutil.which("micromamba"), "Set BATON_TEST_LLAMA_SERVER, or install micromamba to fetch llama.cpp."
        install("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "llama.cpp=*=cpu*")
    return str(prefix / "bin" / "llama-server")


def test_a_real_model_passes_a_handoff_with_an_exact_meter(program: str, gguf: Path, project: Path, tmp_path: Path):
    log = tmp_path / "llama.log"
    settings = {"capture": False, "ritual_tokens": 128, "ritual_rounds": 1, "ritual_seconds": 900}
    # No window is given: the gateway has to ask the server.
    with llama_server(program, gguf, WINDOW, log) as url, Gateway(project, url, **settings) as gateway:
        messages = [{"role": "system", "content": "You are a coding assistant."}]
        for number in range(20):
            said = f"Note {number}, for your information: {filler(260, number)}" if number else DECISION
            messages.append({"role": "user", "content": said})
            body = {"model": gguf.name, "messages": messages, "max_tokens": 8, "temperature": 0}
            response = httpx.post(f"{gateway.url}/chat/completions", json=body, timeout=1500, trust_env=False)
            assert response.status_code == 200, response.text
            messages.append({"role": "assistant", "content": response.json()["choices"][0]["message"]["content"]})
            if response.headers["x-baton-session"] == "2":
                break

    turns = gateway.events("turn")
    errors = [abs(turn["tokens"] / turn["reported"] - 1) for turn in turns[1:]]
    levels = {event["ritual"]: event["level"] for event in gateway.events("ritual")}
    print(f"{len(turns)} turns; meter error: median {statistics.median(errors):.2%}, worst {max(errors):.2%}; {levels}")
    assert gateway.rituals() == [(1, "soft"), (1, "hard"), (1, "handoff")]
    assert statistics.median(errors) <= 0.03
    assert {turn["window"] for turn in turns} == {WINDOW}
    assert all(turn["reported"] + turn["completion"] <= WINDOW for turn in turns)
    assert "exceeds the available context" not in log.read_text(errors="replace")
    assert not gateway.events("failure")
    assert "48213" in gateway.written("WORKPAPER")
