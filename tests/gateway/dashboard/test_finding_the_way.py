"""Links lead to the place that they name, and an address stays what it was."""

import pytest

from gateway.dashboard.markdown import Spot, to_html
from gateway.projects.registry import register, registered
from tests.gateway.dashboard.reading import Html, Site, section
from tests.gateway.dashboard.stories import NEEDLE, TODO, ask_about_earlier, bury, plan_and_hand_off
from tests.support.chat import Chat
from tests.support.story import DECISION

BROWSER = {"accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.mark.parametrize("kind", ["/transcript", "/document"])
def test_a_hit_in_a_long_text_opens_at_the_words(site, gateway, kind):
    bury(gateway)
    links = [a.attributes["href"] for a in site.get("/search", q="quokka ledger").all("a", "title")]
    address = next(link for link in links if link.startswith(kind))
    page = site.get(address)
    assert address.endswith("#found") and section(page, "found") == "quokka" and NEEDLE in page.text
    if kind == "/transcript":
        assert section(site.get(page.link("more characters")), "found") == "quokka"


@pytest.mark.parametrize(
    "text", ["# A quokka", "- a\n- a quokka", "a\nb\n`quokka`", "```\nquokka\n```", "| a |\n|---|\n| quokka |"]
)
def test_every_kind_of_block_can_be_opened_at(text):
    line = text[: text.index("quokka")].count("\n")
    assert to_html(text, lambda _: None, spot=Spot(line, "quokka")).html.count('id="found"') == 1


def test_references_are_links_on_every_page_if_what_they_name_exists(site, gateway, launch, upstream, project):
    chat = plan_and_hand_off(gateway, upstream)
    decision, paper = gateway.events("decision")[0]["id"], next(project.glob("WORKING/WORKPAPER/WP-*.md")).stem
    (project / "WORKING/WHITEPAPER/WH-077-TILL-rounding.md").write_text("# Rounding\n\nHalf up.")
    targets = {decision: DECISION, paper: TODO, "WH-077": "Half up.", f"{chat.id}#1": "Build the till."}
    text = f"See {', '.join(targets)}; not D-z9zzzz, WH-078, WP-none, {chat.id}#999, other#1 or #1."
    (project / "WORKING/DIARY/notes.md").write_text(f"# Notes\n\n{text} [{decision}](https://a.example)")
    Chat(launch(recall=False), id="citing").say(text)
    pages = [site.follow("/documents", "Notes"), site.get("/transcript", chat="citing")]
    for page in (*pages, site.get("/message", chat="citing", n=1)):
        links = {a.text: a.attributes["href"] for a in page.all("a", "reference")}
        assert list(links) == list(targets)
        assert all(expected in site.get(links[name]).text for name, expected in targets.items())
    in_brief = [a.text for a in site.get("/session", chat=chat.id, n=2).all("a", "reference")]
    assert {decision, paper} <= set(in_brief)
    quoting = site.get("/session", chat=ask_about_earlier(gateway).id, n=2)
    assert "#1" in [a.text for a in quoting.all("a", "reference")]


def test_the_address_of_a_workpaper_and_links_to_it_outlast_its_move(site, gateway, upstream, project):
    chat = plan_and_hand_off(gateway, upstream)
    address, path = site.get("/chat", id=chat.id).link("Workpaper"), next(project.glob("WORKING/WORKPAPER/WP-*.md"))
    (project / "WORKING/DIARY/notes.md").write_text(f"# Notes\n\n[the task](../WORKPAPER/{path.name})")
    chat.say("baton: close")
    assert not path.exists()
    for page in (site.get(address), site.follow("/documents", "Notes", "the task")):
        assert f"closed/{path.name}" in page.text


def test_a_task_list_has_boxes():
    html = to_html("- [ ] open\n- [x] done\n- `[ ]` code", lambda _: None).html
    assert html.count('type="checkbox"') == html.count("disabled") == 2
    assert html.count("checked=") == html.count("[ ]") == 1


def test_a_wrong_address_is_a_page_for_a_browser_and_json_for_a_program(site):
    for address in ("/nothing", "/p/project/chat/7", "/p/other/nothing", "/static/a/b"):
        page = Html(site.http.get(address, headers=BROWSER))
        assert (page.status, page.all("h1")[0].text) == (404, "Not found")
        assert site.http.get(address).json()["error"]["code"] == "unknown_route"
    for address in ("/p/project", "/memory/"):
        assert Html(site.http.get(address, headers=BROWSER)).status == 200
    assert site.get("/memory/approve?run=1").link("Back to the memory") == "/memory"


def test_a_second_project_of_the_same_name_gets_an_address_of_its_own_for_good(launch, project, tmp_path):
    def addresses(gateway):
        return Site(gateway).http.get("/healthz").json()["projects"]

    (second := tmp_path / "elsewhere" / project.name).mkdir(parents=True)
    gateway, expected = launch(), {"project": str(project.resolve()), "project-2": str(second.resolve())}
    assert register(second) == "project-2" and list(registered()) == ["project-2"]
    assert addresses(gateway) == expected
    assert Site(gateway).get("/").link("project-2") == "/p/project-2/"
    gateway.restart()
    assert addresses(gateway) == addresses(launch(project=second, projects=[project])) == expected
    assert register(project) == "project"


def test_a_name_that_an_earlier_release_registered_twice_hides_no_project(site, project, tmp_path, baton_home):
    (second := tmp_path / "elsewhere" / project.name).mkdir(parents=True)
    (baton_home / "projects.json").write_text(f'{{"projects": {{"project": "{second.resolve().as_posix()}"}}}}')
    served = site.http.get("/healthz").json()["projects"]
    assert served == {"project": str(project.resolve()), "project-2": str(second.resolve())}
