"""Running a client in the foreground, as if the shell had started it."""

import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import FrameType

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run_child(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Its exit status, in the shell's form."""
    # Ctrl-C reaches the client from the terminal, and mostly means "stop this answer". Ignoring it would be inherited.
    with _handling([signal.SIGINT], lambda *_: None):
        child = subprocess.Popen(command, env=environment)
        with _handling(_ENDINGS, lambda number, _: child.send_signal(number)):
            status = child.wait()
    return status if status >= 0 else 128 - status


@contextmanager
def orderly_endings() -> Iterator[None]:
    """Let a request to end unwind the stack, so that what was started is stopped."""

    def leave(number: int, _: FrameType | None) -> None:
        raise SystemExit(128 + number)

    with _handling(_ENDINGS, leave):
        yield


@contextmanager
def _handling(numbers: Sequence[int], handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
