"""A restart changes no prompt, and no stored state ends a chat."""

import json
import random
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton
from tests.support.models import by_text, by_tools, filler, nonsense
from tests.support.story import FAILURE, TODOS, decides, hand_off, pytest_run, reads, step, todos
from tests.support.upstream import Reply, Upstream, call

STORED = Path(__file__).parents[1] / "stored"
TASK = "Fix the rounding in app.py"


def play(gateway, upstream, seed, restarts):
    """A chat of commands, decisions, tool loops, pastes and undos. Returns all that went upstream."""
    chance, chat = random.Random(seed), Chat(gateway, id="varied", tools=True)

    def send():
        if restarts:
            gateway.restart()
        return chat.send()

    def work(number):
        made, result = chance.choice(
            [
                (reads(f"src/part_{number}.py").calls[0], filler(1500, number)),
                (call("write", filePath=f"src/part_{number}.py", content="pass"), "ok"),
                (pytest_run(), FAILURE),
                (todos("completed", "in_progress", "pending"), "ok"),
            ]
        )
        upstream.queue(Reply(calls=[made]))
        chat.add(f"{TASK}, part {number}.")
        chat.results({send().calls[0].id: result})

    def decide(number):
        sentence = f"We decided that queue {number} holds {number * 31} jobs."
        upstream.queue(decides(sentence))
        chat.add(sentence)

    def paste(number):
        chat.add(filler(1500, number))

    def edit(number):
        chat.undo()
        chat.add(f"What did I say about queue {number // 2} and src/part_1.py?")

    def command(number):
        chat.add(chance.choice(["baton: status", f"baton: remember Use port {number}.", "baton: handoff"]))

    chat.say("baton: status")
    work(0)
    send()
    for number in range(1, 15):
        chance.choice([work, work, work, decide, paste, paste, edit, command])(number)
        send()
    for words in ("baton: handoff", "Go on."):
        chat.add(words)
        send()
    assert chat.answers[-1].session > 1
    assert gateway.events("failure") == []
    return [re.sub(r'"[cr]\d{8}"', "ID", json.dumps([one.purpose, one.body], indent=1)) for one in upstream.requests]


@pytest.mark.parametrize(("seed", "model"), [(1, by_tools), (2, by_text), (3, nonsense)])
def test_a_restart_between_any_two_turns_changes_no_prompt(launch, tmp_path, seed, model):
    prompts = []
    for restarts in (False, True):
        (folder := tmp_path / str(restarts) / "shop").mkdir(parents=True)
        with Upstream(model) as upstream:
            prompts.append(play(launch(project=folder, upstream=upstream.url, capture=False), upstream, seed, restarts))
            assert upstream.rejections == []
    for without, with_restarts in zip(*prompts, strict=True):
        assert with_restarts == without


def change(project, statement):
    with closing(sqlite3.connect(project / "WORKING/LOGS/baton.db")) as database, database:
        assert database.execute(statement).rowcount


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE chat_state SET details = '{broken'",
        "UPDATE chat_state SET details = '[]'",
        "UPDATE chat_state SET details = json_set(details, '$.work.todos', 7)",
        "UPDATE chat_state SET details = json_set(details, '$.seen', 'x', '$.notices.told', json('[\"a.py\"]'))",
        "UPDATE chat_state SET details = json_set(details, '$.gauge.meter', 'x')",
        "UPDATE session_state SET rituals = 'x'",
        "DELETE FROM session_state",
        'UPDATE chat_entry SET adjustments = \'{"cut": "x"}\'',
    ],
)
def test_a_state_that_cannot_be_read_is_rebuilt_from_the_history(gateway, upstream, project, damage):
    chat = Chat(gateway, tools=True)
    step(chat, upstream, todos("completed", "in_progress", "pending"), "ok", TASK)
    step(chat, upstream, pytest_run(), FAILURE)
    gateway.stop()
    change(project, damage)
    gateway.start()
    assert chat.say("Go on.").text == "Noted."
    brief = hand_off(chat, upstream).system
    assert all(text in brief for text in (TASK, TODOS[2], "1999 != 2000"))
    assert gateway.events("failure") == []
    assert baton("recall", f"{chat.id}#1", cwd=project).stdout.count("\n") == 2


@pytest.mark.parametrize("told", ['["app.py"]', "[1234]"])
def test_a_state_in_which_two_parts_shared_a_field_opens(project, launch, upstream, told):
    shutil.copytree(STORED / "0002", project, dirs_exist_ok=True)
    change(project, f"UPDATE chat_state SET details = json_set(details, '$.told', json('{told}'))")
    gateway = launch()
    chat = Chat(gateway, id="orders", tools=True)
    chat.history = json.loads((project / "history.json").read_text(encoding="utf-8"))
    upstream.queue(reads())
    assert (chat.say("Fix app.py").session, gateway.events("failure")) == (2, [])


def test_no_command_upgrades_the_database_under_an_earlier_gateway(project):
    shutil.copytree(STORED / "0002", project, dirs_exist_ok=True)
    with closing(sqlite3.connect(project / "WORKING/LOGS/baton.db")) as earlier:
        earlier.execute("SELECT * FROM chat_state").fetchall()
        refused = baton("status", cwd=project)
        assert refused.returncode != 0 and "Stop that gateway first" in refused.stderr
        assert earlier.execute("SELECT * FROM alembic_version").fetchall() == [("0002",)]
    assert "orders" in baton("status", cwd=project).stdout
