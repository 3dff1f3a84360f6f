import shutil

import pytest

from aams.records import Draft, Passage, Source, Voice
from checkpoint.project import Project
from gateway.dashboard.excerpt import excerpt, quoted
from tests.gateway.dashboard.reading import Site
from tests.support.chat import Chat
from tests.support.models import filler
from tests.support.story import DECISION, LASTING, decides


@pytest.fixture
def entry(site, gateway, upstream):
    """The page of a decision that a chat has made, deep inside a long message."""
    upstream.queue(decides(DECISION), "Recorded.")
    Chat(gateway, tools=True).say(f"{filler(1500)}\n{DECISION}\nGo on.")
    return site.follow("/memory", DECISION)


def test_a_quote_leads_to_its_place_in_the_transcript(site, entry):
    page = site.get(entry.link("in the transcript"))
    (mark,) = page.all("mark")
    assert DECISION in mark.text and mark.text in page.all("li", "target")[0].text


def test_a_correction_reaches_the_documents_and_the_next_chat(site, gateway, upstream, entry):
    page = site.post(entry.action("correct"), text="Bestellungen liegen künftig in DuckDB.", why="SQLite was a slip.")
    assert page.all("h1")[0].text == "Bestellungen liegen künftig in DuckDB." and "Corrected" in page.text
    assert site.get("/memory").titles == ["Bestellungen liegen künftig in DuckDB."]
    assert "SQLite was a slip." in gateway.written("WORKPAPER")
    Chat(gateway, tools=True).say("Hello")
    assert "künftig in DuckDB" in upstream.turns[-1].system


def test_a_retired_decision_stays_on_record_and_leaves_the_brief(site, gateway, upstream, entry):
    key = entry.response.url.params["id"]
    Chat(gateway, tools=True).say("Hello")
    assert key in upstream.turns[-1].system
    assert not site.post(entry.action("retire")).all("textarea")
    assert site.get("/memory").titles == []
    assert site.follow("/memory", "Past").titles == [DECISION]
    Chat(gateway, tools=True).say("Hello")
    assert key not in upstream.turns[-1].system


def test_a_running_chat_gets_a_correction_with_its_next_brief(site, gateway, upstream):
    chat = Chat(gateway, tools=True)
    upstream.queue(decides(DECISION), "Recorded.")
    chat.say(DECISION)
    site.post(site.follow("/memory", DECISION).action("correct"), text="Keep the orders in DuckDB.", why="")
    chat.say("baton: handoff")
    assert chat.say("Go on.").session == 2
    assert "DuckDB" in upstream.turns[-1].system and DECISION not in upstream.turns[-1].system


def test_a_refused_correction_keeps_what_was_typed(site, gateway, project, entry):
    page = site.post(entry.action("correct"), text=" ", why="A long reason.")
    assert page.status == 400 and "has no text" in page.text and page.all("textarea")[1].text == "A long reason."
    assert site.post(entry.action("correct"), text="x" * 200_000).status == 413

    (paper,) = (project / "WORKING/WORKPAPER").glob("WP-*.md")
    with paper.open("a") as file:
        file.write("\n<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n")
    before = gateway.written()
    page = site.post(entry.action("correct"), text="Use DuckDB.", why="")
    assert page.status == 409 and "merge conflict" in page.text and page.all("textarea")[0].text == "Use DuckDB."
    assert gateway.written() == before


def test_a_clone_shows_the_quote_without_a_dead_link(launch, project, tmp_path, entry):
    clone = shutil.copytree(project, tmp_path / "clone", ignore=shutil.ignore_patterns("LOGS"))
    site = Site(launch(project=clone))
    assert "this machine's archive doesn't have" in site.get("/memory").text
    assert {page.status for page in site.crawl().values()} == {200}


def test_the_list_is_paged_and_a_filter_holds_across_pages(site, project):
    other = Project("project", project)
    paper = other.documents.open_workpaper("Ports", "ports", "one")
    for n in range(110):
        text = f"Service {n} runs on {'Debian' if n % 2 else 'Alpine'}."
        other.documents.decide(paper.name, Draft(text, "", Passage(text, Voice.USER, Source("one", n + 1))))
    other.close()
    assert len(site.get("/memory").titles) == 50
    assert site.follow("/memory?q=debian", "Next").titles == [f"Service {n} runs on Debian." for n in (9, 7, 5, 3, 1)]
    assert "No entry matches" in site.get("/memory", chat="another").text


def test_a_quote_is_found_whatever_its_line_breaks_and_signs():
    text = "x " * 500 + "Use (a+b)*\n  everywhere. Thanks."
    shown = excerpt(text, 100, quoted(text, "Use (a+b)* everywhere.…"))
    assert [piece for piece, marked in shown.pieces if marked] == ["Use (a+b)*\n  everywhere."]
    assert "".join(piece for piece, _ in shown.pieces) == text[shown.before : len(text) - shown.after]


def test_several_are_retired_at_once_and_come_back_with_undo(site, gateway, upstream):
    chat, sentences = Chat(gateway, tools=True), [DECISION, LASTING, "We decided to ship on Fridays."]
    for sentence in sentences:
        upstream.queue(decides(sentence))
        chat.say(sentence)
    picked = {f"pick-{event['id']}": "on" for event in gateway.events("decision")[:2]}

    def told():
        Chat(gateway, tools=True).say("Hello")
        return [sentence for sentence in sentences if sentence in upstream.turns[-1].system]

    page = site.post(site.get("/memory").action("retire"), **picked)
    assert "Retired 2" in page.text and page.titles == told() == sentences[2:]
    hidden = {one.attributes["name"] for one in page.all("input") if one.attributes["type"] == "hidden"}
    assert hidden >= picked.keys()
    assert len(site.post(page.action("restore"), **picked).titles) == 3 and told() == sentences
