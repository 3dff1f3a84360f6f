"""What an earlier Baton stored is opened whole, and what a later one stored is left alone."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from aams.check import leaks
from aams.records import Status
from checkpoint.chat.state import load_session, save_sessions
from checkpoint.project import Project
from checkpoint.storage.database import Database
from checkpoint.storage.tables import SCHEMA
from checkpoint.window.life import Phase, SessionState
from tests.stored.make import ADDRESS, BURIED, PREFERENCE, REPLACED, WINDOW
from tests.support.chat import Chat
from tests.support.story import DECISION, LASTING, decides, in_order, reach_session
from tests.support.upstream import Reply, call

STORED = Path(__file__).parents[1] / "stored"
REVISIONS = sorted(path.name for path in STORED.glob("[0-9]*"))  # those that were released


@pytest.fixture
def resume(project, upstream, launch):
    """Starts a gateway with the stored settings, and gives it with the stored chat."""

    def start():
        upstream.window = WINDOW
        settings = (project / "models.toml").read_text(encoding="utf-8").replace(ADDRESS, upstream.url)
        gateway = launch(upstream=None, window=None, config=tomllib.loads(settings))
        chat = Chat(gateway, id="orders", tools=True)
        chat.history = json.loads((project / "history.json").read_text(encoding="utf-8"))
        return gateway, chat

    return start


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_stored_project_is_read_whole(project, revision):
    shutil.copytree(STORED / revision, project, dirs_exist_ok=True)
    with closing(Project("shop", project)) as opened:
        documents = opened.documents
        assert opened.problems() == []
        assert [(d.text, d.status, bool(d.whitepapers), d.edited) for d in documents.decisions()] == [
            (REPLACED, Status.SUPERSEDED, False, False),
            (DECISION, Status.IN_FORCE, False, False),
            (LASTING, Status.IN_FORCE, True, False),
        ]
        assert not list(leaks(documents))
        assert {(paper.state, paper.chats) for paper in documents.workpapers()} == {
            ("open", ("orders",)),
            ("closed", ("logo",)),
        }
        assert PREFERENCE in [entry.text for entry in opened.memory.entries(everything=True)]
        assert {event["chat"] for event in opened.log.read()} == {"orders", "logo"}


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_stored_chat_goes_on_where_it_was(project, upstream, resume, revision):
    shutil.copytree(STORED / revision, project, dirs_exist_ok=True)
    gateway, chat = resume()
    assert gateway.rituals("orders") == [*in_order(1), (2, "soft")]

    answer = chat.say("Go on.")
    assert (answer.session, answer.notices) == (2, [])
    assert DECISION in upstream.turns[0].system
    reach_session(chat, 3)
    assert gateway.rituals("orders") == in_order(2)

    upstream.queue(Reply(calls=[call("baton_recall", query="Who signs the warehouse export?")]), "Found.")
    Chat(gateway, tools=True).say("Look it up.")
    assert BURIED in upstream.turns[-1].last
    assert gateway.events("failure") == gateway.events("undo") == []


def test_a_request_that_the_first_release_pinned_stays_in_view_without_what_lay_between(project, upstream, resume):
    shutil.copytree(STORED / "0001", project, dirs_exist_ok=True)
    with closing(sqlite3.connect(project / "WORKING/LOGS/baton.db")) as database, database:
        database.execute("UPDATE session_state SET pinned = 1 WHERE chat = 'orders' AND number = 2")
    _, chat = resume()
    chat.say("Go on.")
    shown = json.dumps(upstream.turns[0].messages[1:])
    assert "Build the order store." in shown and LASTING not in shown


def raise_database(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")


def replacing(old, new):
    def change(path):
        assert old in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(old, new))

    return change


@pytest.mark.parametrize(
    ("pattern", "make_newer"),
    [
        ("LOGS/baton.db", raise_database),
        ("LOGS/chats/orders.jsonl", replacing(b'"v": 1', b'"v": 99')),
        ("WORKPAPER/WP-*.md", replacing(b"Baton 1", b"Baton 99")),
        ("WHITEPAPER/WH-*.md", replacing(b"Baton 1", b"Baton 99")),
        ("MEMORY/*.json", replacing(b'"format": 1', b'"format": 99')),
    ],
    ids=["database", "log", "workpaper", "whitepaper", "memory"],
)
def test_a_newer_format_is_named_and_left_untouched_and_the_chat_goes_on(
    project, upstream, resume, pattern, make_newer
):
    shutil.copytree(STORED / REVISIONS[-1], project, dirs_exist_ok=True)
    paths = list((project / "WORKING").glob(pattern))
    assert paths
    for path in paths:
        make_newer(path)
    before = [path.read_bytes() for path in paths]

    gateway, chat = resume()
    sentence = "We decided to ship on Fridays."
    writes = [call("baton_write", doc=doc, topic="Importer", text=sentence) for doc in ("whitepaper", "memory")]
    upstream.queue(decides(sentence), Reply(calls=writes), "Written.")
    answer = chat.say(sentence)
    gateway.stop()

    assert answer.text == "Written."
    assert [path.read_bytes() for path in paths] == before
    with closing(Project("shop", project)) as opened:
        assert "upgrade" in " ".join([*answer.notices, *opened.problems()]).lower()


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_migrated_database_has_the_tables_of_a_new_one(tmp_path, revision):
    path = Path(shutil.copy(STORED / revision / "WORKING/LOGS/baton.db", tmp_path))
    options = {"compare_type": False, "include_name": lambda name, *_: not str(name).startswith("search_words")}
    with closing(Database(path)) as database, database.engine.connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection, opts=options), SCHEMA.tables)
        assert SCHEMA.stored(connection) == SCHEMA.revisions[-1]
    # A change to a column comes as a list. The first releases didn't declare a primary key NOT NULL.
    assert [one for one in differences if one[0][0] != "modify_nullable"] == []


def test_a_session_comes_back_from_the_database_as_it_was(tmp_path):
    phase = Phase({"soft": "tools"}, {"hard": 2}, "undo")
    session = SessionState("chat", 3, "2026-01-01", "handoff", 40, 55, "The brief.", True, phase)
    with closing(Database(tmp_path / "state.db")) as database:
        with database.write() as connection:
            save_sessions(connection, [session])
        assert load_session(database, "chat", 3) == session
