"""Trust in a `models.toml` that came with a repository: it could send chats, and keys, anywhere."""

import hashlib
import json
import os
from pathlib import Path

from gateway.config.schema import Config, Provider, Sites
from gateway.home import home


def record_of(config_file: Path) -> Path:
    """The file of fingerprints that the user has accepted for one configuration."""
    return home() / "trust" / hashlib.sha256(os.fsencode(config_file.resolve())).hexdigest()[:32]


def fingerprint(part: Provider | Sites | str) -> str:
    """Hash a provider's addresses and key sources, or `[access]`, or the personal memory's folder."""
    facts: object = part
    if isinstance(part, Provider):
        facts = part.hosts, part.key_sources
    elif isinstance(part, Sites):
        facts = {"hosts": part.hosts, "origins": part.origins}
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def grant(config_file: Path, config: Config) -> None:
    parts: list[Provider | Sites | str] = [*config.providers.values(), config.access, config.memory.personal]
    record = record_of(config_file)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text("".join(f"{fingerprint(part)}\n" for part in parts), encoding="ascii")  # torn: trusts less


def revoke(config_file: Path) -> None:
    record_of(config_file).unlink(missing_ok=True)
