import gc
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from tests.support.gateway import Gateway
from tests.support.models import by_tools
from tests.support.upstream import Upstream


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers() -> int:
    """More than there are cores, since a test waits for its servers a third of the time."""
    return min(2 * (os.cpu_count() or 1), 12)


def pytest_collection_finish() -> None:
    """What is imported stays for good, and every full collection of garbage would walk it."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


@pytest.fixture(autouse=True)
def baton_home(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """No test sees the user's own registered projects, trust, key state or encoder, and none downloads one."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BATON_HOME", str(home))
        patch.setenv("HF_HUB_CACHE", str(home / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield home


@pytest.fixture
def project(tmp_path: Path) -> Path:
    folder = tmp_path / "project"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture
def upstream() -> Iterator[Upstream]:
    """A strict server with a window of 8,192 tokens, whose model `m` does its rituals with tool calls."""
    with Upstream(by_tools) as server:
        yield server


@pytest.fixture
def launch(project: Path, upstream: Upstream) -> Iterator[Callable[..., Gateway]]:
    """Starts gateways; the keywords are `Gateway`'s, and default to this test's project, upstream and its window."""
    with ExitStack() as running:

        def start(**options: Any) -> Gateway:
            defaults = {"project": project, "upstream": upstream.url, "window": upstream.window}
            return running.enter_context(Gateway(**defaults | options))

        yield start


@pytest.fixture
def gateway(launch: Callable[..., Gateway]) -> Gateway:
    return launch()
