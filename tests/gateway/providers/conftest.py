from contextlib import AsyncExitStack
from pathlib import Path

import pytest
import tomlkit

from gateway.config import ConfigSource
from gateway.providers import Upstreams
from tests.gateway.providers.servers import OnThisMachine, Server


class Rig:
    """Servers on ports of their own, and `Upstreams` in front of them."""

    def __init__(self, folder: Path, stack: AsyncExitStack) -> None:
        self.file = folder / "models.toml"
        self._stack = stack

    async def server(self, pages=None) -> Server:
        server = await Server(pages).start()
        self._stack.push_async_callback(server.stop)
        return server

    def write(self, **tables) -> None:
        self.file.write_text(tomlkit.dumps(tables), encoding="utf-8")

    async def configured(self, found_in_project: bool = False, **tables) -> Upstreams:
        assert tables["providers"]
        self.write(**tables)
        return await self._enter(ConfigSource(None if found_in_project else self.file, folder=self.file.parent))

    async def at(self, server: Server, window: int | None = 8192) -> Upstreams:
        return await self._enter(ConfigSource(upstream=server.url, window=window, folder=self.file.parent))

    async def route(self, pages=None, window: int | None = 8192, model: str = "m"):
        server = await self.server(pages)
        return server, await (await self.at(server, window)).route(model)

    async def _enter(self, source: ConfigSource) -> Upstreams:
        return await self._stack.enter_async_context(Upstreams(source, OnThisMachine()))


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
async def rig(tmp_path, monkeypatch):
    monkeypatch.setattr("gateway.config.source.CHECK_SECONDS", -1)
    monkeypatch.setattr("gateway.providers.target.PAUSES", (0, 0))
    monkeypatch.setattr("gateway.providers.upstreams.UPKEEP_SECONDS", 0.05)
    async with AsyncExitStack() as stack:
        yield Rig(tmp_path, stack)
