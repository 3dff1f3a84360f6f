"""The dashboard in a real browser: the Chromium on PATH, or the one that `BATON_TEST_CHROMIUM` names."""

import os
import re
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from gateway.projects.registry import register
from tests.gateway.dashboard.reading import BREAKOUT, FILE_NAME, MARKUP, RULE, Site, fill, paths, propose_rule
from tests.gateway.dashboard.stories import RECALLED, TODO, ask_about_earlier, bury, fail_a_turn, plan_and_hand_off
from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.models import filler
from tests.support.story import DECISION

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 30_000


@pytest.fixture(scope="module")
def browser():
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    program = os.environ.get("BATON_TEST_CHROMIUM") or next(filter(None, found), None)
    assert program, "Install Chromium (`apt-get install chromium`), or set BATON_TEST_CHROMIUM to its path."
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        opened, errors = context.new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        assert errors == []


def brightness(page):
    colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
    return sum(map(int, colour[4:-1].split(",")[:3])) / 3


# Without the CSP, escaping alone has to hold. With it, the browser must find nothing to complain of.
@pytest.mark.parametrize(("bypass_csp", "width"), [(True, 1280), (False, 360)])
def test_markup_runs_nowhere_and_no_page_loads_from_outside_or_overflows(browser, gateway, upstream, bypass_csp, width):
    fill(gateway, upstream)
    with suppress(OSError):  # Windows refuses this name
        (gateway.project / 'WORKING/DIARY/"><img src=x onerror=window.ran=1>.md').write_text("No heading.")
    site = Site(gateway)
    pages = site.crawl() | site.crawl("/search?q=onerror+receipt")
    # Many addresses show the same page, with another message marked.
    addresses = {html.text: address for address, html in reversed(pages.items())}.values()
    assert paths(addresses) == paths(pages)
    requests, complaints, shown = [], [], {}
    with browser.new_context(bypass_csp=bypass_csp, viewport={"width": width, "height": 800}) as context:
        page = context.new_page()
        page.on("request", lambda request: requests.append((request.resource_type, request.url)))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        for address in addresses:
            page.goto(gateway.root + address)
            assert page.evaluate("window.ran") is None, address
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
            shown[address] = page.inner_text("main")
    assert complaints == []
    loaded = [url for kind, url in requests if kind not in ("document", "xhr")]
    assert loaded and all(url.startswith(f"{gateway.root}/static/") for url in loaded)
    assert FILE_NAME in shown["/documents"]
    assert paths(address for address, text in shown.items() if MARKUP in text) == paths(pages) - {"/providers"}
    assert "/transcript" in paths(address for address, text in shown.items() if BREAKOUT in text)


def test_the_gauge_moves_by_itself_keeps_the_focus_and_reports_a_lost_gateway(page, gateway):
    page.goto(gateway.root)
    expect(page.get_by_text(gateway.url)).to_be_visible()
    page.evaluate("window.notReloaded = true")
    chat, gauge = Chat(gateway), page.get_by_role("meter")
    expect(gauge).to_have_attribute("aria-valuenow", str(round(100 * chat.say(f"{MARKUP}\n{filler(800)}").fill)))
    page.keyboard.press("j")
    expect(gauge).to_have_attribute("aria-valuenow", str(round(100 * chat.say(filler(3000)).fill)))
    expect(page.get_by_role("link", name=MARKUP)).to_be_focused()
    assert page.evaluate("[window.notReloaded, window.ran]") == [True, None]
    gateway.stop()
    expect(page.locator("#live")).to_have_text("No connection")
    gateway.start()
    expect(page.locator("#live")).to_have_text("Live")


def test_a_decision_is_found_traced_corrected_and_retired_by_keyboard(page, gateway, upstream):
    def tab_to(locator):
        expect(locator).to_be_visible()
        for _ in range(40):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab never reaches {locator}.")

    def enter():
        with page.expect_navigation():
            page.keyboard.press("Enter")

    fill(gateway, upstream)
    page.goto(gateway.root)
    with page.expect_navigation():
        page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("sqlite orders")
    enter()
    tab_to(page.get_by_role("link", name="in the transcript").first)
    enter()
    expect(page.locator("mark")).to_have_text(DECISION)
    expect(page.locator("mark")).to_be_in_viewport()
    page.goto(f"{gateway.root}/memory?show=entries&kind=decisions")
    page.keyboard.press("j")
    enter()
    tab_to(page.get_by_label("Decision"))
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("Keep the orders in DuckDB, just/mostly.")
    tab_to(page.get_by_role("button", name="Save the correction"))
    enter()
    expect(page.get_by_role("heading", level=1)).to_have_text("Keep the orders in DuckDB, just/mostly.")
    assert "DuckDB" in gateway.written("WORKPAPER")
    tab_to(page.get_by_role("button", name="Retire D-"))
    enter()
    expect(page.locator(".head .badge").last).to_have_text("retired")


def test_memory_is_reviewed_without_javascript_and_behind_a_key(browser, launch, project):
    key = "owner-key-0123456789"
    gateway = launch(config={"clients": {"owner": {"keys": [key]}}})
    first, second = propose_rule(project, RULE), propose_rule(project, "Use tabs.")
    with browser.new_context(java_script_enabled=False, http_credentials={"username": "", "password": key}) as context:
        page = context.new_page()
        page.goto(f"{gateway.root}/memory")
        page.get_by_role("button", name=f"Reject run {second}").click()
        page.get_by_role("button", name=f"Approve run {first}").click()
        expect(page.get_by_role("status")).to_contain_text("Approved")
        assert "on a Friday" in gateway.written("GUIDELINES") and "Use tabs." not in gateway.written()
        page.get_by_role("link", name="Changes").click()
        page.get_by_role("button", name=f"Undo run {first}").click()
        expect(page.get_by_role("status")).to_contain_text("Undone")
        assert "on a Friday" not in gateway.written()


@pytest.mark.parametrize("invited", [False, True])
def test_a_form_on_another_site_changes_nothing(page, launch, project, invited):
    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(f'<form method="post" action="{approve}"><button>Go</button></form>'.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        other = f"http://127.0.0.1:{server.server_port}"
        gateway = launch(config={"access": {"origins": [other] * invited}})
        approve = f"{gateway.root}/memory/approve?run={propose_rule(project, 'Use tabs.')}"
        page.goto(other)
        with page.expect_response(approve) as answered:
            page.get_by_role("button").click()
        server.shutdown()
    assert answered.value.status == 403
    assert "To review 1" in Site(gateway).get("/memory").text


def test_the_theme_follows_the_system_until_one_is_chosen(page, gateway):
    page.goto(gateway.root)
    assert brightness(page) > 200
    page.emulate_media(color_scheme="dark")
    assert brightness(page) < 50
    page.get_by_role("button", name="Theme").click()
    page.reload()
    assert brightness(page) > 200


def test_the_chat_pages_tell_what_happened(page, launch, upstream):
    gateway = launch(idle_seconds=0.2)
    page.goto(gateway.root)
    failed = fail_a_turn(gateway, upstream)
    expect(page.locator(".chat-row .state")).to_contain_text("failed")
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    page.get_by_role("link", name="Hello").click()
    expect(page.locator("#state")).to_contain_text("No such adapter.")
    expect(page.locator("#failures")).to_contain_text("The turn failed")
    failed.finish()
    expect(page.locator("#state")).to_contain_text("finished")

    asking = ask_about_earlier(gateway)
    page.goto(f"{gateway.root}/transcript?chat={asking.id}")
    expect(page.locator("#m5 .attached")).to_contain_text(RECALLED)

    chat = plan_and_hand_off(gateway, upstream)
    eventually(lambda: gateway.events("capture", failed.id), "idle work on the oldest chat")
    page.goto(gateway.root)
    turns = len(gateway.events("turn", chat.id))
    expect(page.locator(".figures")).to_contain_text("Handoffs2")
    expect(page.locator(".chat-row").first).to_contain_text(f"{turns} turns")
    expect(page.locator(".chat-row").last).to_contain_text("Hello")
    page.get_by_role("link", name="Build the till.").click()
    expect(page.locator(".figures")).to_contain_text(f"Handoffs1 Turns{turns}")
    expect(page.locator("#working-state")).to_contain_text(TODO)


def test_links_lead_to_what_they_name(page, gateway, upstream, project, tmp_path):
    chat = plan_and_hand_off(gateway, upstream)
    page.goto(f"{gateway.root}/session?chat={chat.id}&n=2")
    page.locator("#brief").get_by_role("link", name=gateway.events("decision")[0]["id"]).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(DECISION)
    page.go_back()
    page.locator("#brief").get_by_role("link", name="WP-").click()
    expect(page.locator(".task-list-item", has_text=TODO).get_by_role("checkbox")).not_to_be_checked()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(1)
    chat.say("baton: close")
    page.reload()
    expect(page.locator(".crumbs")).to_contain_text("closed/")
    page.get_by_role("link", name=f"{chat.id}#1", exact=True).first.click()
    expect(page.locator(".target")).to_contain_text("Build the till.")

    bury(gateway)
    for kind in ("/transcript", "/document"):
        page.goto(f"{gateway.root}/search?q=quokka+ledger")
        page.locator(f"a.title[href^='{kind}']").first.click()
        expect(page.locator("mark", has_text="quokka")).to_be_in_viewport()

    assert page.goto(f"{gateway.root}/no/such/page").status == 404
    expect(page.get_by_role("heading", level=1)).to_have_text("Not found")
    (second := tmp_path / "elsewhere" / project.name).mkdir(parents=True)
    register(second)
    page.get_by_role("link", name="Back to the chats").click()
    page.locator(".project summary").click()
    page.get_by_role("link", name="project-2").click()
    expect(page.get_by_text("No chats yet")).to_be_visible()


@pytest.mark.parametrize("script", [True, False])
def test_a_double_click_approves_once_and_an_undo_of_an_undo_is_a_redo(browser, gateway, project, script):
    run = propose_rule(project, "Use tabs.")
    with browser.new_context(java_script_enabled=script) as context:
        page = context.new_page()
        page.goto(f"{gateway.root}/memory")
        page.get_by_role("button", name="Approve").dblclick(delay=20)
        expect(page.get_by_role("status")).to_contain_text("Approved")
        page.get_by_role("link", name="Changes").click()
        page.get_by_role("button", name=f"Undo run {run}").click()
        page.get_by_role("button", name=f"Undo run {run + 1}").click()
        expect(page.get_by_role("status")).to_contain_text("in effect again")
        expect(page.get_by_role("heading", level=2).first).to_contain_text(f"Redo of run {run}")
    assert "Use tabs." in gateway.written("GUIDELINES")
