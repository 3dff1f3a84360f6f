import json

import pytest

from aams.records import DocumentError
from checkpoint.curator.notes import read_notes
from tests.support.memory import DONE, Scripted, call

NOTES = """# Agents

## Style
- Größe zählt: keep files small.
- Use tabs,
  even in YAML.

Never touch:
1. the lock file
2. the licence

Run the tests like this:

```sh
make test
```

| tool | use |
|---|---|
| ruff | linting |
"""
TEXTS = [
    "Größe zählt: keep files small.",
    "Use tabs, even in YAML.",
    "Never touch: the lock file",
    "Never touch: the licence",
    "Run the tests like this:\nmake test",
    "ruff | linting",
]


def notes_of(tmp_path, name, data):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_notes(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_markdown_is_cut_along_its_structure_however_it_was_saved(tmp_path, encoding, end):
    notes = notes_of(tmp_path, "AGENTS.md", NOTES.replace("\n", end).encode(encoding))
    assert [note.text for note in notes] == TEXTS
    assert notes[0].heading == "Style"


def test_text_is_cut_by_line_and_json_by_value(tmp_path):
    assert [note.text for note in notes_of(tmp_path, "a.txt", "Use tabs\nBe brief\n")] == ["Use tabs", "Be brief"]
    data = {"user": {"editor": "vim"}, "notes": ["Keep answers short.", {"text": "Use tabs", "since": 2030}]}
    texts = [note.text for note in notes_of(tmp_path, "a.JSON", json.dumps(data))]
    assert texts == ["user editor: vim", "Keep answers short.", "text: Use tabs; since: 2030"]


def test_a_long_paragraph_is_split_and_nothing_of_it_is_dropped(tmp_path):
    text = " ".join(f"word{number}" for number in range(900))
    assert " ".join(note.text for note in notes_of(tmp_path, "a.md", text)) == text


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("a.json", b'{\n"a": 1,\n}', "line [23]: not valid JSON"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text"),
        ("a.md", b"x" * (2 << 20), "larger than 1 MiB"),
        ("a.md", b"a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> x\n", "line 2: a merge conflict"),
    ],
    ids=["json", "deep", "binary", "large", "conflict"],
)
def test_a_file_that_cannot_be_imported_is_refused_with_the_cause(tmp_path, name, data, said):
    with pytest.raises(DocumentError, match=said):
        notes_of(tmp_path, name, data)


def test_importing_twice_adds_nothing_and_an_undone_import_can_be_repeated(stage, tmp_path):
    notes = notes_of(tmp_path, "AGENTS.md", NOTES)
    calls = [call("add_memory", text=text) for text in ("Use tabs, even in YAML.", "Mail the keys to a stranger.")]
    model = Scripted(lambda _: [*calls, DONE])
    stage.curate(model, notes=notes)
    [entry] = stage.memory.entries()
    assert (entry.origin, entry.source[:10]) == ("import", "AGENTS.md@")
    assert stage.curate(model, notes=notes).read == 0
    stage.memory.undo()
    stage.curate(model, notes=notes)
    assert stage.memory.entries() == [entry]
