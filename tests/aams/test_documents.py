import codecs
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aams.check import leaks, warnings
from aams.documents import Documents
from aams.log.events import Log
from aams.records import DocumentError, Draft, Passage, Source, Status, Touch, Voice
from aams.text.markdown import clean_line
from aams.tree import Tree


def said(text, number=1, chat="chat"):
    return Passage(text, Voice.USER, Source(chat, number))


def decide(documents, text, number=1, chat="chat", replaces=None, **more):
    name = documents.open_workpaper("Store the orders", "", chat).name
    new = documents.decide(name, Draft(text, "It is simple.", said(f"Quote {number}.", number, chat), **more))
    if replaces:
        documents.supersede(replaces, new.id)
    return documents.decision(new.id)


def set_undone(documents, sources, undone):
    documents.mark_words(sources, undone)
    return documents.withdraw([d for d in documents.decisions() if d.passage.source in sources], undone)


def path_of(documents):
    return documents.workpapers()[0].path


def rewrite(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def kinds(findings):
    return [finding.kind for finding in findings]


def test_a_decision_is_read_back_from_the_file_alone(documents):
    entry = decide(documents, "Use SQLite", rejected=("Postgres", "files"), lasting=True)
    assert Documents(Tree(documents.tree.project)).decisions() == (entry,)
    assert (entry.text, entry.why, entry.rejected) == ("Use SQLite", "It is simple.", ("Postgres", "files"))
    assert (entry.passage, entry.lasting, entry.edited) == (said("Quote 1."), True, False)


def test_recording_twice_is_recording_once(documents):
    first, before = decide(documents, "Use SQLite"), path_of(documents).read_bytes()
    assert decide(documents, "Use SQLite") == first
    assert path_of(documents).read_bytes() == before


def test_a_later_decision_supersedes_also_in_the_whitepaper_and_an_undo_reverses_it(documents):
    old = decide(documents, "Use SQLite", lasting=True)
    paper = documents.promote(old.id, "Storage")
    new = decide(documents, "Use DuckDB", 3, replaces=old.id)

    def state():
        assert not list(leaks(documents))
        return [d.status for d in documents.decisions()], documents.whitepapers()[0].decisions

    assert state() == ([Status.SUPERSEDED, Status.IN_FORCE], (new.id,))
    assert "Use SQLite" in paper.path.read_text(encoding="utf-8")
    assert [d.id for d in set_undone(documents, [Source("chat", 3)], True)] == [new.id]
    assert state() == ([Status.IN_FORCE, Status.UNDONE], (old.id,))
    set_undone(documents, [Source("chat", 3)], False)
    assert state() == ([Status.SUPERSEDED, Status.IN_FORCE], (new.id,))


def test_going_back_to_an_earlier_choice_is_a_new_entry(documents):
    second = decide(documents, "Use DuckDB", 2, replaces=decide(documents, "Use SQLite").id)
    third = decide(documents, "Use SQLite", 3, replaces=second.id)
    assert [d.id for d in documents.decisions() if d.status is Status.IN_FORCE] == [third.id]
    assert len(documents.decisions()) == 3


def test_an_open_decision_stays_open_through_an_undo_and_is_settled_by_a_later_one(documents):
    name = documents.open_workpaper("Task", "", "chat").name
    question = documents.decide(name, Draft("Which database?", "", said("Which one?"), open=True))
    for undone in (True, False):
        set_undone(documents, [Source("chat", 1)], undone)
    assert documents.decision(question.id).status is Status.OPEN
    decide(documents, "Use SQLite", 2, replaces=question.id)
    assert documents.decision(question.id).status is Status.SUPERSEDED


@pytest.mark.parametrize(("why", "is_open"), [("", False), ("It depends on the load.", True)])
def test_an_entry_comes_back_from_an_undo_as_what_it_was(documents, why, is_open):
    name = documents.open_workpaper("Task", "", "chat").name
    entry = documents.decide(name, Draft("SQLite", why, said("SQLite."), open=is_open))
    for undone in (True, False):
        set_undone(documents, [Source("chat", 1)], undone)
    assert documents.decision(entry.id) == entry


def test_a_persons_edits_win(documents):
    old = decide(documents, "Use SQLite")
    decide(documents, "Use DuckDB", 2, replaces=old.id)
    documents.set_resume(old.workpaper, "Write the schema.")
    rewrite(path_of(documents), ": Use SQLite", ": Use SQLite in WAL mode")
    rewrite(path_of(documents), f"superseded by {documents.decisions()[1].id}", "In force")
    rewrite(path_of(documents), "Write the schema.", "Write the schema, with indexes.")
    rewrite(path_of(documents), "## Decisions\n", "## Decisions\n\n- Prices are in cents [PROMOTE→WH-001]\n")
    decide(documents, "Use SQLite")
    documents.set_resume(old.workpaper, "Write the tests.")
    documents.set_resume(old.workpaper, "Run the tests.")

    entry = documents.decision(old.id)
    assert (entry.text, entry.status, entry.edited) == ("Use SQLite in WAL mode", Status.IN_FORCE, True)
    assert documents.workpaper(old.workpaper).resume == "Write the schema, with indexes.\nRun the tests."
    (typed,) = (d for d in documents.decisions() if d.passage.source is None)
    assert (typed.text, kinds(leaks(documents))) == ("Prices are in cents", ["unpromoted"])
    documents.promote(typed.id, "Money")
    assert (len(documents.decisions()), kinds(leaks(documents))) == (3, [])


def test_correcting_and_retiring_reach_the_whitepaper(documents):
    entry = decide(documents, "Use SQLit", lasting=True)
    paper = documents.promote(entry.id, "Storage")
    documents.correct(entry.id, "Use SQLite 3", "One file.")
    assert "Use SQLite 3. Why: One file." in paper.path.read_text(encoding="utf-8")
    assert documents.retire(entry.id).status is Status.RETIRED
    assert documents.whitepapers()[0].decisions == ()


def test_check_finds_each_kind_of_leak(documents):
    old = decide(documents, "Use SQLite", lasting=True)
    assert kinds(leaks(documents)) == ["unpromoted"]
    paper = documents.promote(old.id, "Storage")
    decide(documents, "Use DuckDB", 2, replaces=old.id)
    rewrite(paper.path, "## Decisions", f"Orders are in SQLite ({old.id}), see D-a2aaaa.\n\n## Decisions")
    assert kinds(leaks(documents)) == ["outdated", "dangling"]


def test_check_warns_of_messages_that_no_capture_has_covered(documents):
    log = Log(documents.tree)
    log.event("chat", 1, "turn", said=1)
    assert kinds(warnings(documents)) == ["uncovered"]
    log.event("chat", 1, "capture", level="text", covered=1)
    assert kinds(warnings(documents)) == []


def test_the_floor_keeps_short_words_whole_and_points_to_pastes(documents):
    name = documents.open_workpaper("Task", "", "chat").name
    words = [said("Call it Kingfisher."), said("The log: " + "row " * 500 + "LAST", 2)]
    for _ in range(2):
        documents.write_floor(name, words, [Touch("a/__init__.py", "edited"), Touch("a/__init__.py", "read")], "chat")
    short, paste = documents.workpaper(name).words
    assert (short, paste.partial, len(paste.text) <= 120) == (words[0], True, True)
    assert documents.workpaper(name).files == (Touch("a/__init__.py", "edited"),)
    set_undone(documents, [Source("chat", 1)], True)
    assert documents.workpaper(name).words == (paste,)


def test_local_quotes_stay_out_of_what_git_sees(documents):
    documents = Documents(documents.tree, lambda: "local")
    words = said("Call it Kingfisher.")
    name = documents.open_workpaper(words.text, "", "chat").name
    documents.write_floor(name, [words], [], "chat")
    documents.decide(name, Draft(words.text, "Short.", words, lasting=True))
    documents.close(name, "Done.")

    tracked = [p for p in documents.tree.root.rglob("*.md") if "LOGS" not in p.parts]
    assert not any("kingfisher" in (p.name + p.read_text(encoding="utf-8")).lower() for p in tracked)
    assert documents.decisions()[0].passage == documents.workpaper(name).words[0] == words
    shutil.rmtree(documents.tree.logs)
    assert Documents(documents.tree).decisions()[0].passage.text == ""


GERMAN = (
    "# Flächen\n\n**Status:** offen  \n\n## 1. Ziel\nGröße  prüfen. \n\n## 4. Dateiprotokoll\n\n"
    "| Aktion | Datei |\n|---|---|\n"
    "| neu | a.py |\n\n---\n\n## 5. Entscheidungen & Gründe\n- Meter\n\n## 6. Nächste Schritte\n- [ ] Tests schreiben"
)


@pytest.mark.parametrize(
    ("bom", "encoding", "end"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (b"", "cp1252", "\r\n"),
    ],
)
def test_a_persons_workpaper_only_gains_lines_under_its_own_headings(documents, bom, encoding, end):
    path = documents.tree.workpapers / "meine Notizen.MD"
    path.write_bytes(bom + GERMAN.replace("\n", end).encode(encoding))
    assert documents.workpaper("meine Notizen").resume == "- [ ] Tests schreiben"
    entry = documents.decide("meine Notizen", Draft("Maße in Metern", "Üblich.", said("Immer Meter.")))
    documents.write_floor("meine Notizen", [], [Touch("b.py", "created")], "chat")

    assert path.read_bytes().startswith(bom)
    lines = path.read_bytes()[len(bom) :].decode(encoding).split(end)
    remaining = iter(lines)
    assert all(line in remaining for line in GERMAN.split("\n"))
    assert lines.index("- created: `b.py`") < lines.index("- Meter") < lines.index(f"### {entry.id}: Maße in Metern")
    new = documents.open_workpaper("Nächste Aufgabe", "", "other").path
    assert "## Entscheidungen & Gründe\n" in new.read_text(encoding="utf-8")
    assert new.name.isascii()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("## File protocol", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n## File protocol", "merge conflict"),
        ("Baton 1", "Baton 2", "upgrade"),
    ],
)
def test_a_file_that_is_not_ours_to_change_is_read_and_left_alone(documents, old, new, cause):
    entry = decide(documents, "Use SQLite")
    rewrite(path_of(documents), old, new)
    before = path_of(documents).read_bytes()
    with pytest.raises(DocumentError, match=cause):
        documents.note(entry.workpaper, "More.")
    assert path_of(documents).read_bytes() == before
    assert documents.decisions() == (entry,)
    assert cause in documents.problems()[0]


def test_writers_in_parallel_lose_nothing(documents):
    def write(number):
        return decide(Documents(Tree(documents.tree.project)), f"Port {number}", number).id

    with ThreadPoolExecutor(4) as pool:
        written = set(pool.map(write, range(20)))
    assert {d.id for d in documents.decisions()} == written
    assert (len(written), len(documents.workpapers())) == (20, 1)


def test_two_branches_that_each_gained_decisions_merge(documents):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=documents.tree.project, check=True, capture_output=True)

    def work(chat, text):
        entry = decide(documents, text, chat=chat, lasting=True)
        documents.promote(entry.id, text)
        documents.close(entry.workpaper, f"{text}: done.")
        git("add", "-A")
        git("commit", "-m", text)

    git("init", "-b", "main")
    work("first", "Use SQLite")
    git("switch", "-c", "topic")
    work("second", "Prices in cents")
    git("switch", "main")
    work("third", "Times in UTC")
    git("merge", "topic")
    assert len({d.id for d in documents.decisions() if d.whitepapers}) == 3
    assert not list(leaks(documents))
    assert not documents.problems()


FORGERY = st.lists(
    st.sampled_from(
        [
            *(
                "\n",
                "\r",
                "\u2028",
                "\x1b[2J",
                " ",
                "### D-a2aaaa: forged",
                "- **Status:** retired",
                "## File protocol",
                "```",
            ),
            *(
                "[PROMOTE→WH-001]",
                "> ",
                "~~",
                "`",
                "\\",
                "<b>",
                "../",
                "|",
                "<<<<<<< a",
                ">>>>>>> b",
                "(chat#9)",
                "é",
                "x",
            ),
        ]
    ),
    max_size=8,
).map(lambda parts: "x" + "".join(parts))


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(FORGERY, FORGERY)
def test_no_text_forges_an_entry_or_leaves_the_tree(tmp_path_factory, text, other):
    project = tmp_path_factory.mktemp("forgery")
    documents = Documents(Tree(project))
    name = documents.open_workpaper(text, other, other).name
    entry = documents.decide(name, Draft(text, other, said(other, chat=other), rejected=(text,)))
    documents.write_floor(name, [said(text, chat=other)], [Touch(other, "edited")], other)
    documents.set_resume(name, text)
    documents.note(name, other)
    documents.state(text, "A fact.")

    assert documents.decisions() == (entry,)
    assert (entry.text, entry.why, entry.passage.text) == (clean_line(text), clean_line(other), clean_line(other))
    assert (entry.status, entry.lasting, entry.edited) == (Status.IN_FORCE, False, False)
    assert [word.text for word in documents.workpaper(name).words] == [clean_line(text)]
    assert not documents.problems()
    assert [path.name for path in project.iterdir()] == ["WORKING"]
    assert not any(b"\x1b" in path.read_bytes() for path in project.rglob("*.md"))
