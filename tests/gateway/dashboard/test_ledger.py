import shutil

import pytest

from aams.records import Draft, Passage, Source, Voice
from checkpoint.project import Project
from gateway.dashboard.excerpt import excerpt, quoted
from tests.gateway.dashboard.reading import Site
from tests.support.chat import Chat
from tests.support.models import filler
from tests.support.story import DECISION, decides


@pytest.fixture
def entry(site, gateway, upstream):
    """The page of a decision that a chat has made, deep inside a long message."""
    upstream.queue(decides(DECISION), "Recorded.")
    Chat(gateway, tools=True).say(f"{filler(1500)}\n{DECISION}\nGo on.")
    return site.follow("/ledger", DECISION)


def action(page, verb):
    return next(form.attributes["action"] for form in page.all("form") if verb in form.attributes["action"])


def test_a_quote_leads_to_its_place_in_the_transcript(site, entry):
    page = site.get(entry.link("in the transcript"))
    (mark,) = page.all("mark")
    assert DECISION in mark.text and mark.text in page.all("li", "target")[0].text


def test_a_correction_reaches_the_documents_and_the_next_chat(site, gateway, upstream, entry):
    page = site.post(action(entry, "correct"), text="Bestellungen liegen künftig in DuckDB.", why="SQLite was a slip.")
    assert page.all("h1")[0].text == "Bestellungen liegen künftig in DuckDB." and "Corrected" in page.text
    assert site.get("/ledger").titles == ["Bestellungen liegen künftig in DuckDB."]
    assert "SQLite was a slip." in gateway.written("WORKPAPER")
    Chat(gateway, tools=True).say("Hello")
    assert "künftig in DuckDB" in upstream.turns[-1].system


def test_a_retired_decision_stays_on_record_and_leaves_the_brief(site, gateway, upstream, entry):
    key = entry.response.url.params["id"]
    Chat(gateway, tools=True).say("Hello")
    assert key in upstream.turns[-1].system
    assert not site.post(action(entry, "retire")).all("form")
    assert site.get("/ledger").titles == []
    assert site.follow("/ledger", "Retired").titles == [DECISION]
    Chat(gateway, tools=True).say("Hello")
    assert key not in upstream.turns[-1].system


def test_a_running_chat_gets_a_correction_with_its_next_brief(site, gateway, upstream):
    chat = Chat(gateway, tools=True)
    upstream.queue(decides(DECISION), "Recorded.")
    chat.say(DECISION)
    site.post(action(site.follow("/ledger", DECISION), "correct"), text="Keep the orders in DuckDB.", why="")
    chat.say("baton: handoff")
    assert chat.say("Go on.").session == 2
    assert "DuckDB" in upstream.turns[-1].system and DECISION not in upstream.turns[-1].system


def test_a_refused_correction_keeps_what_was_typed(site, gateway, project, entry):
    page = site.post(action(entry, "correct"), text=" ", why="A long reason.")
    assert page.status == 400 and "has no text" in page.text and page.all("textarea")[1].text == "A long reason."
    assert site.post(action(entry, "correct"), text="x" * 200_000).status == 413

    (paper,) = (project / "WORKING/WORKPAPER").glob("WP-*.md")
    with paper.open("a") as file:
        file.write("\n<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n")
    before = gateway.written()
    page = site.post(action(entry, "correct"), text="Use DuckDB.", why="")
    assert page.status == 409 and "merge conflict" in page.text and page.all("textarea")[0].text == "Use DuckDB."
    assert gateway.written() == before


def test_a_clone_shows_the_quote_without_a_dead_link(launch, project, tmp_path, entry):
    clone = shutil.copytree(project, tmp_path / "clone", ignore=shutil.ignore_patterns("LOGS"))
    site = Site(launch(project=clone))
    assert "this machine's archive doesn't have" in site.get("/ledger").text
    assert {page.status for page in site.crawl().values()} == {200}


def test_the_ledger_is_paged_and_a_filter_holds_across_pages(site, project):
    other = Project("project", project)
    paper = other.documents.open_workpaper("Ports", "ports", "one")
    for n in range(60):
        text = f"Service {n} runs on {'Debian' if n % 2 else 'Alpine'}."
        other.documents.decide(paper.name, Draft(text, "", Passage(text, Voice.USER, Source("one", n + 1))))
    other.close()
    assert len(site.get("/ledger").titles) == 25
    assert site.follow("/ledger?q=debian", "Older").titles == [f"Service {n} runs on Debian." for n in (9, 7, 5, 3, 1)]
    assert "No decision matches" in site.get("/ledger", chat="another").text


def test_a_quote_is_found_whatever_its_line_breaks_and_signs():
    text = "x " * 500 + "Use (a+b)*\n  everywhere. Thanks."
    shown = excerpt(text, 100, quoted(text, "Use (a+b)* everywhere.…"))
    assert [piece for piece, marked in shown.pieces if marked] == ["Use (a+b)*\n  everywhere."]
    assert "".join(piece for piece, _ in shown.pieces) == text[shown.before : len(text) - shown.after]
