"""Where each chat stands now, and what Baton added to it."""

import threading

from tests.gateway.dashboard.reading import Site, section
from tests.gateway.dashboard.stories import RECALLED, ask_about_earlier, fail_a_turn
from tests.gateway.dashboard.test_truth import status
from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.story import FAILURE, TODOS, meanwhile, opencode, pytest_run, step, todos
from tests.support.upstream import Reply, call


def test_each_state_is_told_and_the_chats_that_need_you_come_first(site, gateway, upstream, project):
    upstream.queue("Shall I round up?")
    Chat(gateway, id="asks").say("Build the till.")
    failed = fail_a_turn(gateway, upstream)
    ruled = Chat(gateway, id="ruled", tools=True)
    ruled.say("baton: forbid git push")
    upstream.queue(*[Reply(calls=[call("bash", command="git push")])] * 2)
    ruled.say("Ship it.")
    busy = Chat(gateway, id="busy", tools=True)
    upstream.queue(Reply(calls=[pytest_run()]))
    busy.add("Test it.")
    busy.send()
    Chat(gateway, id="done").say("Say hello.")

    states = {"ruled": "stopped", failed.id: "failed", "asks": "waiting", "done": "finished", "busy": "working"}
    assert [(chat["id"], chat["state"]) for chat in status(project)] == list(states.items())
    page = site.get("/")
    assert page.all("title")[0].text.startswith("(3)")
    rows = [row.text for row in page.all("p", "state")]
    assert all(state in row for state, row in zip(states.values(), rows, strict=True))
    assert "Shall I round up?" in section(site.get("/chat", id="asks"), "state")
    assert "git push" in section(site.get("/chat", id="ruled"), "stops")


def test_a_chat_whose_server_hangs_is_working_from_its_first_turn(site, gateway, upstream):
    upstream.queue(Reply("Here.", hold=(release := threading.Event())))
    answer = meanwhile(Chat(gateway, id="slow").say, "Think hard.")
    eventually(lambda: upstream.turns, "the request")
    assert "has not finished its answer" in site.get("/").text
    assert "has not finished its answer" in section(site.get("/chat", id="slow"), "state")
    release.set()
    answer.result(30)
    assert "finished" in section(site.get("/chat", id="slow"), "state")


def test_the_working_state_is_the_chats_own_and_of_now(site, gateway, upstream):
    def shown(name):
        return section(site.get("/chat", id=name), "working-state")

    chat = Chat(gateway, id="one", tools=True)
    step(chat, upstream, todos("in_progress", "pending", "pending"), "ok")
    step(chat, upstream, pytest_run(), FAILURE)
    assert f"in progress {TODOS[0]}" in shown("one") and "1999 != 2000" in shown("one")
    chat.say("baton: handoff")
    step(chat, upstream, call("write", filePath="money.py", content="pass"), "ok")
    step(chat, upstream, pytest_run(), "3 passed\n\nCommand exited with code 0")
    assert "passed" in shown("one") and "money.py" in shown("one") and "1999" not in shown("one")
    Chat(gateway, id="two").say("Draw a logo.")
    assert TODOS[0] not in shown("two")


def test_a_parent_leads_to_its_subagent_and_a_title_stays(site, gateway):
    parent = opencode(gateway)
    parent.say("Build the till.")
    opencode(gateway, "ses_2", parent="ses_1").say("Find the rounding.")
    parent.say("baton: handoff")
    parent.say("Now the receipts.")
    page = site.get("/chat", id="ses_1")
    assert page.all("h1")[0].text == "Build the till." and page.link("Find the rounding.") == "/chat?id=ses_2"


def test_what_was_added_is_listed_with_its_tokens_and_leads_to_its_entry(site, gateway):
    Chat(gateway).say("baton: remember Prices are in cents.")
    chat = ask_about_earlier(gateway)
    page = site.get("/added", chat=chat.id)
    (attached,) = [one.text for one in page.all("details") if "attachment" in one.text]
    assert RECALLED in attached and "tokens, on message #5" in attached
    entry = next(a.attributes["href"] for a in page.all("a") if a.attributes.get("href", "").startswith("/entry"))
    assert site.get(entry).all("h1")[0].text == "Prices are in cents."


def test_a_browser_without_a_key_gets_a_page(launch):
    site = Site(launch(config={"clients": {"owner": {"keys": ["owner-key-0123456789"]}}}))
    refused = site.http.get("/", headers={"accept": "text/html"})
    assert (refused.status_code, refused.headers["content-type"].partition(";")[0]) == (401, "text/html")
    assert site.http.get("/").json()["error"]
