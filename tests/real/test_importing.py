"""Chats that the real clients wrote, imported, and then resumed through the gateway."""

import json
import shutil
from contextlib import closing

import pytest
from sqlmodel import select
from typer.testing import CliRunner

from checkpoint.project import Project
from checkpoint.storage.tables import ChatState
from gateway.cli import build
from gateway.launch.recipes import Surroundings, set_up
from gateway.launch.target import LaunchTarget
from tests.real.programs import DECISION, TASK, Workstation, working, writing
from tests.real.test_clients import UNATTENDED
from tests.support.gateway import events
from tests.support.upstream import call

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

RESUMING = {
    "opencode": ["run", "--continue"],
    "opencode2": ["run", "--continue"],
    "codex": ["exec", "--skip-git-repo-check", "resume", "{chat}", "-"],
    "claude": ["--continue", "--print"],
}
ORDERS = "Look at the notes."
DELEGATING = {
    "opencode": call("task", description="Look", prompt=ORDERS, subagent_type="general"),
    "opencode2": call("subagent", description="Look", prompt=ORDERS, agent="general"),
    "codex": call("multi_agent_v1__spawn_agent", message=ORDERS),
    "claude": call("Agent", description="Look", prompt=ORDERS, subagent_type="general-purpose"),
}


def spoken(project):
    """By chat, what the person and the parent agent said, and how many texts the model and its tools wrote."""
    with closing(Project("project", project)) as opened, opened.db.read() as db:
        chats = {chat: opened.archive.transcript(chat) for chat in db.exec(select(ChatState.id)).all()}
    return {
        chat: (
            [(one.voice, one.text) for one in said if one.voice in ("user", "agent")],
            sum(one.voice in ("assistant", "tool") for one in said) if said[0].voice == "user" else None,
        )
        for chat, said in chats.items()
    }


@pytest.mark.parametrize("name", RESUMING)
def test_an_import_stores_what_the_gateway_would_have_and_the_chat_goes_on(tmp_path, project, upstream, launch, name):
    upstream.window = 200_000
    user, gateway = Workstation(tmp_path / "home", project, upstream.url, name), launch(capture=False)
    target = LaunchTarget(gateway.root, {"m": upstream.window}, "m", "unused")
    program = name.removesuffix("2")
    setup = set_up(program, target, Surroundings(user.environment, project, tmp_path, [program]))
    environment = {key: value for key, value in setup.environment.items() if value is not None}

    def baton(*arguments):
        own = dict.fromkeys(("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "OPENCODE_DB"))
        own["HOME"] = user.environment["HOME"]
        done = CliRunner().invoke(build(), [*arguments, "--project", str(project)], env=own, catch_exceptions=False)
        return done.stdout

    def imported():
        report = json.loads(baton("import", "--json"))
        assert report["found"] and report["skipped"] == []
        return report["messages"]

    failing = [call("shell", command="echo no; exit 3"), call("read", path="absent.txt")] if name == "opencode2" else []
    upstream.model = working([writing(name, project / "notes.txt", "Hello.\n"), *failing, DELEGATING[name]])
    user.run(program, *setup.arguments, *UNATTENDED[program], typed=TASK, **environment)
    gateway.stop()
    live = spoken(project)
    assert imported() == 0 and spoken(project) == live

    shutil.rmtree(project / "WORKING")
    assert imported() and spoken(project) == live
    [[(voice, orders)]] = [said for said, count in live.values() if count is None]
    assert voice == "agent" and orders.endswith(ORDERS)
    assert DECISION in baton("why", "ISO dates")

    gateway.start()
    chat = next(chat for chat, (said, _) in live.items() if said == [("user", TASK)])
    resuming = [word.format(chat=chat) for word in RESUMING[name]]
    user.run(program, *setup.arguments, *resuming, typed="What is left?", **environment)
    assert spoken(project)[chat] == ([("user", TASK), ("user", "What is left?")], live[chat][1] + 1)
    assert upstream.rejections == events(project, "undo") == events(project, "failure") == []
    assert imported() == 0
