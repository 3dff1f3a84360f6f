import json
import os
import subprocess
import sys

import pytest

from aams import tree as trees
from aams.records import FileError
from aams.text.names import file_stem
from aams.tree import Tree

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege on Windows.")


@pytest.fixture
def tree(project):
    tree = Tree(project)
    tree.set_up()
    return tree


def test_setting_up_only_adds(project):
    (project / "WORKING/LOGS").mkdir(parents=True)
    (project / "WORKING/LOGS/.gitignore").write_bytes(b"*.tmp")
    tree = Tree(project)
    assert tree.workpapers in tree.set_up()
    assert tree.set_up() == []
    lines = (tree.logs / ".gitignore").read_text(encoding="utf-8").splitlines()
    assert (lines[0], lines[-1]) == ("*.tmp", "*")
    assert [path.name for path in project.iterdir()] == ["WORKING"]


def test_git_sees_the_documents_and_not_the_logs(tree):
    tree.write(tree.diary / "a.md", "Seen.\n")
    (tree.logs / "baton.db").write_bytes(b"unseen")
    subprocess.run(["git", "init", "-q"], cwd=tree.project, check=True)
    assert subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=tree.project).split() == [
        b"WORKING/DIARY/a.md"
    ]


@pytest.mark.parametrize("folder", ["WORKSPACE/WORKING/WORKPAPER", "Working/Workpaper", "working/workpaper"])
def test_an_existing_tree_is_found_where_it_is(project, folder):
    (project / folder).mkdir(parents=True)
    assert Tree(project).relative(Tree(project).workpapers) == folder


def test_a_manifest_may_name_folders_inside_the_project_only(project):
    structure = {"whitepapers": ".\\docs\\design", "diary": "../diary", "memory": ".git/memory"}
    (project / ".agent.json").write_text(json.dumps({"workspace": {"structure": structure}}), encoding="utf-16")
    tree = Tree(project)
    folders = [tree.relative(folder) for folder in (tree.whitepapers, tree.diary, tree.memory)]
    assert folders == ["docs/design", "WORKING/DIARY", "WORKING/MEMORY"]
    assert (tree.foreign, len(tree.problems)) == (True, 2)
    tree.write(tree.whitepapers / "a.md", "Inside.")
    assert tree.documents() == [tree.whitepapers / "a.md"]


def test_a_broken_manifest_is_named(project):
    (project / ".agent.json").write_text("{", encoding="utf-8")
    assert ".agent.json can't be read" in Tree(project).problems[0]


@pytest.mark.parametrize("path", ["README.md", "WORKING/../README.md", "../README.md"])
def test_nothing_is_written_outside_the_tree(tree, path):
    with pytest.raises(FileError, match="leads out"):
        tree.write(tree.project / path, "Out.")
    assert not (tree.project / path).exists()


@needs_links
def test_a_link_out_of_the_project_is_neither_read_nor_written(tree, tmp_path):
    (outside := tmp_path / "outside.md").write_text("Mine.", encoding="utf-8")
    (link := tree.diary / "link.md").symlink_to(outside)
    for use in (tree.read, lambda path: tree.write(path, "Baton's."), lambda path: tree.move(path, tree.closed)):
        with pytest.raises(FileError, match="leads out"):
            use(link)
    assert outside.read_text(encoding="utf-8") == "Mine."


def test_a_failed_write_leaves_the_old_file_and_names_the_fix(tree, monkeypatch):
    tree.write(path := tree.diary / "a.md", "Old.")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FileError, match=r"WORKING/DIARY/a\.md: No space left on device\. Free"):
        tree.write(path, "New.")
    assert (list(tree.diary.iterdir()), tree.read(path)) == ([path], "Old.")


def test_a_read_only_file_is_left_alone(tree):
    tree.write(path := tree.diary / "a.md", "Old.")
    path.chmod(0o444)
    with pytest.raises(FileError, match="read-only"):
        tree.write(path, "New.")
    assert tree.read(path) == "Old."


def test_what_an_editor_saves_in_mid_change_is_kept(tree):
    tree.write(path := tree.diary / "a.md", "First.\n")

    def change(text):
        if "Typed." not in text:
            path.write_bytes(b"First.\nTyped.\n")
        return text + "Added.\n"

    assert tree.edit(path, change) == tree.read(path) == "First.\nTyped.\nAdded.\n"


def test_a_move_never_replaces_a_file(tree):
    for folder in (tree.workpapers, tree.closed):
        tree.write(folder / "a.md", folder.name)
    with pytest.raises(FileError, match="exists already"):
        tree.move(tree.workpapers / "a.md", tree.closed)
    assert tree.read(tree.closed / "a.md") == "closed"


def test_a_lock_that_is_never_released_is_reported(tree, monkeypatch):
    monkeypatch.setattr(trees, "LOCK_SECONDS", 0.05)
    with tree.lock(), tree.lock(), pytest.raises(FileError, match="Another process"):
        Tree(tree.project).write(tree.diary / "a.md", "Blocked.")
    Tree(tree.project).write(tree.diary / "a.md", "Free.")


def test_ids_become_file_names_that_every_system_takes_and_tells_apart():
    ids = [
        "chat",
        "Chat",
        "CON",
        "con",
        "nul",
        "com1",
        "a/../b",
        "a\\b",
        'a:*?"<>|',
        "dot.",
        "",
        "é",
        "e\u0301",
        "x" * 999,
    ]
    stems = [file_stem(id) for id in ids]
    assert len({stem.casefold() for stem in stems}) == len(ids)
    for stem in stems:
        assert 0 < len(stem) <= 64
        assert set(stem) <= set("abcdefghijklmnopqrstuvwxyz0123456789+-_")
        assert stem not in ("con", "nul", "com1")
