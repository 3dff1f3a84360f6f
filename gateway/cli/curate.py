"""`baton curate`: run the curator now."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.opening import opened
from gateway.cli.options import AsJson, ConfigFile, ProjectFolder, Upstream, Window
from gateway.cli.terminal import emit_json, say, warn
from gateway.errors import SetupError

if TYPE_CHECKING:
    from checkpoint.curator.curation import Report
    from checkpoint.curator.material import ImportedNote
    from checkpoint.entries.runs import Run
    from checkpoint.project import Project
    from gateway.config import ConfigSource
    from gateway.providers import Upstreams

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="The model that curates.")]


def curate(
    upstream: Upstream = None,
    window: Window = None,
    config: ConfigFile = None,
    project: ProjectFolder = None,
    model: ModelName = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Read the recent chats, and bring the rules, skills and memory up to date.

    The model is --model, else `model` under [memory], else the last one used here, else the server's only one.

    \b
    Examples:
      baton curate --dry-run
      baton curate --model qwen3.8-27b
    """
    with opened(project, config, upstream, window, new=project is not None) as (found, source):
        run_curator(found, source, model, None, dry_run, as_json)


def run_curator(
    project: "Project",
    source: "ConfigSource",
    model: str | None,
    notes: "Sequence[ImportedNote] | None",
    dry_run: bool,
    as_json: bool,
) -> None:
    import asyncio
    import math

    from checkpoint.curator.curation import Curation, Report, has_work
    from checkpoint.model import ModelError
    from gateway.providers import Upstreams

    memory = project.memory

    async def run() -> Report:
        async with Upstreams(source) as upstreams:
            route = await upstreams.route(model or await _choose(project, upstreams), background=True)
            route.project = project.name
            return await Curation(project.entries, route, warn).run(notes, dry_run)

    jobs = memory.jobs.due(math.inf) if notes is None and not dry_run else []
    try:
        report = asyncio.run(run()) if has_work(memory, notes) else Report()
    except ModelError as error:
        raise SetupError(str(error)) from None
    if not (report.failure or report.unfinished):
        memory.jobs.finish(jobs)
    _tell(report, dry_run, as_json)
    if report.error:
        raise SetupError(f"The model failed, and the rest is left for the next run: {report.failure}")
    if report.failure:
        warn(f"baton: {report.failure}. What it didn't read is left for the next run.")


async def _choose(project: "Project", upstreams: "Upstreams") -> str:
    from checkpoint.chat.state import recent_chats

    used = (chat.model for chat in recent_chats(project.db, 8) if chat.model)
    if name := project.memory.settings.model or next(used, ""):
        return name
    names = list(upstreams.source.current().models)
    if len(names) != 1:
        names = [model["id"] for model in await upstreams.models()]
    if len(names) == 1:
        return str(names[0])
    if not names:
        raise SetupError("No server lists a model. Start the model server, or name it with --upstream.")
    raise SetupError(f"Choose the model with --model, or as `model` under [memory]: {', '.join(names[:12])}.")


def _tell(report: "Report", dry_run: bool, as_json: bool) -> None:
    if as_json:
        facts = {name: getattr(report, name) for name in ("read", "reviewed", "level", "unfinished", "failure")}
        return emit_json({**facts, "dry_run": dry_run, "runs": [run_as_json(run) for run in report.runs]})
    for run in report.runs:
        show_run(run)
    counts = f"Read {report.read}, looked over {report.reviewed}."
    if dry_run:
        say(f"{counts} This was a dry run: nothing has changed.")
    elif not report.runs:
        say(f"{counts} Nothing has changed." if report.read or report.reviewed or report.failure else "Nothing is new.")
    else:
        hints = {"applied": "`baton memory undo` takes it back.", "waiting": "`baton memory review` shows what waits."}
        say(" ".join([counts, *dict.fromkeys(hints.get(run.state, "") for run in report.runs)]))
    if report.unfinished:
        say("The time for one run is over. Run it again for the rest.")
    return None


def show_run(run: "Run") -> None:
    if run.id:
        state = f"waits for approval: {run.reason}" if run.state == "waiting" else run.state
        say(f"Run {run.id} ({run.title}, {run.at[:10]}), {state}")
    else:
        say(f"Would wait for approval: {run.reason}" if run.state == "waiting" else "Would be applied")
    for line in run.lines:
        say(f"  {line}")


def run_as_json(run: "Run") -> dict[str, object]:
    return {name: getattr(run, name) for name in ("id", "at", "title", "state", "reason")} | {"changes": run.lines}


def register(app: typer.Typer) -> None:
    app.command()(curate)
