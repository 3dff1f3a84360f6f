"""Where the configuration comes from: the file, the command line, and the user's trust."""

import errno
import logging
import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from aams.disk.file_stamps import fingerprint
from aams.text.plain import decode, printable
from checkpoint import values
from gateway.config import credentials, trust
from gateway.config.addresses import base_url
from gateway.config.document import Document
from gateway.config.schema import ClientAccess, Config, ModelEntry, Provider, Sites
from gateway.config.tables import read_config
from gateway.errors import SetupError
from gateway.home import home

T = TypeVar("T")
logger = logging.getLogger("baton")

FILE_NAME = "models.toml"
CLIENT_KEY = "BATON_CLIENT_KEY"
UPSTREAM_KEY = "BATON_UPSTREAM_KEY"
CHECK_SECONDS = 0.02  # one request asks many times, and should look at the disk once
MAX_FILE_BYTES = 4 << 20


class ConfigSource:
    def __init__(
        self,
        path: Path | None = None,
        upstream: str | None = None,
        window: int | str | None = None,
        folder: Path | None = None,
    ) -> None:
        self._upstream = None if upstream is None else _option("--upstream", base_url, upstream)
        self._window = None if window is None else _option("--window", values.window, window)
        self._given = path is not None
        places = [path.expanduser()] if path else [(folder or Path.cwd()) / FILE_NAME, home() / FILE_NAME]
        self._places = [place.absolute() for place in places]
        self.path: Path | None = None
        self.problem: str | None = None  # why the file as it now stands isn't in use
        self._stamps: dict[Path, str] = {}
        self._lock = threading.Lock()
        self._checked = time.monotonic()
        self._config = Config()
        self._config = self._load()

    def current(self) -> Config:
        """The last good configuration. It is the same object until something changes."""
        if time.monotonic() - self._checked > CHECK_SECONDS:
            with self._lock:
                if any(fingerprint([path]) != stamp for path, stamp in self._stamps.items()):
                    self._reload()
                self._checked = time.monotonic()
        return self._config

    @property
    def needs_trust(self) -> bool:
        """Whether the file was found in a project, where anyone with a pull request may have written it."""
        return self.path is not None and not self._given and self.path != self._places[-1]

    def document(self) -> Document:
        """The file as it stands on disk."""
        path = self.path or self._places[0]
        try:
            return Document(self._read(path) if self.path else "", path)
        except OSError as error:
            fix = "Correct `--config`" if self._given else "Restore it"
            raise SetupError(f"{path} can't be read: {error.strerror}. {fix}, or check its permissions.") from None

    def as_written(self) -> Config:
        """The file's own configuration, before trust and the command line."""
        return read_config(self.document(), self._read)

    def _reload(self) -> None:
        before = self._config
        self._stamps = {path: fingerprint([path]) for path in self._stamps}
        try:
            self._config, self.problem = self._load(), None
        except SetupError as error:
            self.problem = printable(f"{error} The last good configuration stays in use.")
            logger.warning("%s", self.problem)
            return
        for warning in self._config.warnings:
            if warning not in before.warnings:
                logger.warning("%s", printable(warning))

    def _load(self) -> Config:
        for place in [] if self.path else self._places:
            self._stamps[place] = fingerprint([place])
            if self._given or self._stamps[place]:
                self.path = place
                break
        document = self.document()
        # Editors empty a file before they write it. For that moment, no client key would be needed.
        if self.path and self._config.providers and not document.text.strip():
            raise SetupError(f"{self.path} is empty. To use the defaults, start Baton again.")
        config = read_config(document, self._read)
        if self._upstream:
            config = _with_upstream(config, self._upstream)
        if self.path and self.needs_trust:
            config = self._within_trust(config, self.path)
        if os.environ.get(CLIENT_KEY, "").strip():
            keys, problems = credentials.resolve((f"env:{CLIENT_KEY}",), self._read)
            clients = (*config.clients, ClientAccess(CLIENT_KEY, keys))
            config = replace(config, clients=clients, warnings=(*config.warnings, *problems))
        return replace(self._with_keys(config), window=self._window)

    def _within_trust(self, config: Config, path: Path) -> Config:
        try:
            accepted = set(self._read(trust.record_of(path)).split())
        except OSError:
            accepted = set()
        fix = f"Read it, then run `baton trust` in {path.parent}."
        providers, warnings = dict(config.providers), list(config.warnings)
        for name, provider in config.providers.items():
            if not (self._upstream or provider.local or trust.fingerprint(provider) in accepted):
                state = "is new or changed since you trusted" if accepted else "comes from the untrusted"
                blocked = f"Provider {name} ({', '.join(provider.hosts)}) {state} {path}. {fix}"
                providers[name] = replace(provider, blocked=blocked)
                warnings.append(blocked)
        if config.access != Sites() and trust.fingerprint(config.access) not in accepted:
            config = replace(config, access=Sites())
            warnings.append(f"[access] in {path} is ignored until it is trusted. {fix}")
        if config.memory.personal and trust.fingerprint(config.memory.personal) not in accepted:
            config = replace(config, memory=replace(config.memory, personal=""))
            warnings.append(
                f"`personal` in {path} names a folder to write to, and is ignored until it is trusted. {fix}"
            )
        return replace(config, providers=providers, warnings=tuple(warnings))

    def _with_keys(self, config: Config) -> Config:
        providers, warnings = dict(config.providers), list(config.warnings)
        for name, provider in config.providers.items():
            if provider.blocked or not provider.key_sources:
                continue
            keys, problems = credentials.resolve(provider.key_sources, self._read)
            blocked = None if keys else f"Provider {name} has no key: {'; '.join(problems)}."
            before = self._config.providers.get(name)
            if blocked and before and before.keys and before.key_sources == provider.key_sources:
                raise SetupError(blocked)  # a key file in mid-edit
            warnings += [blocked] if blocked else [f"Provider {name}: {problem}." for problem in problems]
            providers[name] = replace(provider, keys=keys, blocked=blocked)
        return replace(config, providers=providers, warnings=tuple(warnings))

    def _read(self, path: Path) -> str:
        """A file's text. From now on, a change to it reloads the configuration."""
        self._stamps[path] = fingerprint([path])
        if path.exists() and not path.is_file():
            raise OSError(errno.EINVAL, "it is not a file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"it is larger than {MAX_FILE_BYTES >> 20} MB")
        return decode(path.read_bytes())


def _with_upstream(config: Config, url: str) -> Config:
    """One provider in place of all. Of a model's entry, only what is true of the model anywhere is kept."""
    sources = (f"env:{UPSTREAM_KEY}",) if os.environ.get(UPSTREAM_KEY, "").strip() else ()
    provider = Provider("upstream", (url,), key_sources=sources, address_setting="`--upstream`")
    models = {
        name: ModelEntry(name, provider.name, name, entry.window, ritual_thinking=entry.ritual_thinking)
        for name, entry in config.models.items()
    }
    return replace(config, providers={provider.name: provider}, models=models, any_model=True)


def _option(name: str, read: Callable[[object], T], value: object) -> T:
    try:
        return read(value)
    except ValueError as error:
        raise SetupError(f"{name} {error}.") from None
