"""A correction never loses an edit."""

import pytest

from aams.disk.tracked import Tracked
from aams.records import FileError
from tests.support.chat import Chat
from tests.support.story import DECISION, decides
from tests.support.upstream import Reply, call

WHY, POSTGRES = "The user said so.", "Keep the orders in Postgres."


@pytest.fixture
def entry(site, gateway, upstream):
    """The page of a decision that a whitepaper states too."""
    chat = Chat(gateway, tools=True)
    upstream.queue(decides(DECISION, rejected=["Postgres"]))
    chat.say(DECISION)
    [recorded] = gateway.events("decision")
    upstream.queue(Reply(calls=[call("baton_write", doc="whitepaper", topic="Storage", text=recorded["id"])]))
    chat.say("Put that into a whitepaper.")
    return site.follow("/memory", DECISION)


@pytest.fixture
def papers(project, entry):
    return [next((project / "WORKING").glob(pattern)) for pattern in ("WORKPAPER/WP-*.md", "WHITEPAPER/WH-*.md")]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def save(site, page, **changed):
    fields = {area.attributes["name"]: area.text for area in page.all("textarea")}
    return site.post(page.action("correct"), **fields | changed)


def test_an_edit_of_another_field_is_merged(site, entry, papers):
    edit(papers[0], WHY, "One file is easy\n  to back up.")
    save(site, entry, text=POSTGRES)
    assert "One file is easy\n  to back up." in papers[0].read_text() and POSTGRES in papers[0].read_text()


def test_an_edit_of_the_same_field_is_refused_with_both_shown(site, entry, papers):
    edit(papers[0], f": {DECISION}", ": Keep the orders in DuckDB.")
    before = [path.read_text() for path in papers]
    page = save(site, entry, text=POSTGRES)
    assert page.status == 409 and "DuckDB" in page.text and page.all("textarea")[0].text == POSTGRES
    assert [path.read_text() for path in papers] == before
    assert save(site, page).all("h1")[0].text == POSTGRES


@pytest.mark.parametrize(
    ("old", "new"),
    [(")\n", ") Ask the auditor.\n"), ("keep the", "Ask the auditor."), (")\n", ")\n  Ask the auditor.\n")],
)
def test_a_persons_words_in_the_whitepaper_stay(site, entry, papers, old, new):
    edit(papers[1], old, new)
    save(site, entry, text=POSTGRES)
    assert "Ask the auditor." in papers[1].read_text() and f"** {POSTGRES}" in papers[1].read_text()


@pytest.mark.parametrize("verb", ["correct", "retire"])
@pytest.mark.parametrize("trouble", ["a merge conflict", "a full disk"])
def test_all_the_files_change_or_none(site, entry, papers, monkeypatch, verb, trouble):
    def replace(tree, path, *rest, real=Tracked.write):
        if path == papers[1]:
            raise FileError("The disk is full.")
        return real(tree, path, *rest)

    if trouble == "a full disk":
        monkeypatch.setattr(Tracked, "write", replace)
    else:
        edit(papers[1], ")\n", ")\n\n<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n")
    before = [path.read_bytes() for path in papers]
    assert site.post(entry.action(verb), text=POSTGRES, why="").status == 409
    assert [path.read_bytes() for path in papers] == before


def test_what_a_person_wrote_is_neither_redacted_nor_cut(site, entry, papers):
    edit(papers[0], WHY, own := "The demo has DB_PASSWORD=" + "Zq7mVt56xk here.")
    page, long = site.follow("/memory", DECISION), " ".join(f"word{number}" for number in range(600))
    assert own not in page.text
    save(site, page, text=long, why=page.all("textarea")[1].text + " It is public.")
    assert f"{own} It is public." in papers[0].read_text() and all(long in path.read_text() for path in papers)


def test_a_bullet_of_several_lines_stays_whole(site, entry, papers):
    edit(papers[0], "## Decisions\n", "## Decisions\n\n- Round half up,\n  except for refunds.\n")
    save(site, site.follow("/memory", "Round half up, except for refunds."), why="The law.")
    assert (
        papers[0].read_text().count("refunds") == 1 and ": Round half up, except for refunds." in papers[0].read_text()
    )


def test_an_option_that_is_now_chosen_is_rejected_no_more_and_stale_prose_is_named(
    site, gateway, upstream, entry, papers
):
    prose = f"Backups copy the SQLite file ({entry.response.url.params['id']})."
    edit(papers[1], "Baton 1\n", f"Baton 1\n\n{prose}\n")
    page = save(site, entry, text=POSTGRES)
    assert f"may be out of date: {prose}" in page.text
    Chat(gateway).say("Hello")
    assert POSTGRES in upstream.turns[-1].system and "rejected: Postgres" not in upstream.turns[-1].system


def test_a_replaced_decision_can_be_put_back_from_its_page(site, gateway, upstream, entry):
    key, words = entry.response.url.params["id"], "We decided to keep the orders in DuckDB."
    upstream.queue(decides(words, replaces=key))
    Chat(gateway, tools=True).say(words)
    assert "in force again" in site.post(site.get("/entry", id=key).action("restore")).text
    assert DECISION in site.get("/memory").titles


def test_saving_again_keeps_a_field_that_was_changed_in_the_file_alone(site, entry, papers):
    edit(papers[0], f": {DECISION}", ": Keep the orders in DuckDB.")
    edit(papers[0], WHY, "It is what the auditor knows.")
    assert (refused := save(site, entry, text=POSTGRES)).status == 409
    assert save(site, refused).all("h1")[0].text == POSTGRES
    assert "It is what the auditor knows." in papers[0].read_text()


def test_what_was_typed_for_an_entry_that_is_gone_is_shown(site, entry, papers):
    edit(papers[0], "## Decisions\n", "## Decisions\n\n- Round half up.\n")
    page = site.follow("/memory", "Round half up.")
    edit(papers[0], "Round half up.", "Round half down.")
    assert "The law says so." in save(site, page, why="The law says so.").text


def test_saving_over_an_entry_that_was_retired_meanwhile_is_not_called_corrected(site, entry):
    site.post(entry.action("retire"))
    page = save(site, entry, text=POSTGRES)
    assert page.status == 409 and "Corrected" not in page.text and page.all("textarea")[0].text == POSTGRES
