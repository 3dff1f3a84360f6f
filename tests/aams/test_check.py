from aams.check import report

# As the first release wrote them.
PAPER = """# Use Jn4(cWx72pd

- **Format:** Baton 1

## The user's words

- Connect with mysql -pJn4(cWx72pd to port 48213. (chat#1)
- Setze das Passwort auf Luchs2031. (chat#2)
- For example, DB_PASSWORD=example123 <!-- pragma: allowlist secret -->
- Ustaw to na Tq8vLm3xRw7 teraz. (chat#3)
"""


def test_secrets_in_tracked_files_are_located_and_not_shown(documents):
    tree = documents.tree
    (tree.workpapers / "WP-2026-03-01-TASK-use-jn4-cwx72pd-g4z.md").write_text(PAPER, encoding="utf-16")
    (tree.memory / "user.json").write_text('{\n"M-1": {"text": "The replica takes Luchs2031 too"},\n"format": 1}')
    (tree.logs / "notes.md").write_text(PAPER)
    leaks, warnings = report(documents)

    paper = "WORKING/WORKPAPER/WP-2026-03-01-TASK-use-…-g4z.md"
    places = [(leak.kind, leak.path, int(leak.message.split()[1])) for leak in leaks]
    assert places == [("secret", "WORKING/MEMORY/user.json", 2), *(("secret", paper, line) for line in (1, 7, 8))]
    assert "the file's name" in leaks[1].message
    assert [(warning.kind, warning.message.split()[1]) for warning in warnings] == [("possible secret", "10")]
    assert not any(part in str(leaks + warnings).lower() for part in ("cwx72", "luchs", "tq8v"))
