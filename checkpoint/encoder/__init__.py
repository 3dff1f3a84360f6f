"""Sentence encoders: the seam to one, and a small one that runs on the CPU in a process of its own."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol

Vector = Sequence[float]


class EncoderError(Exception):
    """The message names the cause and the fix."""


class Encoder(Protocol):
    name: str
    version: str  # vectors can only be compared if these two are the same

    @property
    def is_loaded(self) -> bool:
        """False if the next call may have to load it first."""

    def encode(self, texts: Sequence[str], urgent: bool = False) -> Future[list[Vector]]:
        """A vector for each text. An `urgent` call never waits behind one that isn't."""

    def close(self) -> None: ...
