"""Applying the retention settings to what a project stores."""

import asyncio
import logging

from checkpoint.project import Project
from checkpoint.retention import prune
from checkpoint.threads import in_thread
from gateway.dialects.responses import ResponseStore

logger = logging.getLogger("baton")
EVERY_SECONDS = 6 * 3600


def tidy(project: Project, days: int | None, dry_run: bool = False) -> list[str]:
    """Remove the chats that have been unused for `days`, if given, and the stored responses that have expired."""
    if not dry_run:
        responses = ResponseStore(project.tree.logs)
        responses.prune()
        if days is not None:
            responses.prune(days)
    return [] if days is None else prune(project, days, dry_run)


async def keep_tidy(project: Project) -> None:
    project.tree.screen.use()
    while True:
        try:
            await in_thread(lambda: tidy(project, project.settings().retention_days or None))
        except Exception as error:
            logger.warning("%s: old chats could not be removed: %s", project.name, error)
        await asyncio.sleep(EVERY_SECONDS)
