import pytest

from gateway.clients.calls import step_of
from tests.gateway.clients.messages import calling, read, system, touches, user

ENVELOPE = (
    "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n+*** Add File: no\n*** Delete File: c\n*** End Patch"
)
DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- no\n+++ no\n--- /dev/null\n+++ b/y\t2026\n@@ -0,0 +1 @@\n+y"


def touched(name: str, **arguments: object) -> str:
    return ", ".join(touches(read({}, user("Go."), calling(name, **arguments))))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("read", {"path": "a"}, "read a"),
        ("Write", {"file_path": "/a b"}, "written /a b"),
        ("edit", {"filePath": "a"}, "edited a"),
        ("mcp__files__write_file", {"path": "a"}, "written a"),
        ("read_many_files", {"paths": ["a", 1, "b"]}, "read a, read b"),
        ("str_replace_editor", {"command": "create", "path": "a"}, "created a"),
        ("apply_patch", {"input": ENVELOPE}, "deleted a, created b, deleted c"),
        ("patch", {"patchText": DIFF}, "edited x, created y"),
        ("shell", {"command": ["bash", "-lc", "cat a"], "workdir": "/srv"}, "read /srv/a"),
        ("shell", {"command": ["apply_patch", ENVELOPE]}, "deleted a, created b, deleted c"),
        ("grep", {"path": "src"}, ""),
        ("read", {"path": "a\n# heading"}, ""),
        ("read", {"path": 3}, ""),
    ],
)
def test_tools_are_known_by_name_and_arguments(name, arguments, expected):
    assert touched(name, **arguments) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat a 'b c' | head -n 5", "read a, read b c"),
        ("sed -n 1,9p a; sed -i.bak -e s/x/y/ b && perl -pi -e s/x/y/ c", "read a, edited b, edited c"),
        ("sed -i '' s/x/y/ a", "edited a"),
        ("echo x >a 2>&1; echo y >> b 2>/dev/null", "written a, edited b"),
        ("echo '>' a \"b > c\" # > d", ""),
        ("cat > a <<'EOF'\nit's\nrm b > c\nEOF\nrm -f d", "written a, deleted d"),
        ("mv a b; cp c d lib/", "deleted a, written b, written lib/c, written lib/d"),
        ("git rm a; git rm --cached b; git status", "deleted a"),
        ("(cd src && touch a); LC_ALL=C sudo tee -a b", "created src/a, edited b"),
        ("cd $DIR && rm a /b", "deleted /b"),
        ("rm *.pyc $X ~/a `pwd`/b; cat a{1,2}", ""),
        (f"git apply <<EOF\n{DIFF}\nEOF", "edited x, created y"),
        ("rm a; echo 'unclosed > b", "deleted a"),
        ("python -m pytest tests/a.py", ""),
    ],
)
def test_a_shell_command_touches_the_files_that_it_plainly_names(command, expected):
    assert touched("bash", command=command) == expected


def test_broken_arguments_touch_nothing():
    assert step_of({"function": {"name": "write", "arguments": '{"path": "a", "content": "cut o'}}, None).files == ()


def test_relative_paths_join_a_windows_folder():
    turn = read({}, system("Working directory: C:\\app"), user("Go."), calling("read", path="src/a.py"))
    assert touches(turn) == ["read C:\\app\\src\\a.py"]
