from tests.gateway.dashboard.reading import propose_rule
from tests.support.chat import Chat

RULE = "Write the changelog first."


def press(site, address, label):
    page = site.get(address)
    return site.post(next(b for b in page.all("button") if b.text == label).attributes["formaction"])


def told(gateway, upstream):
    Chat(gateway).say("Hello")
    return RULE in upstream.turns[-1].system


def test_a_rule_reaches_the_model_once_approved_and_no_longer_once_undone(site, gateway, upstream, project):
    propose_rule(project, RULE)
    assert not told(gateway, upstream)
    assert RULE in press(site, "/memory", "Approve").text
    assert told(gateway, upstream)
    assert "In force 0" in press(site, "/memory?show=changes", "Undo").text
    assert not told(gateway, upstream)


def test_a_rejected_rule_cannot_be_approved_from_a_stale_page(site, gateway, upstream, project):
    run = propose_rule(project, RULE)
    assert "To review 0" in press(site, "/memory", "Reject").text
    page = site.post(f"/memory/approve?run={run}")
    assert page.status == 409 and f"Run {run} is rejected" in page.text
    assert not told(gateway, upstream)


def test_a_retired_entry_moves_to_the_past(site, project):
    propose_rule(project, RULE)
    press(site, "/memory", "Approve")
    assert RULE not in press(site, "/memory", "Retire").text
    assert RULE in site.follow("/memory", "Past").text


def test_a_broken_memory_file_is_named(site, project):
    (project / "WORKING/MEMORY/user.json").write_text("{oops")
    assert "WORKING/MEMORY/user.json, line 1" in site.get("/memory").text


def test_a_form_that_is_sent_twice_gives_no_error_and_acts_once(site, project):
    first, second = propose_rule(project, RULE), propose_rule(project, "Use tabs.")

    def twice(address):
        pages = [site.post(address), site.post(address)]
        assert [page.status for page in pages] == [200, 200] and pages[0].text == pages[1].text
        return pages[1]

    twice(f"/memory/reject?run={second}")
    retire = next(b for b in twice(f"/memory/approve?run={first}").all("button") if b.text == "Retire")
    assert ["Changes 3" in site.post(retire.attributes["formaction"]).text for _ in range(2)] == [True, True]
    assert "In force 1" in twice("/memory/undo?run=3").text


def test_undoing_an_undo_is_told_as_making_the_change_again(site, project):
    propose_rule(project, RULE)
    press(site, "/memory", "Approve")
    for verb, banner, state in [("Undo", "Undone.", "undone"), ("Redo", "in effect again", "applied")] * 2:
        page = press(site, "/memory?show=changes", "Undo")
        newest, *between, first = (" ".join(heading.text.split()) for heading in page.all("h2"))
        assert banner in page.all("p", "banner")[0].text
        assert (newest, first) == (f"{verb} of run 1 applied", f"Curator {state}")
        assert all(heading.endswith("undone") for heading in between)
        assert f"In force {int(verb == 'Redo')}" in page.text
