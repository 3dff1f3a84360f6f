"""Corrections in a real browser, while a person edits the same entry by hand."""

import pytest
from playwright.sync_api import expect

from tests.real.test_dashboard import browser, page  # noqa: F401 (fixtures)
from tests.support.chat import Chat
from tests.support.story import DECISION, decides

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]


def test_a_hand_edit_is_merged_or_shown_and_never_lost(page, gateway, upstream, project):  # noqa: F811
    upstream.queue(decides(DECISION, rejected=["Postgres"]))
    Chat(gateway, tools=True).say(DECISION)
    (paper,) = (project / "WORKING/WORKPAPER").glob("WP-*.md")

    def save(text):
        page.get_by_label("Decision").fill(text)
        page.get_by_role("button", name="Save the correction").click()

    page.goto(f"{gateway.root}/entry?id={gateway.events('decision')[0]['id']}")
    paper.write_text(paper.read_text().replace("The user said so.", "One file,\n  easy to back up."))
    save(long := "Keep the orders in DuckDB.\n" + "It is quick. " * 200)
    expect(page.locator("main")).to_contain_text("Corrected in the documents")
    assert "One file,\n  easy to back up." in paper.read_text() and " ".join(long.split()) in paper.read_text()

    paper.write_text(paper.read_text().replace("DuckDB", "MariaDB"))
    save("Keep the orders in Postgres.")
    expect(page.locator("main")).to_contain_text("The file says “Keep the orders in MariaDB.")
    expect(page.get_by_label("Decision")).to_have_value("Keep the orders in Postgres.")
    save("Keep the orders in Postgres.")
    expect(page.locator("h1")).to_have_text("Keep the orders in Postgres.")
    expect(page.locator("dl")).not_to_contain_text("Rejected")
