"""The Providers page in a real browser, in front of servers that misbehave."""

import asyncio
import threading

import openai
import pytest
from playwright.sync_api import expect

from tests.gateway.providers.servers import Answer, Server, error, fine, listing
from tests.real.test_dashboard import browser, page  # noqa: F401 (fixtures)
from tests.support.chat import Chat

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]
GOOD, BAD = "sk-0123456789abcdef-good", "sk-0123456789abcdef-gone"


@pytest.fixture
def server():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    started = asyncio.run_coroutine_threadsafe(Server().start(), loop).result()
    yield started
    asyncio.run_coroutine_threadsafe(started.stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def visit(launch, server, page):  # noqa: F811
    def opened(*keys):
        provider = {"base_url": server.url, "keys": list(keys), "kind": "compatible"}
        gateway = launch(upstream=None, config={"providers": {"workstation": provider}, "models": {"m": {}}})
        page.goto(f"{gateway.root}/providers")
        return gateway, page

    return opened


def press(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("button", name=name).click()


def host_in(tab):
    return tab.locator(".rows > li")


def key_in(tab, key):
    return tab.get_by_role("row").filter(has_text=f"…{key[-4:]}")


def test_each_press_asks_and_shows_what_the_server_did(visit, server):
    _, tab = visit()
    expect(host_in(tab).locator(".badge")).to_have_text("not asked yet")
    for answer, state, said in (
        (listing("m"), "up", "listed 1 model"),
        (error(503), "failing", "answered 503"),
        (Answer([asyncio.Event()]), "hanging", "no model list within 5 s"),
        (error(401), "locked", "a request without a key"),
        (listing("m"), "up", "listed 1 model"),
    ):
        server.pages, asked = {"/v1/models": answer}, len(server.gets)
        press(tab, "Ask the servers now")
        assert len(server.gets) == asked + 1
        expect(host_in(tab).locator(".badge")).to_have_text(state)
        expect(host_in(tab)).to_contain_text(said)
        expect(host_in(tab).locator("time")).to_be_visible()
        assert bool(tab.locator(".badge.good").count()) == (state == "up")


def test_a_key_that_the_model_list_refuses_is_not_ready(visit, server):
    server.pages = {"/v1/models": lambda seen: listing("m") if seen.key == GOOD else error(401)}
    _, tab = visit(GOOD, BAD)
    press(tab, "Ask the servers now")
    expect(key_in(tab, GOOD).locator(".badge")).to_have_text("ready")
    expect(key_in(tab, BAD).locator(".badge")).to_have_text("refused")
    expect(key_in(tab, BAD)).to_contain_text("401 for the model list")
    press(tab, "Revive")
    expect(key_in(tab, BAD).locator(".badge")).to_have_text("refused")
    assert "0123456789" not in tab.content()


def test_a_dead_key_shows_without_a_reload_and_is_revived(visit, server):
    server.answer = lambda _: error(401)
    gateway, tab = visit(GOOD)
    with pytest.raises(openai.AuthenticationError):
        Chat(gateway).say("Hello")
    expect(key_in(tab, GOOD).locator(".badge")).to_have_text("dead")
    expect(key_in(tab, GOOD).locator("time")).to_be_visible()
    server.answer = fine
    press(tab, "Revive")
    expect(key_in(tab, GOOD).locator(".badge")).to_have_text("ready")
    assert Chat(gateway).say("Hello").text == "Hi"
    expect(host_in(tab).locator(".badge.good")).to_have_text("up")
