from collections.abc import Iterator
from pathlib import Path

import anthropic
import openai
import pytest

from tests.gateway.dialects.edge import Edge


@pytest.fixture
def edge(tmp_path: Path) -> Iterator[Edge]:
    with Edge(tmp_path) as server:
        yield server
        server.shutdown()


@pytest.fixture
def openai_sdk(edge: Edge) -> Iterator[openai.OpenAI]:
    with openai.OpenAI(base_url=f"{edge.url}/v1", api_key="unused", max_retries=0) as client:
        yield client


@pytest.fixture
def anthropic_sdk(edge: Edge) -> Iterator[anthropic.Anthropic]:
    with anthropic.Anthropic(base_url=edge.url, api_key="unused", max_retries=0) as client:
        yield client
