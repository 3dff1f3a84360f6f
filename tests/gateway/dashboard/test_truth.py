"""The pages about chats say what happened, and agree with each other and with `baton status`."""

import json
import re
import shutil

import pytest
from openai import APIStatusError
from typer.testing import CliRunner

from gateway.cli import build
from tests.gateway.dashboard.reading import Site, section
from tests.gateway.dashboard.stories import RECALLED, ask_about_earlier, fail_a_turn
from tests.support.chat import Chat
from tests.support.gateway import REPO, eventually
from tests.support.story import DECISION, compact, opencode, reach_session
from tests.support.upstream import failure


def status(project):
    return json.loads(CliRunner().invoke(build(), ["status", "--json", "--project", str(project)]).output)["chats"]


def test_a_failed_first_turn_is_shown_as_failed_until_one_is_answered(site, gateway, upstream, project):
    chat = fail_a_turn(gateway, upstream)
    page = site.get("/chat", id=chat.id)
    assert "still running" not in page.text and "No such adapter." in section(page, "state")
    assert "No such adapter." in section(page, "failures")
    assert "failed" in site.get("/").all("p", "state")[0].text
    assert "failed with status 400" in site.follow(f"/chat?id={chat.id}", "Brief and receipt").text
    assert "No such adapter." in status(project)[0]["error"]
    chat.finish()
    page = site.get("/chat", id=chat.id)
    assert "finished" in section(page, "state") and "No such adapter." in section(page, "failures")
    assert "1 failure" in site.get("/").text and status(project)[0]["error"] is None


def test_a_request_that_can_never_fit_is_listed_too(site, gateway):
    with pytest.raises(APIStatusError):
        Chat(gateway, id="one", system="word " * 9000).say("Hello")
    assert "Load the model with" in section(site.get("/chat", id="one"), "failures")


def test_idle_work_is_no_turn_and_its_failure_is_listed(launch, upstream, project):
    gateway = launch(idle_seconds=0.3)
    answer = upstream.model
    upstream.model = lambda request: failure(400, "Out of order.") if request.purpose else answer(request)
    for name in ("older", "newer"):
        Chat(gateway, id=name).say(DECISION)
    eventually(lambda: gateway.events("capture", "older"), "the older chat's capture, which comes last")
    chats = status(project)
    assert [chat["id"] for chat in chats] == ["newer", "older"]
    assert chats[1]["last_turn"][:23] <= gateway.events("turn", "older")[0]["ts"] < chats[1]["updated"]
    site = Site(gateway)
    assert [a.attributes["href"] for a in site.get("/").all("a", "title")] == ["/chat?id=newer", "/chat?id=older"]
    assert "The capture failed" in section(site.get("/chat", id="older"), "failures")


def test_every_page_counts_the_same_turns_and_handoffs(launch, upstream, project):
    gateway = launch(capture=False)
    site, chat = Site(gateway), opencode(gateway)
    reach_session(chat, 2, tokens=1500)
    chat.say("baton: status")
    compact(gateway, chat)
    chat.say("Go on.")
    turns = len(upstream.turns)
    assert "Handoffs 1 " in site.get("/").text and f"session 3 {turns} turns" in site.get("/").text
    page = site.get("/chat", id="ses_1")
    assert f"Session 3 Handoffs 1 Turns {turns} " in page.text
    assert sum(map(int, re.findall(r"Session \d+: (\d+) turn", page.text))) == turns
    assert (status(project)[0]["turns"], status(project)[0]["handoffs"]) == (turns, 1)


def test_a_handoff_in_idle_time_shows_the_fresh_window_before_its_first_turn(launch, project):
    gateway = launch(idle_seconds=0.05)
    chat = Chat(gateway, id="one")
    chat.say("Hello")
    chat.say("baton: handoff")
    eventually(lambda: gateway.events("warm") and status(project)[0]["session"] == 2, "the window to be sent ahead")
    site, opened = Site(gateway), gateway.events("session")[-1]
    assert f"{opened['fill']:.0%} Session 2 Handoffs 1 Turns 1 " in site.get("/chat", id="one").text
    assert "The window was sent ahead" in site.get("/session", chat="one", n=2).text


def test_what_recall_attached_stands_under_its_message_also_after_a_handoff(site, gateway, upstream):
    chat = ask_about_earlier(gateway)
    sent = upstream.turns[-1].last
    chat.say("baton: handoff")
    chat.say("Go on.")
    shown = site.get("/transcript", chat=chat.id).all("details", "attached")[0].text
    attachment = shown.partition("in session 2")[2].strip()
    assert RECALLED in attachment and attachment in sent
    assert "Added to message #5" in site.get("/session", chat=chat.id, n=2).text


def test_an_attachment_that_was_not_logged_is_shown_from_its_message(site, gateway, project):
    chat = ask_about_earlier(gateway)
    (project / f"WORKING/LOGS/chats/{chat.id}.jsonl").unlink()
    assert RECALLED in site.get("/transcript", chat=chat.id).all("details", "attached")[0].text


def test_the_chats_of_the_first_release_show_their_logs(launch, project):
    shutil.copytree(next((REPO / "tests/stored/0001").rglob("WORKING")), project / "WORKING")
    gateway = launch()
    site, chats = Site(gateway), status(project)
    assert chats
    for chat in chats:
        turns = gateway.events("turn", chat["id"])
        assert (chat["turns"], chat["last_turn"]) == (len(turns), turns[-1]["ts"])
        assert chat["handoffs"] == len(gateway.events("handoff", chat["id"]))
        assert f"Handoffs {chat['handoffs']} Turns {len(turns)} " in site.get("/chat", id=chat["id"]).text
        assert site.get("/transcript", chat=chat["id"]).all("li", "message")
