"""`baton mcp`."""

import typer

from gateway.cli.opening import opened
from gateway.cli.options import ConfigFile, ProjectFolder


def register(app: typer.Typer) -> None:
    app.command()(mcp)


def mcp(project: ProjectFolder = None, config: ConfigFile = None) -> None:
    """Serve decide, write and recall over MCP, on standard input and output.

    \b
    Example:
      claude mcp add baton -- baton mcp
    """
    from gateway.mcp import McpServer

    with opened(project, config, new=True) as (found, _):
        McpServer(found).run()
