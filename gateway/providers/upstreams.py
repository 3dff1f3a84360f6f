"""All providers together: from a model's name to the servers that answer for it."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Self

from starlette.responses import Response

from aams.text.plain import printable
from checkpoint.model import Json, ModelError
from gateway.codec import dig, dumps, loads
from gateway.config import Config, ConfigSource, ModelEntry
from gateway.errors import refusal
from gateway.providers import catalog
from gateway.providers.host import Host
from gateway.providers.keys import KeyRing
from gateway.providers.metrics import Metrics
from gateway.providers.passthrough import Untouched, error_response, pass_through
from gateway.providers.privacy import forwarded
from gateway.providers.report import as_listed, describe_model, describe_provider
from gateway.providers.route import Route
from gateway.providers.target import Affinities, Target
from gateway.providers.transport import Transport

logger = logging.getLogger("baton")

UPKEEP_SECONDS = 2.0


class Upstreams:
    """Contacts no server until a model is asked for or listed."""

    def __init__(self, source: ConfigSource, transport: Transport | None = None) -> None:
        self.source = source
        self.keys = KeyRing()
        self.metrics = Metrics(self._describe_providers)
        self._given_transport = transport
        self._seats = Affinities()
        self._config: Config | None = None
        self._hosts: dict[str, list[Host]] = {}
        self._said: set[tuple[str, int, int]] = set()

    async def __aenter__(self) -> Self:
        self._transport = self._given_transport or Transport()
        await self.keys.sync()
        self._upkeep = asyncio.create_task(self._keep_up())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._upkeep.cancel()
        await asyncio.wait([self._upkeep])
        await asyncio.gather(*(host.close() for host in self._all_hosts()))
        await self.keys.sync()
        await self._transport.close()

    async def route(self, model: str, headers: Mapping[str, str] | None = None, background: bool = False) -> Route:
        """`background`: Baton's own work. It isn't counted as a user's request, and takes no fallback."""
        config = self._current()
        target = await self._find(config, model)
        if not background and len(target.hosts) == 1:
            target.hosts[0].activity.expect()
        await asyncio.gather(*(host.keep_current() for host in target.hosts))
        if target.window is None:
            await _refresh(target.hosts, max_age=0.05)
        chain = [target] if background else self._chain(config, target)
        route = Route(chain, config.limits, forwarded(headers or {}), background)
        obstacle = target.obstacle() or (None if target.window else catalog.unknown_window(target))
        if obstacle and not await route.start_elsewhere(obstacle) and (target.provider.blocked or not target.window):
            raise obstacle
        self._compare_windows(target)
        return route

    async def relay(self, path: str, body: bytes | bytearray, headers: Mapping[str, str]) -> Response:
        """Pass a request through. `path` is such as `/v1/embeddings`. A failure, too, is returned as a response."""
        try:
            config, model = self._current(), await asyncio.to_thread(lambda: dig(loads(body), "model"))
            if isinstance(model, str):
                target = await self._find(config, model)
                if target.entry.id != model:
                    body = await asyncio.to_thread(lambda: dumps({**loads(body), "model": target.entry.id}))
            elif len(config.providers) == 1:
                target = self._target(config, ModelEntry("", next(iter(config.providers)), ""))
            else:
                raise refusal(400, "missing_model", "The request names no model. Send a JSON object with `model`.")
            path = path.rpartition("v1/")[2].lstrip("/")
            return await pass_through(target, path, body, forwarded(headers), headers.get("x-baton-chat"))
        except ModelError as error:
            return error_response(error)

    async def pass_on(self, body: Json, headers: Mapping[str, str]) -> Untouched:
        """Pass on another API's request, translated to a chat completion and otherwise untouched."""
        config = self._current()
        target = await self._find(config, body["model"])
        await asyncio.gather(*(host.keep_current() for host in target.hosts))  # its kind decides on some fields' names
        return Untouched(target, body, forwarded(headers), headers.get("x-baton-chat"), config.limits)

    async def models(self, patience: float | None = None) -> list[Json]:
        """The entries of /v1/models. With `patience`, after a `survey`; without, a recent list will do."""
        self._current()
        if patience:
            await self.survey(patience)
        else:
            await asyncio.gather(*(host.refresh(0.05 if host.provider.local else 60.0) for host in self._all_hosts()))
        return [as_listed(name, target) for name, target in self.targets().items()]

    async def survey(self, patience: float) -> None:
        """Ask every server now, with every key, and wait up to `patience` seconds."""
        self._current()
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                await asyncio.gather(*(host.ask_now() for host in self._all_hosts()))
        await self.keys.sync()

    def targets(self) -> dict[str, Target]:
        """Every model that is configured or listed, under each name that reaches it."""
        config = self._current()
        return {name: self._target(config, entry) for name, entry in catalog.entries(config, self._hosts).items()}

    def report(self) -> Json:
        """Providers, keys and windows as last seen. It contacts no server and holds no key."""
        config = self._current()
        return {
            "config": self.source.path and str(self.source.path),
            "problem": self.source.problem,
            "warnings": list(config.warnings),
            "providers": self._describe_providers(),
            "models": [describe_model(t) for name, t in self.targets().items() if name == t.entry.name],
        }

    def _describe_providers(self) -> list[Json]:
        providers = self._current().providers
        return [describe_provider(p, self._hosts[name], self.keys) for name, p in providers.items()]

    def _current(self) -> Config:
        """The configuration, with hosts to match. A host that stays keeps what is known of it, and its streams."""
        config = self.source.current()
        if config is not self._config:
            known = {(host.provider.name, host.url): host for host in self._all_hosts()}
            activity = {host.url: host.activity for host in known.values()}
            self._config, self._hosts = config, {}
            for name, provider in config.providers.items():
                hosts = [
                    known.get((name, url)) or Host(url, provider, self._transport, self.keys) for url in provider.hosts
                ]
                for host in hosts:
                    host.reconfigure(provider)
                    host.activity = activity.setdefault(host.url, host.activity)
                self._hosts[name] = hosts
        return config

    def _all_hosts(self) -> list[Host]:
        return [host for hosts in self._hosts.values() for host in hosts]

    async def _find(self, config: Config, model: str) -> Target:
        hosts = self._hosts  # a reload during the waits below replaces it
        entry = catalog.named(config, model)
        if entry is None:
            everyone = [host for each in hosts.values() for host in each]
            await asyncio.gather(*(host.keep_current() for host in everyone if not host.surveyed))
            if (entry := catalog.listed(config, hosts, model)) is None:
                await _refresh(everyone, max_age=0.05)
                entry = catalog.listed(config, hosts, model) or catalog.unlisted(config, hosts, model)
        return self._target(config, entry, hosts)

    def _target(self, config: Config, entry: ModelEntry, hosts: Mapping[str, list[Host]] | None = None) -> Target:
        provider, window = config.providers[entry.provider], config.window or entry.window
        return Target(
            entry, provider, (hosts or self._hosts)[entry.provider], window, self.keys, self._seats, self.metrics
        )

    def _chain(self, config: Config, first: Target) -> list[Target]:
        """The model, its fallbacks, and theirs. A chat that began on this machine leaves it only by permission."""
        if config is not self._config:
            return [first]
        entries = [first.entry]
        for entry in entries:
            entries += [each for name in entry.fallbacks if (each := config.by_name[name]) not in entries]
        stay = first.provider.local and not first.entry.allow_remote
        others = [self._target(config, entry) for entry in entries[1:]]
        return [first, *(target for target in others if target.provider.local or not stay)]

    def _compare_windows(self, target: Target) -> None:
        configured, loaded = target.configured, target.loaded_window
        if (
            configured
            and loaded
            and configured != loaded
            and (target.provider.name, configured, loaded) not in self._said
        ):
            self._said.add((target.provider.name, configured, loaded))
            message = "%s is configured with a window of %d tokens and loaded with %d. Baton uses %d."
            logger.warning(message, printable(target.entry.name), configured, loaded, target.window)

    async def _keep_up(self) -> None:
        """Health checks for hosts that are down, and the keys' state to and from disk."""
        while True:
            await asyncio.sleep(UPKEEP_SECONDS)
            config = self._current()
            for host in self._all_hosts():
                if host.down:
                    host.start_survey()
            if any(provider.keys for provider in config.providers.values()):
                await asyncio.shield(self.keys.sync())


async def _refresh(hosts: Iterable[Host], max_age: float) -> None:
    await asyncio.gather(*(host.refresh(max_age if host.provider.local else 10.0) for host in hosts))
