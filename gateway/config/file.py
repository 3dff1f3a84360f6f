"""The tables and keys of `models.toml`, checked by pydantic. Each error names the key, its line and the fix."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from checkpoint.entries.settings import MemorySettings
from checkpoint.settings import Settings
from checkpoint.values import Flag, Seconds, Text, Texts, Window, fold, one_of, suggestion
from gateway.config.addresses import base_url
from gateway.config.document import Document, Place
from gateway.config.schema import KindName, Limits, Provider, SearchSettings, Sites, Thinking


def _hosts(value: object) -> tuple[str, ...]:
    if not (urls := value if isinstance(value, list) else [value]):
        raise ValueError("needs at least one URL")
    return tuple(dict.fromkeys(base_url(url) for url in urls))


@dataclass(frozen=True)
class ProviderTable:
    base_url: Annotated[tuple[str, ...], BeforeValidator(_hosts)] = ()
    kind: Annotated[KindName, one_of(KindName)] = "auto"
    keys: Texts = ()
    timeout: Seconds = Provider.timeout


@dataclass(frozen=True)
class ModelTable:
    provider: Text = ""
    id: Text = ""
    window: Window = None
    aliases: Texts = ()
    fallbacks: Texts = ()
    allow_remote: Flag = False
    ritual_thinking: Annotated[Thinking, one_of(Thinking)] = "auto"


@dataclass(frozen=True)
class ClientTable:
    keys: Texts = ()
    projects: Texts | None = None


@dataclass(frozen=True)
class ModelsFile:
    providers: dict[str, ProviderTable] = field(default_factory=dict)
    models: dict[str, ModelTable] = field(default_factory=dict)
    clients: dict[str, ClientTable] = field(default_factory=dict)
    access: Sites = field(default_factory=Sites)
    checkpoint: Settings = field(default_factory=Settings)
    memory: MemorySettings = field(default_factory=MemorySettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    limits: Limits = field(default_factory=Limits)


_NAMED = {"providers": ProviderTable, "models": ModelTable, "clients": ClientTable}
KEYS = {
    section.name: [key.name for key in fields(_NAMED.get(section.name, section.type))]  # type: ignore[arg-type]
    for section in fields(ModelsFile)
}
# Other tools' names for our keys.
_MEANT = {
    **dict.fromkeys(("apikey", "apikeys", "token"), "keys"),
    **dict.fromkeys(("url", "apibase", "host", "hosts", "endpoint"), "base_url"),
    **dict.fromkeys(("context", "contextlength", "contextwindow", "nctx", "numctx"), "window"),
}
_FILE = TypeAdapter(ModelsFile)


def read_file(document: Document) -> ModelsFile:
    sections = _with_our_spelling(document, (), document.tables, KEYS)
    for section, table in sections.items():
        if section not in _NAMED:
            sections[section] = _with_our_spelling(document, (section,), table, KEYS[section])
            continue
        sections[section] = {
            name: _with_our_spelling(document, (section, name), named, KEYS[section])
            for name, named in document.named(section, table).items()
        }
    try:
        return _FILE.validate_python(sections)
    except ValidationError as error:
        first = error.errors()[0]
        place = tuple(map(str, first["loc"]))
        raise document.error(place, f"`{place[-1]}` {first['msg'].removeprefix('Value error, ')}") from None


def _with_our_spelling(document: Document, place: Place, table: Any, known: Collection[str]) -> dict[str, Any]:
    """`Base-URL` becomes `base_url`. A key that is unknown, or there twice, is refused."""
    if not isinstance(table, dict):
        raise document.error(place, f"`{place[-1]}` must be a table. Write [{'.'.join(place)}] above its keys")
    by_fold = {fold(name): name for name in known}
    spellings: dict[str, str] = {}
    for written in table:
        name = by_fold.get(fold(written))
        if name is None:
            where = f"in [{'.'.join(place)}]" if place else "at the top of the file"
            raise document.error(
                (*place, written), f"`{written[:60]}` is unknown {where}.{_advice(place, written, known)}"
            )
        if name in spellings:
            raise document.error((*place, written), f"`{spellings[name]}` and `{written}` are the same key. Remove one")
        spellings[name] = written
    return {name: table[written] for name, written in spellings.items()}


def _advice(place: Place, written: str, known: Collection[str]) -> str:
    name = fold(written)
    if meant := "id" if (place[:1], name) == (("models",), "model") else _MEANT.get(name):
        return f" Did you mean `{meant}`?"
    is_singular_of_a_section = not place and f"{name}s" in known
    for section, keys in KEYS.items():
        if name in map(fold, keys) and not is_singular_of_a_section:
            return f" It belongs in [{section}{'.NAME' if section in _NAMED else ''}]."
    return suggestion(written, known) or f" Known here: {', '.join(known)}."
