import pytest

from tests.support.story import DECISION


def test_a_search_finds_the_decision_the_message_and_the_document(filled):
    site, _ = filled
    page = site.get("/search", q="sqlite orders")
    assert page.titles[0] == DECISION
    assert any(title.startswith("WORKING/WORKPAPER/") for title in page.titles)
    message = next(a for a in page.all("a", "title") if a.attributes["href"].startswith("/transcript"))
    assert {mark.text for mark in site.get(message.attributes["href"]).all("mark")} == {"orders", "SQLite"}


@pytest.mark.parametrize("query", ['"', "a* OR NEAR(", "'; DROP TABLE archive_said; --", "\0", "(" * 5000, "%_\\"])
def test_any_query_is_only_text(filled, query):
    assert filled[0].get("/search", q=query).status == 200
