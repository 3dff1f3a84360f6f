"""The configuration, once it has been checked."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from checkpoint.entries.settings import MemorySettings
from checkpoint.settings import Settings
from checkpoint.values import Positive, Text, Texts
from gateway.config.addresses import is_local

KindName = Literal["auto", "lmstudio", "llamacpp", "ollama", "vllm", "openai", "openrouter", "compatible"]
Thinking = Literal["auto", "off", "keep"]


@dataclass(frozen=True)
class Key:
    label: str  # where it comes from; safe to show
    secret: str = field(repr=False)

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(f"baton key {self.secret}".encode()).hexdigest()[:24]

    @property
    def masked(self) -> str:
        return "…" + (self.secret[-4:] if len(self.secret) >= 16 else "")


@dataclass(frozen=True)
class Provider:
    name: str
    hosts: tuple[str, ...]  # base URLs, to which `/chat/completions` is added
    kind: KindName = "auto"
    keys: tuple[Key, ...] = ()
    key_sources: tuple[str, ...] = field(default=(), repr=False)  # as written, with paths resolved
    timeout: float = 1800.0  # seconds of silence: a model on a CPU can take many minutes to its first token
    blocked: str | None = None  # why it can't be used, and what to do
    address_setting: str = "`base_url` in models.toml"

    @cached_property
    def local(self) -> bool:
        return all(map(is_local, self.hosts))


@dataclass(frozen=True)
class ModelEntry:
    name: str
    provider: str
    id: str  # its name at the provider
    window: int | None = None
    aliases: tuple[str, ...] = ()
    fallbacks: tuple[str, ...] = ()
    allow_remote: bool = False
    ritual_thinking: Thinking = "auto"


@dataclass(frozen=True)
class ClientAccess:
    name: str
    keys: tuple[Key, ...]
    projects: frozenset[str] | None = None  # None: all


@dataclass(frozen=True)
class Sites:
    """The `[access]` table."""

    hosts: Texts = ()  # further names under which the gateway may be addressed
    origins: Texts = ()  # web pages that may call it


@dataclass(frozen=True)
class SearchSettings:
    encoder: Text = ""  # empty for the default, `off`, a folder, or a model's name at `provider`
    provider: Text = ""


@dataclass(frozen=True)
class Limits:
    body_bytes: Positive = 64 << 20
    json_depth: Positive = 200
    messages: Positive = 200_000
    stream_line_bytes: Positive = 16 << 20
    concurrency: Positive = 1024


@dataclass(frozen=True)
class Config:
    providers: Mapping[str, Provider] = field(default_factory=dict)
    models: Mapping[str, ModelEntry] = field(default_factory=dict)
    clients: tuple[ClientAccess, ...] = ()
    access: Sites = field(default_factory=Sites)
    checkpoint: Settings = field(default_factory=Settings)
    memory: MemorySettings = field(default_factory=MemorySettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    limits: Limits = field(default_factory=Limits)
    window: int | None = None  # `--window`: it stands for every model's configured window
    any_model: bool = False  # `--upstream`: every name passes through
    warnings: tuple[str, ...] = ()

    @cached_property
    def by_name(self) -> Mapping[str, ModelEntry]:
        """The models under their names and their aliases."""
        return {name: entry for entry in self.models.values() for name in (entry.name, *entry.aliases)}
