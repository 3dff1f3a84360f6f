"""A secret stays where it was said: out of git, with its provider, and in its project."""

import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton, documents, eventually
from tests.support.models import nonsense
from tests.support.story import hand_off, step, todos
from tests.support.upstream import Reply, Upstream, call

ENV = "POSTGRES_DB=shop2024\nPOSTGRES_PASSWORD=shop2024\n"


@pytest.mark.parametrize(
    "command",
    ["curl https://x.example/?key=lantern", "sqlplus scott/lantern@db", "PW=lantern create_admin ann lantern"],
)
def test_a_commands_arguments_stay_in_the_logs(gateway, upstream, command):
    chat = Chat(gateway, tools=True)
    step(chat, upstream, todos("pending", "pending", "pending"), "ok")
    step(chat, upstream, call("bash", command=command), "No.\n\nCommand exited with code 1")
    assert "**Failing:**" in gateway.written() and "lantern" not in gateway.written()
    assert command.split()[-1] in hand_off(chat, upstream).system


def test_what_git_sees_of_a_command_does_not_read_as_another(gateway, upstream):
    (gateway.project / "test_money.py").touch()
    chat, command = Chat(gateway, tools=True), "cat money.py; python3 test_money.py -v"
    step(chat, upstream, todos("pending", "pending", "pending"), "ok")
    step(chat, upstream, call("bash", command=command), "No.\n\nCommand exited with code 1")
    assert "**Failing:** cat … test_money.py (local" in gateway.written()
    Chat(gateway).say("Go on.")
    assert command in upstream.turns[-1].system


def test_a_password_goes_only_to_the_provider_that_it_was_said_to(launch, upstream):
    said = "Log in to the router with Tr0ub4dor&3 from now on."
    with Upstream(nonsense, name="other") as second:
        config = {
            "providers": {"one": {"base_url": upstream.url}, "two": {"base_url": second.url}},
            "models": {"m": {"provider": "one", "window": 8192}, "other": {"provider": "two", "window": 8192}},
        }
        gateway = launch(upstream=None, config=config)
        Chat(gateway, tools=True).say(f"baton: remember {said}")
        gateway.stop()
        gateway.start()
        for server, model in ((upstream, "m"), (second, "other")):
            server.queue(Reply(calls=[call("baton_recall", query="password router")]))
            Chat(gateway, tools=True, model=model).say("What is it?")
            prompt = server.turns[-1]
            assert "the router" in prompt.system and "the router" in prompt.last
            assert ("Tr0ub4dor" in prompt.text) == (server is upstream)
        Chat(gateway, tools=True, model="other").say(said)
        assert second.turns[-1].last == said


def test_what_one_project_learns_changes_no_other_and_can_be_had_back(launch, upstream, project, tmp_path):
    (other := tmp_path / "other").mkdir()
    gateway = launch(projects=[project, other])
    here, there = (Chat(gateway, tools=True, system=f"Working directory: {folder}") for folder in (project, other))
    here.say("baton: remember Back up shop2024 and the logs.")
    step(here, upstream, call("read", filePath=".env"), ENV)
    eventually(lambda: "shop2024" not in gateway.written(), "the masking")
    there.say("baton: remember Back up shop2024 and the logs.")
    assert "Back up shop2024 and the logs." in "".join(documents(other).values())
    assert "baton unmask" in here.say("Go on.").raw + "".join(answer.raw for answer in here.answers)

    assert baton("unmask", "shop2024", cwd=project).returncode == 0
    assert "Back up shop2024 and the logs." in here.say("baton: decisions").text


def test_recalled_code_says_that_it_has_markers(gateway, upstream):
    chat = Chat(gateway, tools=True)
    step(chat, upstream, call("read", filePath="db.py"), 'def connect_db():\n    password = "Xk29fjq81Lp0zz"')
    upstream.queue(Reply(calls=[call("baton_recall", query="connect_db")]))
    chat.say("Show it again.")
    assert "[redacted password]" in upstream.turns[-1].last and "never write the marker" in upstream.turns[-1].last
