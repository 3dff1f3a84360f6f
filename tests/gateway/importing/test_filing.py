"""What an import leaves behind: a second run, a stop, a resumed chat, search, the curator and the dashboard."""

import json
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import typer

from checkpoint.archive import Archive
from gateway.cli.importing import offer_import
from gateway.importing import filing
from tests.gateway.dashboard.reading import Site
from tests.gateway.importing.stores import KINDS, LONG_AGO, Claude, Codex, OpenCode
from tests.support.chat import Chat
from tests.support.memory import DONE, Stage, call

OLD = "The payment retry limit is 3 attempts, because the bank throttles us."
NEW = "The payment retry limit is 7 attempts now."
TOKEN = "ghp_" + "Zq7Lm2Xc9Vb4Nk1Jh8Gf5Ds3Aw6Ep0RtYuIo"


def texts(said):
    return [text for _, text in said]


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_run_adds_only_what_a_chat_has_gained(kind, home, project, run, archived):
    chat = kind(home, project, "one").talk("Yes.", "Done.")
    run("import")
    assert "nothing new" in run("import")
    chat.talk("Yes.", "Done.")
    assert run("import", "--json")["messages"] == 2
    assert texts(archived("one")) == ["Yes.", "Done."] * 2


def test_a_reply_that_was_still_being_written_is_completed(home, project, run, archived):
    chat = Claude(home, project, "one").talk("Go.")
    chat.assistant("Reading.", id="m")
    run("import")
    chat.assistant({"type": "tool_use", "id": "t", "name": "Read", "input": {}}, id="m")
    run("import")
    assert texts(archived("one")) == ["Go.", "Reading.", "Read {}"]


@pytest.mark.parametrize("stop_at", [1, 2, 4])
def test_a_run_that_is_stopped_is_finished_by_the_next(stop_at, home, project, run, archived, monkeypatch):
    talk, add, calls = [f"Message {number} of some length." for number in range(6)], Archive.add, []
    for name in ("one", "two"):
        Claude(home, project, name).talk(*talk)

    def stopping(archive, said):
        add(archive, said)
        calls.append(said)
        if len(calls) == stop_at:
            raise KeyboardInterrupt

    monkeypatch.setattr(filing, "_BATCH", 30)
    monkeypatch.setattr(Archive, "add", stopping)
    stopped = run("import", "--json", code=130)
    assert (stopped["messages"], run("import", "--json")["messages"]) == (2 * stop_at - 2, 14 - 2 * stop_at)
    assert texts(archived("one")) == texts(archived("two")) == talk


def test_why_and_recall_answer_on_the_first_day(home, project, run):
    Codex(home, project, "one").talk(OLD, "The retry limit is set.", "Name the module checkout.")
    run("import")
    told = run("why", "payment", "retry", "limit")
    assert f'2024-03-01: "{OLD}" (one#1)' in told and "is set" not in told and "checkout" not in told
    assert [(each["status"], each["passage"]["text"]) for each in run("why", "retry limit", "--json")] == [
        ("said", OLD)
    ]
    assert OLD in run("recall", "bank throttles")
    run("why", "zeppelin", code=1)


def test_an_old_statement_never_counts_as_later_than_a_live_one(gateway, home, project, run):
    Chat(gateway).say(NEW)
    Claude(home, project, "one").talk(OLD, "Noted.")
    run("import")
    for text in (run("why", "payment retry limit"), run("recall", "payment retry limit")):
        assert text.index(OLD) < text.rindex(NEW)
    assert NEW in Chat(gateway).say("baton: why payment retry limit").text


def test_secrets_are_in_no_file(home, project, run):
    Claude(home, project, "one").talk(f"Deploy with {TOKEN} today.", f"Using {TOKEN}.")
    run("import")
    assert "[redacted" in run("recall", "deploy today")
    assert [path for path in project.rglob("*") if path.is_file() and TOKEN[4:].encode() in path.read_bytes()] == []


def test_a_chat_that_went_through_baton_gains_only_what_was_said_without_it(gateway, home, project, run, archived):
    live = Chat(gateway, id="one")
    reply = live.say(OLD).text
    stored = Claude(home, project, "one", datetime.now(UTC) - timedelta(minutes=2)).talk(OLD, reply)
    assert run("import", "--json")["messages"] == 0
    stored.talk(NEW, "Seven, then.")
    assert run("import", "--json")["messages"] == 2
    live.history += [{"role": "user", "content": NEW}, {"role": "assistant", "content": "Seven, then."}]
    last = live.say("Thanks.").text
    assert texts(archived("one")) == [OLD, reply, NEW, "Seven, then.", "Thanks.", last]


@pytest.mark.parametrize("sent", ["the same", "with a reminder", "compacted"])
def test_an_imported_chat_that_is_resumed_keeps_each_message_once(sent, gateway, home, project, run, archived):
    talk = [OLD, "Three it is.", "Name the module checkout.", "Named."]
    OpenCode(home, project, "one").talk(*talk)
    run("import")
    live = Chat(gateway, id="one", tools=True)
    live.history = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(talk)]
    if sent != "the same":
        live.history[1 : 1 if sent == "with a reminder" else None] = [{"role": "system", "content": "A note."}]
    reply = live.say(NEW).text
    assert [text for voice, text in archived("one") if voice != "client"] == [*talk, NEW, reply]
    assert gateway.events("undo") == gateway.events("failure") == []
    assert run("why", "bank throttles", "--json")[0]["when"].startswith("2024-03-01")
    assert run("import", "--json")["messages"] == 0


@pytest.mark.parametrize("level", ["tools", "text"])
def test_the_curator_only_proposes_what_it_finds_in_an_imported_chat(level, home, project, run):
    old, new = "Always install with `pnpm`.", "Always write tests first."
    Claude(home, project, "one").talk(old, "Noted.")
    run("import")

    def model(body):
        shown = [text for text in (old, new) if f"] {text}" in body["messages"][-1]["content"]]
        if level == "text":
            return json.dumps({"memory": [{"quote": text, "type": "feedback"} for text in shown[:1]]})
        return [*(call("add_memory", type="feedback", text=text, quote=text) for text in shown[:1]), DONE]

    with closing(Stage(project, level=level)) as stage:
        stage.say(new)
        assert stage.curate(model).read == 2
        (proposal,) = stage.memory.pending()
        assert "imported chat" in proposal.reason and proposal.changes[0].entry.created.startswith("2024-03-01")
        assert new in stage.told() and old not in stage.told()
        stage.memory.approve(proposal.id)
        assert old in stage.told()


def test_imported_chats_are_in_the_dashboard_and_the_status_at_their_own_time(gateway, home, project, run):
    Chat(gateway, id="live").say("Hello")
    Codex(home, project, "one").talk(OLD, "Noted.")
    run("import")
    site = Site(gateway)
    pages = site.crawl()
    assert {page.status for page in pages.values()} == {200}
    assert pages["/"].titles == ["Hello", OLD] and "2024-03-01 09:05 UTC imported" in pages["/"].text
    assert "last 5 minutes 1 " in pages["/"].text and "Noted." in site.follow("/", OLD, "messages").text
    assert "imported" in run("status")


def test_chats_that_retention_would_remove_are_left_out(home, project, run):
    (project / "models.toml").write_text("[checkpoint]\nretention_days = 30\n")
    OpenCode(home, project, "old", LONG_AGO).talk(OLD)
    OpenCode(home, project, "new", datetime.now(UTC) - timedelta(days=1)).talk(NEW)
    report = run("import", "--json", "--config", str(project / "models.toml"))
    assert (report["chats"], report["expired"]) == (1, 1)


def test_init_names_the_command_and_asks_nothing_without_a_terminal(home, project, upstream, run, archived):
    upstream.tells_window = True
    Claude(home, project, "one").talk(OLD)
    assert "1 in claude. `baton import`" in run("init", "--yes", "--upstream", upstream.url)
    assert "Import them" not in run("init", "--upstream", upstream.url) and archived("one") == []


def test_on_a_terminal_init_imports_if_the_user_agrees(home, project, archived, monkeypatch, capsys):
    Claude(home, project, "one").talk(OLD)
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    monkeypatch.setattr(typer, "confirm", lambda *_, **__: True)
    offer_import(project, None, may_ask=True)
    assert texts(archived("one")) == [OLD] and "Added 1 message" in capsys.readouterr().out
    offer_import(project, None, may_ask=True)
    assert capsys.readouterr().out == ""
