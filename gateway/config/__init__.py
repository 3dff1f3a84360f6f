"""`models.toml`: read as people write it, checked, and followed while the gateway runs."""

from gateway.config.addresses import is_loopback
from gateway.config.schema import ClientAccess, Config, Key, Limits, ModelEntry, Provider
from gateway.config.source import ConfigSource

__all__ = ["ClientAccess", "Config", "ConfigSource", "Key", "Limits", "ModelEntry", "Provider", "is_loopback"]
