from datetime import UTC, datetime, timedelta

import pytest

from checkpoint.chat.state import save_chat
from checkpoint.project import Project
from checkpoint.settings import Settings
from checkpoint.storage.tables import ChatState
from gateway.dashboard.chart import MOST_POINTS, spans, thresholds
from gateway.projects.timeline import sessions_in
from tests.gateway.dashboard.reading import CHAT, MARKUP
from tests.support.chat import SYSTEM, Chat
from tests.support.models import filler
from tests.support.story import DECISION


def turn(fill, session=1):
    parts = {"system": 100, "tools": 0, "brief": 0, "history": round(fill * 1000) - 100}
    return {"event": "turn", "session": session, "fill": fill, "window": 1000, "parts": parts}


def test_the_gauge_and_the_chart_follow_each_turn(site, gateway):
    chat = Chat(gateway, id="one")
    for number in (1, 2):
        fill = chat.say(filler(1500, number)).fill
        (gauge,) = site.get("/").all("svg", "gauge")
        assert int(gauge.attributes["aria-valuenow"]) == round(100 * fill)
        (curve,) = site.get("/chat", id="one").all("polyline", "curve")
        assert float(curve.attributes["points"].rpartition(",")[2]) == pytest.approx(1000 * (1 - fill), abs=0.1)


def test_the_chart_marks_each_ritual_at_its_fill_and_each_handoff(filled):
    site, _ = filled
    page, logged = site.get("/chat", id=CHAT), site.gateway.events("ritual")
    marks = page.all("svg", "mark")
    assert [mark.attributes["class"] for mark in marks] == [f"mark {event['ritual']}" for event in logged]
    heights = [1 - float(mark.attributes["y"].rstrip("%")) / 100 for mark in marks]
    assert heights == pytest.approx([min(1, event["fill"]) for event in logged], abs=0.001)
    handoffs = [mark.attributes["x"] for mark in page.all("svg", "handoff")]
    assert len(handoffs) == 2
    assert [seam.attributes["x1"] for seam in page.all("line", "seam")] == handoffs
    assert [line.text.strip() for line in page.all("g", "threshold")] == ["70% SOFT", "85% HARD", "90% HANDOFF"]


def test_the_parts_of_the_window_are_those_of_the_last_turn(filled):
    site, _ = filled
    parts = site.gateway.events("turn")[-1]["parts"]
    shown = site.get("/chat", id=CHAT).text
    for part, label in {
        "system": "System prompt",
        "tools": "Tool schemas",
        "brief": "Brief",
        "history": "History",
    }.items():
        assert f"{label} {parts[part]:,} " in shown


def test_a_session_shows_the_very_brief_that_went_upstream_and_its_receipt(filled):
    site, upstream = filled
    page = site.get("/session", chat=CHAT, n=3)
    (brief,) = page.all("pre", "exact")
    assert MARKUP in brief.text
    assert upstream.turns[-1].system == f"{SYSTEM}\n{brief.text}"
    receipt = next(e for e in page.all("section") if e.attributes.get("id") == "receipt").text
    assert "Carried 2" in receipt and DECISION in receipt and "all accounted for" in receipt


def test_a_receipt_with_a_missing_decision_is_not_shown_as_good(site, gateway, project):
    Chat(gateway, id="one").say("Hello")
    other = Project("project", project)
    other.log.event("one", 1, "receipt", carried=[], left_out=["D-a2aaaa"], missing=["D-b2bbbb"], ok=False)
    other.close()
    assert "1 missing 1 left out" in site.get("/chat", id="one").text
    shown = site.get("/session", chat="one", n=1).text
    assert "decisions are missing" in shown and "Missing 1 D-b2bbbb" in shown


def test_thousands_of_chats_come_in_pages_the_newest_first(site, project):
    other, now = Project("project", project), datetime.now(UTC)
    with other.db.write() as db:
        for n in range(3010):
            updated = (now - timedelta(hours=n)).isoformat(timespec="milliseconds")
            save_chat(
                db, ChatState(id=f"c{n}", named=True, title=f"Task {n}", session=2, window=8192, updated=updated), []
            )
    other.close()
    first = site.get("/")
    assert first.titles == [f"Task {n}" for n in range(25)]
    assert "Live in the last 5 minutes 1 of 3,010 chats Handoffs 3,010" in first.text
    assert site.follow("/", "Older").titles[0] == "Task 25"
    assert (
        site.follow("/", "Oldest").titles == site.get("/", page=9999).titles == [f"Task {n}" for n in range(3000, 3010)]
    )


def test_a_long_transcript_and_a_long_message_can_be_read_to_their_ends(site, gateway):
    chat, long = Chat(gateway, id="one"), filler(12_000) + " The very end."
    for n in range(60):
        chat.history += [{"role": "user", "content": f"Question {n}"}, {"role": "assistant", "content": f"Answer {n}"}]
    chat.say(long)
    assert site.get("/transcript", chat="one").all("li", "message")[-1].attributes["id"] == "m122"
    assert len(site.follow("/transcript?chat=one", "First").all("li", "message")) == 40
    assert "Question 45" in site.get("/transcript", chat="one", at=91).all("li", "target")[0].text
    first = site.follow("/transcript?chat=one", "more characters")
    second = site.get(first.link("Next"))
    assert "".join(page.all("pre")[0].text.removeprefix("\n") for page in (first, second)) == long


def test_an_undone_message_is_labelled(site, gateway):
    chat = Chat(gateway, id="one")
    chat.say("Hello")
    chat.say("Use tabs.")
    chat.say("And then?")
    chat.undo(2)
    chat.say("Use spaces.")
    undone = " ".join(message.text for message in site.get("/transcript", chat="one").all("li", "undone"))
    assert "Use tabs." in undone and "Use spaces." not in undone


def test_a_log_that_was_edited_or_deleted_still_gives_a_page(site, gateway, project):
    Chat(gateway, id="one").say("Hello")
    log = project / "WORKING/LOGS/chats/one.jsonl"
    with log.open("a") as file:
        for event in ("turn", "ritual", "receipt", "session", "decision", "undo", "new"):
            file.write(f'{{"chat":"one","session":1,"event":"{event}","fill":"x","parts":3,"wrote":7,"ts":5}}\n')
        file.write('{"chat":"one","ses')
    assert site.get("/chat", id="one").status == site.get("/session", chat="one", n=1).status == 200
    log.unlink()
    assert "This chat has no log" in site.get("/chat", id="one").text


def test_a_reserve_for_the_answer_moves_the_thresholds():
    assert thresholds(Settings(), 1000) == {"soft": 0.7, "hard": 0.85, "handoff": 0.9}
    assert thresholds(Settings(answer_reserve=400), 1000)["handoff"] == 0.6


def test_a_session_of_thousands_of_turns_is_thinned_without_losing_its_peak():
    (span,) = spans(sessions_in(turn(0.8 if n == 4321 else 0.3) for n in range(10_000)))
    heights = [float(point.split(",")[1]) for point in span.layers["history"].split()]
    assert len(heights) <= MOST_POINTS + 2
    assert min(heights) == 200


def test_an_idle_ritual_stands_at_the_turn_before_it_and_another_at_the_turn_that_forced_it():
    ritual = {"event": "ritual", "session": 1, "level": "tools"}
    idle, forced = ritual | {"ritual": "soft", "fill": 0.75, "idle": True}, ritual | {"ritual": "handoff", "fill": 0.95}
    first, second = spans(sessions_in([turn(0.2), turn(0.75), idle, forced, turn(0.3, 2), turn(0.4, 2)]))
    assert [dot.x for dot in first.dots] == [0.25, second.start]
    assert first.layers["history"] == "0.0,800.0 250.0,250.0 500.0,50.0"
