"""Documents as people keep and edit them."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aams.check import leaks, warnings
from aams.documents import Documents
from aams.pages import ledger, whitepaper, workpaper
from aams.pages.page import Page, PaperSection
from aams.papers.contents import Settled
from aams.records import Draft, Passage, Source, Status, Voice
from aams.text.markdown import escape, unescape


def decide(documents, text="Use SQLite", name=None, **more):
    name = name or documents.open_workpaper("Store the orders.", "", "chat").name
    return documents.decide(
        name, Draft(text, "It is simple.", Passage("Take it.", Voice.USER, Source("chat", 1)), **more)
    )


def edit(documents, pattern, new):
    path = documents.workpapers()[0].path
    text, changes = re.subn(pattern, new, path.read_text(encoding="utf-8"))
    assert changes
    path.write_text(text, encoding="utf-8")


def headings(path):
    return re.findall("^## (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("- **Status:** Retired", Status.RETIRED),
        ("* **status**: ❌ verworfen, zu langsam", Status.RETIRED),
        ("- Status: withdrawn", Status.RETIRED),
        ("Status: **open**", Status.OPEN),
        ("- __Status:__ ersetzt", Status.SUPERSEDED),
    ],
)
def test_a_status_is_read_however_it_is_typed(documents, line, status):
    entry = decide(documents)
    edit(documents, r"(?=- \*\*Why)", f"{line}\n")
    assert documents.decision(entry.id).status is status
    assert not list(warnings(documents))


def test_no_break_spaces_from_a_word_processor_hide_no_decision(documents):
    entry = decide(documents)
    edit(documents, "### D.*", lambda heading: heading[0].replace(" ", "\xa0"))
    assert documents.decisions() == (entry,)


def test_an_unknown_status_is_reported(documents):
    decide(documents)
    edit(documents, r"(?=- \*\*Why)", "- **Status:** retierd\n")
    (warning,) = warnings(documents)
    assert "'retierd'" in warning.message
    assert "retired" in warning.message


def test_striking_out_an_entry_retires_it(documents):
    entry = decide(documents)
    edit(documents, "### (.*)", r"### ~~\1~~")
    assert [(d.id, d.text, d.status) for d in documents.decisions()] == [(entry.id, entry.text, Status.RETIRED)]


def test_a_bullet_below_the_last_entry_is_a_decision_of_its_own(documents):
    entry = decide(documents)
    edit(documents, "> Take it.\n", "> Take it.\n\n- Prices are in cents [PROMOTE]\n")
    assert documents.decision(entry.id) == entry
    (leak,) = leaks(documents)
    documents.promote(leak.id, "Money")
    assert {d.text: d.whitepapers for d in documents.decisions()} == {
        "Use SQLite": (),
        "Prices are in cents": ("WH-001",),
    }


@pytest.mark.parametrize(
    "mark", ["[PROMOTE→WH-002]", "[promote -> wh-2]", "[PROMOTE→WP-002]", "[PROMOTE&#8594;WH-002]"]
)
def test_a_mark_names_the_whitepaper(documents, mark):
    for topic in ("Money", "Storage"):
        documents.state(topic, "A fact.")
    entry = decide(documents)
    edit(documents, ": Use SQLite", f": Use SQLite {mark}")
    assert [leak.kind for leak in leaks(documents)] == ["unpromoted"]
    assert documents.promote(entry.id, "Elsewhere").title == "Storage"


def test_a_workpaper_is_named_for_the_models_topic_else_for_the_first_line(documents):
    for number, (topic, title, name) in enumerate(
        [
            ("Order storage", "Order storage", "-TASK-order-storage-"),
            ("ARCH", "Let's store the orders", "-ARCH-lets-store-the-orders-"),
            ("", "Let's store the orders", "-TASK-lets-store-the-orders-"),
        ]
    ):
        paper = documents.open_workpaper("Let's store the orders.", topic, f"chat-{number}")
        assert (paper.title, name in paper.name) == (title, True)


def test_a_workpaper_that_a_checkout_took_away_is_not_made_again_under_its_name(documents):
    first = documents.open_workpaper("Task", "", "chat")
    first.path.unlink()
    assert documents.open_workpaper("Task", "", "chat", salt=first.name).name != first.name


def test_both_sides_of_a_merge_conflict_are_the_next_steps_and_its_markers_are_not(documents):
    decide(documents)
    edit(documents, "## Next steps\n", "## Next steps\n<<<<<<< HEAD\nOurs.\n=======\nTheirs.\n>>>>>>> topic\n")
    assert documents.workpapers()[0].resume == "Ours.\nTheirs."


def test_whitepapers_that_share_a_number_are_reported_and_kept_apart(documents):
    old = decide(documents)
    documents.promote(old.id, "Storage")
    (documents.tree.whitepapers / "WH-001-ARCH-money.md").write_text("# WH-001: Money\n", encoding="utf-8")
    new = decide(documents, "Use DuckDB")
    documents.supersede(old.id, new.id)
    assert [(p.title, p.decisions) for p in documents.whitepapers()] == [("Money", ()), ("Storage", (new.id,))]
    assert [warning.kind for warning in warnings(documents)] == ["shared number"]


def test_a_german_tree_stays_german(documents):
    theirs = documents.tree.workpapers / "alt.md"
    theirs.write_text("# Alt\n\n## 1. Ziel\n\n## 2. Nächste Schritte\n\n- Messen\n", encoding="utf-8")
    documents.promote(decide(documents, name="alt").id, "Speicher")
    documents.set_resume("alt", "Tabellen anlegen.")
    paper, _ = documents.state("Speicher", "Eine Datei.")

    assert headings(theirs)[2:] == ["Entscheidungen"]
    assert headings(paper.path) == ["Entscheidungen", "Aktueller Stand"]
    assert headings(documents.open_workpaper("Neu", "", "chat").path)[:3] == [
        "Ziel",
        "Entscheidungen",
        "Worte des Nutzers",
    ]
    assert documents.workpaper("alt").resume == "Tabellen anlegen.\n- Messen"


def test_a_row_joins_the_table_of_its_kind_and_takes_no_number_twice(documents):
    listed = "| # | Datei | Thema | Stand | Status |\n|---|---|---|---|---|\n| WH-004 | weg.md | a | b | Aktiv |\n"
    other = "\n| Frage | Stand |\n|---|---|\n| WH-004 gegen Code | offen |\n"
    (index := documents.tree.whitepapers / "INDEX.md").write_text(listed + other, encoding="utf-8")
    documents.state("Geld", "Cent.")
    row = index.read_text(encoding="utf-8").removeprefix(listed).removesuffix(other)
    assert re.fullmatch(r"\| WH-005 \| \S+ \| Geld \| [\d-]+ \| Aktiv \|\n", row)

    (memory := documents.tree.memory / "ltm-index.md").write_text("| 7 | a | b | c | d |\n | 8 | a | b | c | d |\n")
    documents.index_memory("NOTE", "a.md", "Cent.")
    assert memory.read_text(encoding="utf-8").splitlines()[2].startswith("| 009 | ")


def test_local_quotes_are_no_event_log(documents):
    local = Documents(documents.tree, lambda: "local")
    assert decide(local).passage.text == "Take it."
    assert not list(documents.tree.logs.rglob("*.jsonl"))


def test_a_draft_that_a_crash_left_is_removed_at_the_next_start(documents):
    old, fresh = (documents.tree.diary / f".baton-{digit * 12}.tmp" for digit in "01")
    old.touch()
    fresh.touch()
    os.utime(old, (0, 0))
    documents.tree.set_up()
    assert list(documents.tree.diary.iterdir()) == [fresh]


PIECES = [
    *(
        "\n",
        "\n\n",
        "# ",
        "## Decisions",
        "## Next steps",
        "## The user's words",
        "## File protocol",
        "### ",
        "- ",
        "> ",
    ),
    *(
        "D-a2aaaa",
        "**D-a2aaaa** ",
        "**N-a2aaaa** ",
        "~~",
        "```",
        "`",
        "\\",
        "[PROMOTE",
        "→WH-1]",
        "]",
        "&#99999;",
        "<b",
    ),
    *(
        "- **Status:** ",
        "- **Said by:** ",
        "- **Replaces:** ",
        "- **Chats:** ",
        "user, c#1",
        " (c#1)",
        "read: ",
        "x",
        "²",
    ),
]
MARKDOWN = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(MARKDOWN)
def test_any_text_can_be_read_and_added_to(tmp_path_factory, text):
    page, path = Page("- **Format:** Baton 1\n\n## Decisions\n" + text), tmp_path_factory.getbasetemp() / "WH-001.md"
    assert workpaper.read(page, path, "open", "", unescape).ours
    assert whitepaper.read(page, path).id == "WH-001"
    Settled(list(ledger.read_decisions(page, "paper", True, unescape)), {})
    before = list(page.lines)
    page.add(PaperSection.DECISIONS, ["### D-z2zzzz: Added"])
    assert "Added" in [entry.text for entry, _ in ledger.read_decisions(page, "paper", True, unescape)]
    remaining = iter(page.lines)
    assert all(line in remaining for line in before if line)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(MARKDOWN)
def test_escaped_text_is_read_back_as_it_was(text):
    assert unescape(escape(text)) == text
