"""Running a client in the foreground, as if the shell had started it."""

import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from aams.text.plain import decode
from gateway.errors import SetupError

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_INTERRUPTS = [getattr(signal, name) for name in ("SIGINT", "SIGBREAK") if hasattr(signal, name)]
# The line of npm's or pnpm's batch file that starts the real program.
_SHIM_TARGET = re.compile(r'"%~?dp0%?\\([^"%]+)"\s+%\*')
_CMD_SYNTAX = re.compile(r"[&|<>^%\n]")


def command_line(program: str, arguments: Sequence[str]) -> list[str]:
    """Windows hands a batch file's arguments to cmd, which would run what follows an `&`. So it is left out."""
    path = Path(program)
    if path.suffix.lower() not in (".cmd", ".bat"):
        return [program, *arguments]
    if shim := _SHIM_TARGET.search(text := decode(path.read_bytes())):
        target = path.parent.joinpath(*shim[1].split("\\"))
        if target.suffix.lower() == ".exe":
            return [str(target), *arguments]
        if "node.exe" in text and (node := shutil.which("node", path=path.parent) or shutil.which("node")):
            return [node, str(target), *arguments]
    if found := _CMD_SYNTAX.search(" ".join(arguments)):
        raise SetupError(
            f"{path.name} is a batch file, and cmd would take the {found[0]!r} in its arguments for syntax. "
            "Name the program that it starts, or send the text through standard input."
        )
    return [program, *arguments]


def run_child(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Run a program, and return its exit status as a shell would give it."""
    # Ctrl-C reaches the client from the terminal, and mostly means "stop this answer". Ignoring it would be inherited.
    with _handling(_INTERRUPTS, lambda *_: None):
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
