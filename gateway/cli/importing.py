"""`baton import`: the project's earlier chats, from the clients' own stores."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.opening import folder_given, opened
from gateway.cli.options import AsJson, ConfigFile, ProjectFolder
from gateway.cli.terminal import emit_json, local_time, say, table, warn, working
from gateway.errors import SetupError

if TYPE_CHECKING:
    from checkpoint.project import Project
    from gateway.importing.found import ChatSearch, FoundChat

_PROBLEMS_SHOWN = 20


def register(app: typer.Typer) -> None:
    app.command("import")(import_)


def import_(
    client: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only from opencode, claude or codex; may be repeated.")
    ] = None,
    folder: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Also the chats held there, such as a worktree or the project's old place."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what was found.")] = False,
    project: ProjectFolder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Put this project's earlier chats from OpenCode, Claude Code and Codex into the archive.

    Their stores are only read, and no model is asked. Stop it at any time: the next run adds what is missing.

    \b
    Examples:
      baton import --dry-run
      baton import
      baton import --client claude --folder ~/old/shop
    """
    from gateway.importing.stores import STORES, find_chats

    if unknown := [name for name in client or () if name not in STORES]:
        raise SetupError(f"--client is {unknown[0]!r}. It must be one of: {', '.join(STORES)}.")
    place = folder_given(project)
    search = _search([place, *(each.expanduser().resolve() for each in folder or ())])
    with working("Looking for chats"):
        chats = find_chats(search, client or STORES)
    report: dict[str, Any] = {"found": _summary(chats), "chats": 0, "messages": 0, "expired": 0, "interrupted": False}
    if not as_json:
        _show_found(report["found"], place, [STORES[name][0](search) for name in client or STORES])
    if chats and not dry_run:
        with opened(project, config, new=True) as (opened_project, _):
            report |= _run(opened_project, chats, search)
    if as_json:
        emit_json(report | {"skipped": search.problems})
    else:
        _show_problems(search.problems)
        if chats and not dry_run:
            _show_outcome(report)
    raise typer.Exit(130 if report["interrupted"] else 0)


def offer_import(folder: Path, config: Path | None, may_ask: bool) -> None:
    """For `baton init`. Without a terminal it only names the command."""
    from checkpoint.chat.state import load_chat
    from gateway.importing.stores import find_chats

    if not (chats := find_chats(_search([folder]))):
        return
    with opened(folder, config, new=True) as (project, _):
        chats = [chat for chat in chats if not (chat.parent or load_chat(project.db, chat.id))]
    if not chats:
        return
    found = ", ".join(f"{row['chats']:,} in {row['client']}" for row in _summary(chats))
    say(f"This project has earlier chats: {found}. `baton import` makes them searchable.")
    if may_ask and sys.stdin.isatty() and sys.stdout.isatty():
        try:
            if typer.confirm("Import them now?", default=True):
                import_(project=folder, config=config)
        except (typer.Abort, typer.Exit):
            return


def _search(folders: Sequence[Path]) -> "ChatSearch":
    from gateway.importing.found import ChatSearch
    from gateway.projects.registry import registered

    return ChatSearch(folders, os.environ, list(registered().values()))


def _run(project: "Project", chats: Sequence["FoundChat"], search: "ChatSearch") -> dict[str, Any]:
    from datetime import UTC, datetime, timedelta

    from gateway.importing.filing import Tally, import_chats, is_due

    days = project.settings().retention_days
    oldest = (datetime.now(UTC) - timedelta(days=days)).isoformat() if days else ""
    kept = [chat for chat in chats if chat.changed >= oldest]  # a gateway would remove the others at once
    due, tally, interrupted = [chat for chat in kept if is_due(project, chat)], Tally(), False
    try:
        with _progress(sum(chat.size for chat in due)) as advance:
            import_chats(project, due, search, tally, advance)
    except KeyboardInterrupt:
        interrupted = True
    return vars(tally) | {"expired": len(chats) - len(kept), "interrupted": interrupted}


@contextmanager
def _progress(size: int) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), disable=not (size and sys.stderr.isatty())) as bar:
        task = bar.add_task("Importing", total=size)
        yield lambda done: bar.advance(task, done)


def _summary(chats: Sequence["FoundChat"]) -> list[dict[str, Any]]:
    rows = []
    for client in sorted({chat.reader.name for chat in chats}):
        own = [chat for chat in chats if chat.reader.name == client]
        subagents = sum(bool(chat.parent) for chat in own)
        counts = {"chats": len(own) - subagents, "subagents": subagents, "bytes": sum(chat.size for chat in own)}
        rows.append({"client": client, **counts, "oldest": own[0].changed, "newest": own[-1].changed})
    return rows


def _show_found(rows: list[dict[str, Any]], project: Path, places: Sequence[Path]) -> None:
    from rich.filesize import decimal

    if not rows:
        say("\n  ".join([f"No chat that was held in {project} is in:", *map(str, places)]))
        return say("If the project has moved, name its old place with --folder.")
    lines = [
        (row["client"], row["chats"], row["subagents"], decimal(row["bytes"]), *_days(row["oldest"], row["newest"]))
        for row in rows
    ]
    return table(("client", "chats", "subagents", "size", "oldest", "newest"), lines)


def _days(*moments: str) -> list[str]:
    return [local_time(moment)[:10] for moment in moments]


def _show_problems(problems: Sequence[str]) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        warn(f"baton: skipped {problem}")
    if len(problems) > _PROBLEMS_SHOWN:
        warn(f"baton: skipped {len(problems) - _PROBLEMS_SHOWN:,} more places.")


def _show_outcome(report: dict[str, Any]) -> None:
    if report["messages"]:
        say(f"\nAdded {_counted(report['messages'], 'message')} of {_counted(report['chats'], 'chat')} to the archive.")
    if report["expired"]:
        say(f"Left out {_counted(report['expired'], 'chat')} older than `retention_days`.")
    if report["interrupted"]:
        say("Stopped. Run `baton import` again for the rest.")
    elif report["messages"]:
        say("`baton why` and `baton recall` find them now. `baton curate` proposes what to remember of them.")
    else:
        say("\nThere is nothing new to add.")


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
