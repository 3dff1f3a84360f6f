import re
import subprocess

from aams.documents import Documents

THEIRS = """# Workpaper Index

## Offene Workpapers

| #  | Datei | Datum | TOPIC | Thema | Status | Nächstes |
|----|---|---|---|---|---|---|
| WP-007   |[alt.md](./alt.md)| — | ARCH | Mein Text |  offen | Messen |

## Geschlossene

| # | Datei | Datum | TOPIC | Thema | Geschlossen |
|---|---|---|---|---|---|
| WP-050 | [closed/](./closed/) | 2026-04 | — | 50 alte | 2026-04 |

> Stand: Juli
"""


def listed(documents):
    """Each row's link, subject and status."""
    text = documents.tree.workpaper_index.read_text(encoding="utf-8")
    return re.findall(r"^\| WP-\d+ \| \[.*\]\(\./(.*)\) \| \S+ \| \S+ \| (.*) \| (\w+) \| [\w -]+ \|$", text, re.M)


def as_on_disk(documents):
    papers = Documents(documents.tree).workpapers()
    return sorted((p.path.relative_to(documents.tree.workpapers).as_posix(), p.title, p.state) for p in papers)


def test_the_index_follows_each_workpaper_and_is_none_itself(documents):
    (documents.tree.closed / "old.md").write_text("# Old\n")
    papers = [documents.open_workpaper(f"Task {number}", "ARCH", f"chat-{number}") for number in range(7)]
    documents.close(papers[-1].name, "Done.")
    assert sorted(listed(documents)) == as_on_disk(documents)
    assert [state for *_, state in listed(documents)].count("observe") == 2
    assert len(documents.workpapers()) == len([p for p in documents.tree.documents() if "WORKPAPER" in p.parts]) == 8


def test_a_persons_index_keeps_its_lines_and_gains_rows_in_its_own_tables(documents):
    index = documents.tree.workpaper_index
    index.write_bytes(THEIRS.replace("\n", "\r\n").encode("cp1252"))
    for name in ("alt", "unlisted"):
        (documents.tree.workpapers / f"{name}.md").write_text("# Alt\n")
    paper = documents.open_workpaper("Neu | anders", "", "chat")
    lines = index.read_bytes().decode("cp1252").split("\r\n")
    assert re.fullmatch(rf"\| WP-051 \| \[{paper.name}.* \| TASK \| Neu \\\| anders \| offen \| .* \|", lines.pop(7))
    assert lines == THEIRS.split("\n")

    documents.close("alt", "Fertig.")
    closed = index.read_bytes().decode("cp1252").split("\r\n")[13]
    assert closed.startswith("| WP-007 | [closed/alt.md](./closed/alt.md) | — | ARCH | Mein Text | 20")
    assert index.read_bytes().count(b"WP-007") == 1


def test_an_index_that_is_in_a_merge_conflict_stops_no_task(documents):
    documents.tree.workpaper_index.write_text(text := "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n")
    assert documents.open_workpaper("Task", "", "chat").title == "Task"
    assert documents.tree.workpaper_index.read_text() == text


def test_branches_merge_and_the_next_change_leaves_one_true_row_each(documents):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=documents.tree.project, check=True, capture_output=True)

    def commit():
        git("add", "-A")
        git("commit", "-m", "Work")

    git("init", "-b", "main")
    first = documents.open_workpaper("First", "", "first")
    commit()
    git("switch", "-c", "topic")
    documents.close(first.name, "Done.")
    commit()
    git("switch", "main")
    documents.open_workpaper("Second", "", "second")
    commit()
    git("merge", "topic")
    documents.open_workpaper("Third", "", "third")
    assert sorted(listed(documents)) == as_on_disk(documents)
