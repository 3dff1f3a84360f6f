"""`baton demo`."""

import sys
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(fast: Annotated[bool, typer.Option("--fast", help="Don't pause between the turns.")] = False) -> None:
    """Watch a chat outlive its window. Needs no model server: the model is scripted, the gateway is real.

    \b
    It works in a new temporary folder, and leaves it there for you to read.
    """
    import asyncio
    import tempfile
    from pathlib import Path

    from gateway.demo.play import play
    from gateway.demo.screen import DemoScreen

    screen = DemoScreen(pace=0 if fast or not sys.stdout.isatty() else 1)
    asyncio.run(play(Path(tempfile.mkdtemp(prefix="baton-demo-")).resolve(), screen))
