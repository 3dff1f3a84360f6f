"""`baton encoder`: the model by which search finds what was said in other words."""

from contextlib import suppress
from pathlib import Path

import typer

from gateway.cli.terminal import say, warn
from gateway.errors import SetupError


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="The sentence encoder, by which search goes by meaning.")
    group.command()(get)
    app.add_typer(group, name="encoder")


def get() -> None:
    """Download the default encoder into Hugging Face's cache, where `baton serve` finds it when it starts.

    \b
    Examples:
      baton encoder get
      HF_HOME=/big/disk baton encoder get
    """
    from gateway import encoder

    say(f"The encoder {encoder.DEFAULT} is in {encoder.downloaded() or encoder.download()}.")


def get_once(project: Path, config: Path | None) -> None:
    """For `init` and `run`: fetch the default encoder if it is wanted and was never tried. Baton works without."""
    from gateway import encoder
    from gateway.config import ConfigSource
    from gateway.home import home

    tried = home() / "encoder-tried"
    if tried.exists() or encoder.downloaded() or ConfigSource(config, folder=project).current().search.encoder:
        return
    warn(f"Downloading the encoder for search by meaning, once ({encoder.MEGABYTES} MB). Ctrl-C goes on without it.")
    try:
        encoder.download()
    except (SetupError, KeyboardInterrupt) as error:
        warn(
            f"baton: {str(error) or '`baton encoder get` goes on with the download.'} Until then, search goes by words."
        )
        with suppress(OSError):
            tried.parent.mkdir(parents=True, exist_ok=True)
            tried.touch()
