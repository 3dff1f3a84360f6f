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
    (form,) = press(site, "/memory", "Approve").all("form")
    assert RULE not in site.post(form.attributes["action"]).text
    assert RULE in site.follow("/memory", "Past").text


def test_a_broken_memory_file_is_named(site, project):
    (project / "WORKING/MEMORY/user.json").write_text("{oops")
    assert "WORKING/MEMORY/user.json, line 1" in site.get("/memory").text
