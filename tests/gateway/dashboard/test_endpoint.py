import subprocess
import sys

import pytest

from tests.gateway.dashboard.reading import BREAKOUT, MARKUP, Site, paths, propose_rule
from tests.support.chat import Chat
from tests.support.gateway import environment

SECTIONS = ("/", "/documents", "/memory", "/search", "/providers")
DETAILS = ("/chat", "/session", "/transcript", "/message", "/entry", "/document", "/added")
CHANGES = ("/entry/correct", "/entry/retire", "/entry/restore", "/entry/approve", "/providers/check")
CHANGES += tuple(f"/memory/{verb}" for verb in ("approve", "reject", "undo", "retire", "restore"))
OWNER, GUEST = "owner-key-0123456789", "guest-key-0123456789"


def test_links_reach_every_kind_of_page_and_none_is_broken(pages):
    assert paths(pages) == {*SECTIONS, *DETAILS}
    assert {address: page.status for address, page in pages.items() if page.status != 200} == {}


def test_markup_stays_text_on_every_page(pages):
    for address, page in pages.items():
        assert [script.attributes["src"].partition("?")[0] for script in page.all("script")] == ["/static/dashboard.js"]
        assert [image.attributes["src"].partition("?")[0] for image in page.all("img")] == ["/static/baton.svg"]
        for element in page.elements:
            assert not [name for name in element.attributes if name.startswith("on") or name == "style"], address
            assert element.attributes.get("href", "/")[0] in "/#", address
    for odd in (MARKUP, BREAKOUT):
        showing = paths(address for address, page in pages.items() if odd in page.text)
        assert showing >= {"/memory", "/search", *DETAILS}


def test_every_page_forbids_foreign_and_inline_content_and_frames(pages, filled):
    for page in [*pages.values(), filled[0].get("/chat", id="none")]:
        policy = page.response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert page.response.headers["cache-control"] == "no-store"


def test_static_files_are_served_by_name_alone(filled):
    site, _ = filled
    for link in site.get("/").all("link"):
        assert site.http.get(link.attributes["href"]).headers["content-type"].startswith(("text/css", "image/svg"))
    for name in ("none.css", "%2e%2e%2f__init__.py", "..%5c__init__.py"):
        assert site.http.get(f"/static/{name}").status_code == 404


@pytest.mark.parametrize(
    ("address", "status", "says"),
    [
        ("/?page=two", 400, "page in the address must be a whole number"),
        ("/?page=" + "9" * 30, 400, "whole number"),
        ("/memory?show=%3Cb%3E", 400, "must be one of: review, entries"),
        ("/chat", 404, "no such chat"),
        ("/transcript?chat=%00%ff", 404, "no such chat"),
        ("/entry?id=D-none", 404, "no such entry"),
        ("/p/none/", 404, "baton init"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(filled, address, status, says):
    page = filled[0].get(address)
    assert page.status == status and says in page.text


def test_an_empty_project_says_what_to_do(site, project):
    advice = ("baton run opencode", "baton: checkpoint", "baton curate", "Find a", "model server")
    for prefix in ("", f"/p/{project.name}"):
        for section, says in zip(SECTIONS, advice, strict=True):
            assert says in site.get(prefix + section).all("div", "empty")[0].text


def test_a_change_must_prove_that_it_comes_from_the_dashboard(launch, project):
    invited = "http://invited.example"
    site = Site(launch(config={"access": {"origins": [invited]}}))
    approve = f"/memory/approve?run={propose_rule(project, 'Use pnpm.')}"
    for headers in (
        {},
        {"origin": "null"},
        {"origin": "http://other.example"},
        {"origin": invited},
        {"origin": site.gateway.root, "sec-fetch-site": "same-site"},
    ):
        for address in (approve, *CHANGES):
            assert site.http.post(address, headers=headers).status_code == 403, (address, headers)
    assert site.http.get(approve).status_code == 405
    assert site.http.get("/memory", headers={"origin": invited}).status_code == 403
    assert "To review 1" in site.get("/memory").text
    assert "To review 0" in site.post(approve).text


def test_a_key_that_is_limited_to_a_project_sees_that_one_and_no_providers(launch, project, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    clients = {"owner": {"keys": [OWNER]}, "guest": {"keys": [GUEST], "projects": ["shared"]}}
    site = Site(gateway := launch(projects=[shared], config={"clients": clients}))
    owner = {"authorization": f"Bearer {OWNER}"}
    Chat(gateway, id="private", headers=owner).say("The merger is in May.")
    Chat(f"{gateway.root}/p/shared/v1", headers=owner).say("Fix the footer.")
    assert {site.http.get(section).status_code for section in SECTIONS} == {401}

    site.http.auth = ("", OWNER)
    assert site.get("/").titles == ["The merger is in May."]
    assert site.follow("/", "shared").titles == ["Fix the footer."]

    site.http.auth = ("", GUEST)
    assert site.get("/").titles == ["Fix the footer."]
    seen = site.crawl()
    assert "/providers" not in paths(seen)
    assert not [address for address, page in seen.items() if f"/p/{project.name}/" in page.response.text]
    assert site.get("/chat", id="private").status == 404
    assert "Nothing matches" in site.get("/search", q="merger").text
    for address in (f"/p/{project.name}/", f"/p/{project.name}/memory", "/providers", "/p/shared/providers"):
        assert site.http.get(address).status_code == 403
    assert site.post("/providers/check").status == 403


def test_starting_the_gateway_loads_neither_markdown_nor_templates():
    check = (
        "import sys, gateway.app; from gateway.dashboard import rendering;"
        "print('markdown_it' in sys.modules, rendering._environment.cache_info().currsize)"
    )
    done = subprocess.run([sys.executable, "-c", check], env=environment(), capture_output=True, text=True)
    assert done.stdout.split() == ["False", "0"], done.stderr
