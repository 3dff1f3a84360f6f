"""`baton recall`: search what was said and written in a project."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.opening import config_folder
from gateway.cli.options import AsJson, ProjectFolder
from gateway.cli.terminal import emit_json, say, warn
from gateway.errors import SetupError


def recall(
    query: Annotated[list[str], typer.Argument(help="Words to look for, `CHAT#12` for a message, or `decisions`.")],
    project: ProjectFolder = None,
    budget: Annotated[int, typer.Option("--tokens", min=200, help="The most to print.")] = 2000,
    as_json: AsJson = False,
) -> None:
    """Search the project's documents and everything said in its chats.

    \b
    Examples:
      baton recall retry limit
      baton recall 'my-chat#12:2'    the second page of a message
      baton recall decisions         those in force
    """
    from contextlib import closing

    from aams.documents import Documents
    from aams.tree import DATABASE, Tree
    from checkpoint.archive import Archive, Category
    from checkpoint.archive.records import CHATS
    from checkpoint.entries import recall as recalling
    from checkpoint.entries.book import Entries
    from checkpoint.entries.memory import Memory
    from checkpoint.search.find import find
    from checkpoint.storage.database import Database
    from gateway.config import ConfigSource
    from gateway.encoder import searching

    text = " ".join(query).strip()
    tree = Tree(project or Path.cwd())
    if not text:
        raise SetupError("The query is empty. Name what to look for, as in `baton recall retry limit`.")
    if not tree.main.root.is_dir():
        raise SetupError(f"{tree.project} has no WORKING folder. Run this in a project, or name one with --project.")
    # A clone has no archive, and a search is no reason to create one.
    stored = tree.main.logs / DATABASE
    config = ConfigSource(folder=config_folder(tree.project)).current()
    db = Database(stored if stored.is_file() and stored.resolve().is_relative_to(tree.main.project) else None)
    with closing(db), searching(archive := Archive(db, tree), config):
        if db.in_use:
            raise SetupError(db.in_use)
        if db.problem:
            warn(f"baton: {db.problem}")
        documents = Documents(tree)
        answer = recalling.recall(
            Entries(documents, Memory(tree.main, db, documents, archive), archive), None, text, budget
        )
        if not as_json:
            say(answer)
            return
        hits = [
            {
                "text": hit.text,
                "source": hit.path or str(hit.source),
                "voice": hit.voice,
                "when": hit.when,
            }
            for hit in find(archive, text, (*CHATS, Category.DOCUMENTS), 20)
        ]
        emit_json({"query": text, "answer": answer, "hits": hits})


def register(app: typer.Typer) -> None:
    app.command(context_settings={"ignore_unknown_options": True})(recall)
