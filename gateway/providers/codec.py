"""The names that `gateway.wire` imports from here."""

from gateway.codec import dumps, loads

__all__ = ["dumps", "loads"]
