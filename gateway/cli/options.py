"""The options that several commands share. Give each the default None (`AsJson`: False)."""

from pathlib import Path
from typing import Annotated

import typer

Upstream = Annotated[
    str | None,
    typer.Option("--upstream", metavar="URL", help="The model server. Replaces every configured provider."),
]
Window = Annotated[
    str | None,
    typer.Option("--window", metavar="TOKENS", help="The model's context window, such as 32768 or 32k."),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The configuration. Default: models.toml, if there is one."),
]
ProjectFolder = Annotated[
    Path | None,
    typer.Option("--project", metavar="DIR", help="The project. Default: the current folder."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
