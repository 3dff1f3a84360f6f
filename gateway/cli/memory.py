"""`baton memory`: see and change the rules, skills and memory."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.curate import DryRun, ModelName, run_as_json, run_curator, show_run
from gateway.cli.opening import opened
from gateway.cli.options import AsJson, ConfigFile, ProjectFolder, Upstream, Window
from gateway.cli.terminal import emit_json, say, table, warn
from gateway.errors import SetupError

if TYPE_CHECKING:
    from aams.memory.entry import Kind

commands = typer.Typer(no_args_is_help=True, rich_markup_mode=None)

_KINDS = ("user", "feedback", "context", "skill", "rule")
Words = Annotated[list[str], typer.Argument(metavar="TEXT")]
Type = Annotated[str | None, typer.Option("--type", "--kind", metavar="TYPE", help=f"One of: {', '.join(_KINDS)}.")]
Personal = Annotated[bool, typer.Option("--personal", help="In the layer that follows you across projects.")]


@commands.callback()
def memory() -> None:
    """See and change what is remembered: rules, skills and facts.

    \b
    Examples:
      baton memory add "Use pnpm, never npm."
      baton memory import CLAUDE.md
      baton memory review
      baton memory undo
    """


@commands.command("list")
def list_entries(
    everything: Annotated[bool, typer.Option("--all", help="Also what is expired, superseded or retired.")] = False,
    kind: Type = None,
    personal: Personal = False,
    project: ProjectFolder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """List the entries in force, and the code candidates."""
    from dataclasses import asdict

    wanted = _kind(kind, "code")
    with opened(project, config) as (found, _):
        memory = found.memory
        entries = list(memory.personal().load().entries.values()) if personal else memory.entries(everything)
        entries = [entry for entry in entries if wanted in (None, entry.kind)]
        above, now, waiting = memory.covered(), memory.now(), len(memory.pending())
    if as_json:
        return emit_json([asdict(entry) | {"covered_by": above.get(entry.id)} for entry in entries])
    rows = []
    for entry in entries:
        ended = "" if entry.in_force(now) else "expired" if entry.status == "in force" else entry.status
        remarks = (
            ended or (f"covered by {above[entry.id]}" if entry.id in above else ""),
            f"until {entry.expires[:10]}" if entry.expires and not ended else "",
            f"in conflict with {entry.disputes}" if entry.disputes else "",
            f"said {entry.seen} times" if entry.seen > 1 else "",
            f"evidence: {', '.join(entry.covers)}" if entry.kind == "code" else "",
            *(f"{check}{' (proposed)' * check.proposed}" for check in entry.checks),
        )
        rows.append((entry.id, entry.kind, entry.basis, entry.stated, ", ".join(filter(None, remarks))))
    if rows:
        table(("ID", "type", "from", "text", ""), rows)
    else:
        say("Nothing is remembered yet. `baton curate` reads the chats, and `baton memory add` takes an entry.")
    if waiting:
        say(f"Waiting for approval: {waiting}. See `baton memory review`.")
    return None


@commands.command()
def search(query: Words, project: ProjectFolder = None, config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Search the entries, also those that are no longer in the prompt."""
    from checkpoint.entries.wording import remembered

    with opened(project, config) as (found, _):
        lines = remembered(found.entries, " ".join(query), 20)
    emit_json(lines) if as_json else say("\n".join(lines) or "No entry matches.")


@commands.command()
def show(
    task: Annotated[list[str] | None, typer.Argument(metavar="[TASK]")] = None,
    window: Window = None,
    project: ProjectFolder = None,
    config: ConfigFile = None,
) -> None:
    """Print what a new chat about TASK would be told. The window is 32k unless given."""
    from checkpoint.brief.in_force import InForce, guidelines

    with opened(project, config, window=window) as (found, source):
        size = source.current().window or 32_768
        budget = int(size * found.memory.settings.share)
        lines = InForce(found.entries, None, (), " ".join(task or ()), budget).lines(size // 8)
        say("\n".join([*lines, *guidelines(found.entries, budget)]) or "Nothing would be injected.")


@commands.command()
def add(
    text: Words,
    kind: Type = None,
    personal: Personal = False,
    project: ProjectFolder = None,
    config: ConfigFile = None,
) -> None:
    """Add an entry in your own words. The type is feedback unless given."""
    from aams.memory.entry import Kind

    wanted = _kind(kind) or Kind.FEEDBACK
    with opened(project, config, new=True) as (found, _):
        entry = found.memory.add(wanted, " ".join(text), personal)
    say(f"{entry.id} ({entry.kind}): {entry.text}")


@commands.command()
def edit(
    key: Annotated[str, typer.Argument(metavar="ID")],
    text: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]")] = None,
    kind: Type = None,
    personal: Personal = False,
    project: ProjectFolder = None,
    config: ConfigFile = None,
) -> None:
    """Change an entry's text or type. It keeps its ID."""
    if not text and kind is None:
        raise SetupError('Give the new text or a --type, as in `baton memory edit M-0123456789 "Use tabs."`.')
    from checkpoint.entries import life

    with opened(project, config) as (found, _):
        wanted = _kind(kind)
        if text and not personal:
            life.correct(found.entries, found.memory.plan().get(key).id, " ".join(text))
        entry = found.memory.edit(key, " ".join(text) if text and personal else None, wanted, personal)
    say(f"{entry.id} ({entry.kind}): {entry.text}")


@commands.command()
def retire(
    key: Annotated[str, typer.Argument(metavar="ID")], project: ProjectFolder = None, config: ConfigFile = None
) -> None:
    """Take an entry out of force, with those that it stands for. It stays in the history."""
    from checkpoint.entries import life

    with opened(project, config) as (found, _):
        entry = found.entries.named(key)
        life.retire(found.entries, key)
    say(f"Retired {entry.id}: {entry.words}")


@commands.command()
def forget(
    what: Annotated[list[str], typer.Argument(metavar="ID|TEXT")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")] = False,
    project: ProjectFolder = None,
    config: ConfigFile = None,
) -> None:
    """Remove an entry, or some words, for good: from the memory, its history, the documents, archive and logs."""
    from checkpoint.model import ModelError
    from gateway.dialects.responses import ResponseStore

    with opened(project, config) as (found, _):
        if not yes and sys.stdin.isatty():
            typer.confirm("This can't be undone. Go on?", abort=True)
        result = found.memory.forget(" ".join(what))
        try:
            result.messages += sum(map(ResponseStore(found.tree.logs).forget, result.phrases))
        except ModelError as error:
            result.left.append(str(error).rstrip("."))
    if not (result.entries or result.messages or result.files or result.left):
        return say("Nothing holds those words.")
    say(f"Removed entries: {', '.join(entry.id for entry in result.entries) or 'none'}.")
    say(f"Cleared archived messages: {result.messages}. Cleared files: {', '.join(result.files) or 'none'}.")
    for place in result.left:
        warn(f"Still there: {place}.")
    return say("What was committed to git, and the client's own copy of a chat, are out of Baton's reach.")


@commands.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    upstream: Upstream = None,
    window: Window = None,
    config: ConfigFile = None,
    project: ProjectFolder = None,
    model: ModelName = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Import notes in Markdown, text or JSON, such as an AGENTS.md. The model classifies them."""
    from checkpoint.curator.notes import read_notes
    from checkpoint.entries import checks

    notes = []
    for path in files:
        notes += (held := read_notes(path))
        if not held:
            warn(f"baton: {path} holds no text.")
    with opened(project, config, upstream, window, new=True) as (found, source):
        run_curator(found, source, model, notes, dry_run, as_json)
        if not as_json and (proposed := checks.waiting(found.entries)):
            say(f"{len(proposed)} entries have checks that wait for your approval. See `baton memory review`.")


@commands.command()
def review(
    approve: Annotated[list[int] | None, typer.Option("--approve", metavar="RUN", help="Apply this run.")] = None,
    reject: Annotated[list[int] | None, typer.Option("--reject", metavar="RUN", help="Drop this run.")] = None,
    project: ProjectFolder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the changes that wait for your approval, or decide on them."""
    from checkpoint.entries import checks

    with opened(project, config) as (found, _):
        memory = found.memory
        decided = [*map(memory.approve, approve or ()), *map(memory.reject, reject or ())]
        shown, proposed = decided or memory.pending(), [] if decided else checks.waiting(found.entries)
    if as_json:
        return emit_json([run_as_json(run) for run in shown])
    for run in shown:
        show_run(run)
    for entry, waiting in proposed:
        say(f"{entry.id}: {entry.words}")
        say(f"  Proposed: {', '.join(map(str, waiting))}. To approve: baton approve {entry.id}")
    if (shown and not decided) or not (shown or proposed):
        say("Decide with `baton memory review --approve RUN` or `--reject RUN`." if shown else "Nothing is waiting.")
    return None


@commands.command()
def runs(
    limit: Annotated[int, typer.Option("--limit", min=1, max=100_000, help="How many to show.")] = 10,
    project: ProjectFolder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the latest sets of changes."""
    with opened(project, config) as (found, _):
        latest = found.memory.runs(limit)[::-1]
    if as_json:
        return emit_json([run_as_json(run) for run in latest])
    for run in latest:
        show_run(run)
    return None if latest else say("Nothing has changed the memory on this machine yet.")


@commands.command()
def undo(
    run: Annotated[int | None, typer.Argument(metavar="[RUN]")] = None,
    project: ProjectFolder = None,
    config: ConfigFile = None,
) -> None:
    """Take back a run; by default, the latest."""
    with opened(project, config) as (found, _):
        show_run(found.memory.undo(run))


def _kind(name: str | None, *more: str) -> "Kind | None":
    from aams.memory.entry import Kind

    if name is not None and name.strip().lower() not in (*_KINDS, *more):
        raise SetupError(f"--type is {name!r}. It must be one of: {', '.join((*_KINDS, *more))}.")
    return None if name is None else Kind(name.strip().lower())


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="memory")
