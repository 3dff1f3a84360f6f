"""The `baton` command. Each module adds its own commands, and imports what is heavy only when one runs."""

import importlib
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from gateway.cli.terminal import tolerate_any_text, warn
from gateway.errors import SetupError

_MODULES = (
    "run", "init", "serve", "demo", "doctor", "status", "ledger", "correct", "rules", "recall", "check", "steer",
    "memory", "curate", "models", "keys", "encoder", "trust", "importing", "prune", "mcp",
)  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"baton {version('baton-gateway')}")
        raise typer.Exit


def build() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def baton(
        _: Annotated[
            bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        """A gateway that lets a coding agent's chat outlive the model's window.

        \b
        Examples:
          baton demo            see it work, without a model server
          baton run opencode    start OpenCode behind Baton
          baton serve           start only the gateway
        """

    for name in _MODULES:
        importlib.import_module(f"gateway.cli.{name}").register(app)
    return app


def main() -> None:
    from aams.records import DocumentError

    tolerate_any_text()
    try:
        build()(prog_name="baton")
    except (SetupError, DocumentError, OSError) as error:
        warn(f"baton: {error}")
        sys.exit(2)
    except Exception as error:
        if os.environ.get("BATON_DEBUG"):
            raise
        warn(f"baton: a fault of Baton's own ({type(error).__name__}: {error}). BATON_DEBUG=1 shows where.")
        sys.exit(2)
