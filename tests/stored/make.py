"""Store a small project as this Baton writes it: `python -m tests.stored.make`.

Run it once for each database format, before the release. A stored project is never changed afterwards:
tests/scenarios/test_upgrades.py opens every one of them.
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from checkpoint.storage.tables import SCHEMA
from tests.support.chat import Chat
from tests.support.gateway import Gateway
from tests.support.models import by_tools
from tests.support.story import DECISION, LASTING, decides, reach_fill, reach_session
from tests.support.upstream import Reply, Upstream, call

WINDOW = 6144
ADDRESS = "http://upstream.invalid/v1"  # a test puts its own server in this place
REPLACED = "We decided to keep the orders in flat files."
BURIED = "The warehouse export is signed by key ring OSPREY-7731."
PREFERENCE = "Always answer in British English."
CONFIG = f"""[providers.local]
base_url = "{ADDRESS}"

[models.m]
provider = "local"
window = {WINDOW}

[checkpoint]
soft = 0.70
hard = 0.85
handoff = 0.90
on_handoff = "continue"
"""


def play(gateway: Gateway, upstream: Upstream) -> Chat:
    """A chat that is in its second session, past that session's SOFT ritual, and a task that is closed."""
    chat = Chat(gateway, id="orders", tools=True, run=lambda made: BURIED if made.name == "read" else "ok")
    files = [call("read", filePath="docs/export.md"), call("write", filePath="shop/orders.py", content="ORDERS = []")]
    upstream.queue(decides(REPLACED), Reply(calls=files), "Done.")
    chat.say(f"Build the order store.\n{REPLACED}")
    upstream.queue(decides(DECISION, replaces=gateway.events("decision")[0]["id"]), decides(LASTING, lasting=True))
    chat.say(f"{DECISION}\n{LASTING}")
    upstream.queue(
        Reply(calls=[call("baton_write", doc="memory", topic="Language", text=PREFERENCE, quote=PREFERENCE)])
    )
    chat.say(PREFERENCE)
    reach_session(chat, 2, tokens=600)
    reach_fill(chat, 0.71)
    upstream.queue(Reply(calls=[call("baton_write", doc="workpaper", topic="Logo", text="It is green.", kind="done")]))
    Chat(gateway, id="logo", tools=True).say("Make the logo green.")
    return chat


def store(target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, Upstream(by_tools, WINDOW) as upstream:
        os.environ["BATON_HOME"] = str(Path(scratch, "home"))
        (project := Path(scratch, "shop")).mkdir()
        gateway = Gateway(project, upstream.url)
        gateway.upstream = None
        gateway.config.write_text(CONFIG.replace(ADDRESS, upstream.url), encoding="utf-8")
        with gateway:
            chat = play(gateway, upstream)
        with closing(sqlite3.connect(project / "WORKING/LOGS/baton.db")) as database:
            database.execute("VACUUM")
        # LOGS/ ignores itself. Baton puts that file back when it opens the project.
        shutil.copytree(project, target, ignore=shutil.ignore_patterns(".gitignore", "*.lock"))
    (target / "models.toml").write_text(CONFIG, encoding="utf-8")
    (target / "history.json").write_text(json.dumps(chat.history, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    store(Path(__file__).with_name(SCHEMA.revisions[-1]))
