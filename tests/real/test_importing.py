"""Chats that the real clients wrote, imported, and then resumed through the gateway."""

import json
import shutil
from contextlib import closing

import pytest

from checkpoint.project import Project
from tests.real.programs import DECISION, TASK, Desk, working, writing
from tests.real.test_clients import UNATTENDED
from tests.support.gateway import events
from tests.support.upstream import call

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

RESUMING = {
    "opencode": ["run", "--continue"],
    "codex": ["exec", "--skip-git-repo-check", "resume", "--last", "-"],
    "claude": ["--continue", "--print"],
}
ORDERS = "Look at the notes."
DELEGATING = {
    "opencode": call("task", description="Look", prompt=ORDERS, subagent_type="general"),
    "codex": call("multi_agent_v1__spawn_agent", message=ORDERS),
    "claude": call("Agent", description="Look", prompt=ORDERS, subagent_type="general-purpose"),
}


def spoken(project):
    """By chat, what the person and the parent agent said, and how many texts the model and its tools wrote."""
    with closing(Project("project", project)) as opened, opened.db.read() as db:
        chats = {
            chat: opened.archive.transcript(chat) for (chat,) in db.execute("SELECT id FROM chat_state").fetchall()
        }
    return {
        chat: (
            [(one.voice, one.text) for one in said if one.voice in ("user", "agent")],
            sum(one.voice in ("assistant", "tool") for one in said) if said[0].voice == "user" else None,
        )
        for chat, said in chats.items()
    }


@pytest.mark.parametrize("name", RESUMING)
def test_an_import_stores_what_the_gateway_would_have_and_the_chat_goes_on(tmp_path, project, upstream, name):
    upstream.window, upstream.tells_window = 200_000, True
    user = Desk(tmp_path / "home", project, upstream.url, name)
    user.environment["BATON_SERVERS"] = upstream.url

    def imported():
        report = json.loads(user.run(*user.baton, "import", "--json"))
        assert report["skipped"] == []
        return report["messages"]

    upstream.model = working([writing(name, project / "notes.txt", "Hello.\n"), DELEGATING[name]])
    user.run(*user.baton, "run", "--", name, *UNATTENDED[name], typed=TASK)
    live = spoken(project)
    assert imported() == 0 and spoken(project) == live

    shutil.rmtree(project / "WORKING")
    assert imported() and spoken(project) == live
    assert [("agent", ORDERS)] in [said for said, _ in live.values()]
    assert DECISION in user.run(*user.baton, "why", "ISO dates")

    user.run(*user.baton, "run", "--", name, *RESUMING[name], typed="What is left?")
    chat = next(chat for chat, (said, _) in live.items() if said == [("user", TASK)])
    assert spoken(project)[chat] == ([("user", TASK), ("user", "What is left?")], live[chat][1] + 1)
    assert upstream.rejections == events(project, "undo") == events(project, "failure") == []
    assert imported() == 0
