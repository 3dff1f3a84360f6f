"""`baton check`."""

from dataclasses import asdict

import typer

from gateway.cli.opening import folder_given
from gateway.cli.options import AsJson, ProjectFolder
from gateway.cli.terminal import emit_json, say


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(project: ProjectFolder = None, as_json: AsJson = False) -> None:
    """Look for decisions that leaked between the papers, and for secrets in tracked files. Exits with 1 on either.

    It needs no model and writes nothing, so it suits CI and pre-commit.

    \b
    Examples:
      baton check
      baton check --project ../shop --json
    """
    from aams import check as checks
    from aams.documents import Documents
    from aams.tree import Tree

    documents = Documents(Tree(folder_given(project)))
    leaks, warnings = checks.report(documents)
    checked = len(documents.decisions())
    if as_json:
        found = {"leaks": list(map(asdict, leaks)), "warnings": list(map(asdict, warnings))}
        emit_json({"ok": not leaks, "decisions": checked, **found})
    else:
        for label, findings in (("leak", leaks), ("warning", warnings)):
            for finding in findings:
                say(": ".join(filter(None, (label, finding.path, finding.message))))
        say(f"Decisions checked: {checked}. Leaks: {len(leaks)}. Warnings: {len(warnings)}.")
    raise typer.Exit(int(bool(leaks)))
