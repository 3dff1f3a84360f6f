"""Failures that the gateway explains. Each message names the cause and the fix."""

from collections.abc import Mapping

from checkpoint.model import ModelError


class SetupError(Exception):
    """A command can't go on. The command line prints the message, without a traceback, and exits with 2."""


def refusal(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> ModelError:
    """The error to raise for a request that the gateway won't serve; each dialect gives it its own shape."""
    return ModelError.saying(status, code, message, headers)
