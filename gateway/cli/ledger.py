"""`baton decisions` and `baton why`: the ledger, read from the documents."""

from dataclasses import asdict
from typing import Annotated

import typer

from gateway.cli.opening import opened
from gateway.cli.options import AsJson, ProjectFolder
from gateway.cli.terminal import emit_json, say, table


def register(app: typer.Typer) -> None:
    app.command()(decisions)
    app.command()(why)


def decisions(
    project: ProjectFolder = None,
    everything: Annotated[bool, typer.Option("--all", help="Also the superseded, undone and retired ones.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the decisions in force, and the open ones.

    \b
    Examples:
      baton decisions
      baton decisions --all --json
    """
    from checkpoint.entries.why import current, listed

    with opened(project) as (found, _):
        shown = found.documents.decisions() if everything else current(found.documents)
    if as_json:
        return emit_json([asdict(decision) for decision in shown])
    if not shown:
        return say("No decision is recorded yet. In a chat, `baton: remember TEXT` records one at once.")
    rows = [(d.id, d.when[:10], d.status, d.passage.voice, listed(d), ", ".join(d.whitepapers)) for d in shown]
    return table(("ID", "date", "status", "said by", "decision", "whitepaper"), rows)


def why(
    query: Annotated[list[str], typer.Argument(help="A decision's ID, or words from it.")],
    project: ProjectFolder = None,
    as_json: AsJson = False,
) -> None:
    """Show a decision with its reason, its quote, and what it replaced. Exits with 1 if nothing matches.

    If no decision matches, it shows what you said on the subject.

    \b
    Examples:
      baton why sqlite
      baton why retry limit --json
    """
    from checkpoint.entries import why as looking
    from gateway.encoder import searching

    with opened(project) as (found, source), searching(found.archive, source.current()):
        matches = looking.why(found.entries, " ".join(query))
        stories = [looking.explain(found.documents, decision) for decision in matches]
        said = [] if matches else looking.said_on(found.archive, " ".join(query))
    if as_json:
        emit_json([asdict(decision) for decision in matches] or list(map(looking.as_json, said)))
    else:
        told = "\n\n".join(stories) or looking.tell(said)
        say(told or "No decision matches that. `baton recall` searches all that was said.")
    raise typer.Exit(0 if matches or said else 1)
