import json
import shutil
import subprocess
from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from aams.memory import formats
from aams.memory.entry import Change, Kind, Origin, clean, new_entry
from aams.memory.store import Store
from aams.records import DocumentError
from aams.tree import Tree

NOW = "2030-01-07T09:00:00Z"
AWKWARD = st.lists(
    st.sampled_from([*'aü"\\\n #-1.', "<!-- {", "-->", "<<<<<<< ", "<\\!--", "\t"]) | st.text(max_size=3)
)


def entry(text, kind=Kind.FEEDBACK, **more):
    return new_entry(kind, text, Origin.USER, NOW, **more)


def add(store, *entries):
    store.apply([Change(None, one) for one in entries])


@pytest.fixture
def store(project):
    return Store(Tree(project))


def test_each_layer_has_its_own_readable_file(store):
    add(store, entry("Größe zählt."), entry("Be brief.", Kind.SKILL), entry("Never push to main.", Kind.RULE))
    facts = json.loads((store.tree.memory / "feedback.json").read_text(encoding="utf-8"))
    assert facts.pop("format") == 1
    assert [fact["text"] for fact in facts.values()] == ["Größe zählt."]
    assert "\n- Be brief. <!--" in (store.tree.skills / "baton-skills.md").read_text()
    assert "\n- Never push to main. <!--" in (store.tree.guidelines / "baton-rules.md").read_text()


@settings(derandomize=True, max_examples=80, deadline=None)
@given(AWKWARD.map("".join))
def test_any_text_comes_back_as_one_entry(text):
    assume(any(character.isalnum() for character in clean(text)))
    fact, rule = entry(text, quote=text + "x"), entry(text, Kind.RULE, source=clean(text))
    assert formats.parse_json(formats.write_json([fact], None), None) == [fact]
    assert formats.parse_markdown(formats.write_markdown("", Kind.RULE, {rule.id: rule}), Kind.RULE) == [rule]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.data())
def test_a_mangled_file_is_read_or_reported_with_a_line(data):
    rule = entry("Never push.", Kind.RULE, covers=("M-1",))
    texts = {
        formats.parse_json: formats.write_json([rule], None),
        formats.parse_markdown: formats.write_markdown("", Kind.RULE, {rule.id: rule}),
    }
    for parse, text in texts.items():
        start = data.draw(st.integers(0, len(text)))
        text = (
            text[:start] + data.draw(st.text('{}[]",:0a\n', max_size=3)) + text[start + data.draw(st.integers(0, 9)) :]
        )
        try:
            assert all(isinstance(one.text, str) for one in parse(text, Kind.RULE))
        except formats.UnreadableFile as error:
            assert 1 <= error.line <= text.count("\n") + 1


def test_a_superseded_rule_leaves_the_guidelines_and_stays_in_the_history(store):
    rule = entry("Never push to main.", Kind.RULE)
    add(store, rule)
    store.apply([Change(rule, replace(rule, status="retired"))])
    assert "Never push" not in (store.tree.guidelines / "baton-rules.md").read_text()
    assert store.load().entries[rule.id].status == "retired"


def test_lines_that_a_person_added_count_and_keep_their_bytes(store):
    add(store, entry("Never push to main.", Kind.RULE))
    path = store.tree.guidelines / "baton-rules.md"
    typed = path.read_text() + "\n## Ours\n*   Two reviewers,\n    always.\nNo deploys on Friday"
    path.write_text(typed)
    add(store, entry("Sign commits.", Kind.RULE))
    assert path.read_text().startswith(typed + "\n- Sign commits.")
    by_hand = [one.text for one in store.load().entries.values() if one.basis is Origin.PERSON]
    assert by_hand == ["Two reviewers,\n  always.", "No deploys on Friday"]


def test_an_entry_edited_by_hand_keeps_its_id_and_becomes_the_persons(store):
    add(store, old := entry("Use tabs.", quote="please use tabs"))
    path = store.tree.memory / "feedback.json"
    path.write_text(path.read_text().replace("Use tabs.", "Use spaces."))
    edited = store.load().entries[old.id]
    assert (edited.basis, edited.words) == (Origin.PERSON, "Use spaces.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("kind", [Kind.FEEDBACK, Kind.RULE])
def test_a_file_saved_on_windows_is_read_and_stays_as_it_was_saved(store, encoding, kind):
    add(store, first := entry("Die Größe zählt.", kind))
    path = store.home(first)
    path.write_bytes(path.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
    add(store, second := entry("Übung hilft → immer.", kind))
    assert store.load().entries == {first.id: first, second.id: second}
    assert "Die Gr" in (text := path.read_bytes().decode(encoding))
    assert text.count("\n") == text.count("\r\n")


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("MEMORY/feedback.json", '{\n"a": {"text": "x"}\n"format": 1}', "line 3: not valid JSON"),
        (
            "MEMORY/feedback.json",
            '{\n"a": {"txet": "x"}}',
            'line 2: entry a: "txet" is not a field; did you mean "text"',
        ),
        ("MEMORY/feedback.json", '{\n\n"a": {"text": "x", "expires": "1/2/30"}}', "line 3: .*write a date as"),
        ("MEMORY/feedback.json", '{"a": {"text": "x", "seen": "often"}}', 'line 1: entry a: "seen"'),
        ("MEMORY/feedback.json", '{"a": {"shape": 1},\n"format": 2}', "line 2: format 2 is newer"),
        ("MEMORY/feedback.json", "{\n<<<<<<< HEAD\n=======\n>>>>>>> other\n}", "line 2: a merge conflict"),
        ("MEMORY/feedback.json", "[" * 100_000, "nested too deeply"),
        ("MEMORY/feedback.json", "[]", "line 1: expected an object"),
        ("GUIDELINES/baton-rules.md", "# Rules\n<!-- format 2 -->\n", "line 2: format 2 is newer"),
        ("GUIDELINES/baton-rules.md", '# Rules\n\n- A <!-- {"id": -->\n', "line 3: the entry is damaged"),
        ("GUIDELINES/baton-rules.md", "<<<<<<< HEAD\n- A\n=======\n- B\n>>>>>>> b\n", "line 1: a merge conflict"),
    ],
    ids=lambda value: value[:24],
)
def test_a_broken_file_is_reported_with_its_line_and_left_untouched(store, name, text, said):
    path = store.tree.root / name
    path.parent.mkdir(parents=True)
    path.write_text(text)
    with pytest.raises(DocumentError, match=f"{name}.*{said}"):
        add(store, entry("Elsewhere.", Kind.USER), entry("New.", store.files[path]))
    assert path.read_text() == text
    assert store.load().entries == {}
    add(store, other := entry("Elsewhere.", Kind.USER))
    assert list(store.load().entries) == [other.id]


def test_secrets_and_control_codes_reach_no_file(store):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    add(store, entry(f"The token is {key} \x1b[31mred", quote=f"use {key}", topic=key))
    written = (store.tree.memory / "feedback.json").read_text()
    assert "The token is" in written
    assert key not in written
    assert "u001b" not in written
    (store.tree.memory / "user.json").write_text(json.dumps({"typed": {"text": f"My token is {key}"}}))
    assert key not in store.load().entries["typed"].text


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("shared_start", [True, False])
def test_two_branches_merge_without_a_conflict_or_a_clash(store, shared_start):
    def git(*arguments):
        person = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *person, *arguments], cwd=store.tree.project, check=True, capture_output=True)

    def commit():
        git("add", ".")
        git("commit", "--allow-empty", "-m", "step")

    git("init", "-b", "main")
    store.tree.hide_logs()
    old = entry("Use npm.")
    add(store, *([old, entry("Be kind.", Kind.RULE)] if shared_start else []))
    commit()
    git("switch", "-c", "other")
    theirs = [entry("Use bun."), entry("Both said this."), entry("Sign commits.", Kind.RULE)]
    add(store, *theirs, replace(old, status="superseded", updated="2030-02-01T00:00:00Z"))
    commit()
    git("switch", "main")
    add(store, *(ours := [entry("Use tabs."), entry("Both said this."), entry("No force pushes.", Kind.RULE)]))
    commit()
    git("merge", "other")
    merged = store.load()
    assert not merged.broken
    assert all(merged.entries[one.id] == one for one in (*ours, *theirs))
    assert merged.entries[old.id].status == "superseded"
