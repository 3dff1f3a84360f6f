"""An open page follows a chat's true state, and each change that is made on a page reaches the next prompt."""

import pytest
from playwright.sync_api import expect

from tests.real.test_dashboard import browser, page  # noqa: F401 (fixtures)
from tests.support.chat import Chat
from tests.support.story import DECISION, FAILURE, LASTING, TODOS, decides, pytest_run, step, todos

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]


def test_the_page_follows_the_work_after_a_handoff_and_a_second_chat_has_its_own(page, gateway, upstream):  # noqa: F811
    chat, work = Chat(gateway, id="one", tools=True), page.locator("#working-state")
    step(chat, upstream, todos("in_progress", "pending", "pending"), "ok")
    step(chat, upstream, pytest_run(), FAILURE)
    chat.say("baton: handoff")
    chat.say("Go on.")
    page.goto(f"{gateway.root}/chat?id=one")
    expect(work).to_contain_text("1999 != 2000")
    step(chat, upstream, pytest_run(), "3 passed\n\nCommand exited with code 0")
    step(chat, upstream, todos("completed", "completed", "completed"), "ok")
    expect(work.locator("li.done")).to_have_count(3)
    expect(work).not_to_contain_text("1999 != 2000")
    expect(page.locator("#state")).to_contain_text("finished")

    upstream.queue("Red or blue?")
    Chat(gateway, id="two").say("Draw a logo.")
    page.goto(f"{gateway.root}/chat?id=two")
    expect(page.locator("#state")).to_contain_text("Red or blue?")
    expect(work).not_to_contain_text(TODOS[0])


def test_each_kind_of_change_reaches_the_next_prompt(page, gateway, upstream):  # noqa: F811
    def told():
        Chat(gateway, tools=True).say("Hello")
        return [word for word in ("SQLite", "cents", "DuckDB") if word in upstream.turns[-1].system]

    def press(name, shows):
        page.get_by_role("button", name=name).first.click()
        expect(page.get_by_role("status")).to_contain_text(shows)

    chat = Chat(gateway, tools=True)
    for sentence in (DECISION, LASTING):
        upstream.queue(decides(sentence))
        chat.say(sentence)
    page.goto(f"{gateway.root}/memory")
    for box in page.get_by_role("checkbox").all():
        box.check()
    press("Retire the ticked", "Retired 2")
    assert told() == []
    press("Undo", "Back in force")
    assert told() == ["SQLite", "cents"]
    page.get_by_role("link", name=DECISION).first.click()
    page.get_by_label("Decision").fill("Keep the orders in DuckDB.")
    press("Save the correction", "Corrected")
    assert told() == ["cents", "DuckDB"]
    press("Retire D-", "Retired")
    assert told() == ["cents"]
    press("Restore D-", "in force again")
    assert told() == ["cents", "DuckDB"]
