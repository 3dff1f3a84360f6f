"""Both lines of the real OpenCode behind Baton, and OpenCode 2 with and without its background service."""

import json
import os
import re
import select
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from tests.real.programs import DECISION, TASK, Workstation, note, working, writing
from tests.support.gateway import events
from tests.support.upstream import Upstream, call

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

WINDOW = 16384
CHECK = "python3 -c 'assert 1999 == 2000, 1999 - 2000'"
BYPASSED = "No chat request came through Baton"


def native_provider(url):
    """In OpenCode 2's own form."""
    models = {"big": {"modelID": "m", "limit": {"context": WINDOW}, "body": {"top_k": 20}}}
    return {"package": "@opencode/ai/providers/openai-compatible", "settings": {"baseURL": url}, "models": models}


@pytest.fixture
def workstation(tmp_path, project, upstream):
    """A user whose OpenCode talks straight to the model server. Nothing else tells Baton where that is."""
    upstream.window, upstream.tells_window = WINDOW, True
    models = {"big": {"id": "m", "limit": {"context": WINDOW, "output": 4096}, "options": {"top_k": 20}}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": upstream.url}, "models": models}
    setups = {
        "opencode": {"provider": {"studio": provider}},
        "opencode2": {"providers": {"studio": native_provider(upstream.url)}},
    }
    with ExitStack() as stack:

        def sit_down(line, service=False):
            user = Workstation(tmp_path / "home", project, upstream.url, line)
            user.environment["BATON_SERVERS"] = f"{upstream.url}/nothing"
            (project / "opencode.json").write_text(json.dumps({"model": "studio/big", **setups[line]}))
            if line == "opencode2":
                stack.callback(user.run, "opencode", "service", "stop")
            if service:
                user.run("opencode", "run", typed="Before Baton.")
                assert is_serving(user)
            return user

        yield sit_down


def is_serving(user):
    return "http://" in user.run("opencode", "service", "status")


def script_task(line, project, upstream):
    """A command fails, and then enough is written to fill the window."""
    failing = call("shell" if line == "opencode2" else "bash", command=CHECK)
    notes = [writing(line, project / f"note{number}.txt", note(number, 1200)) for number in range(10)]
    upstream.requests.clear()
    upstream.model = working([failing, *notes])


def assert_handoff_kept_task_and_failure(project, upstream):
    assert events(project, "handoff")
    assert events(project, "compaction") == events(project, "undo") == events(project, "failure") == []
    assert upstream.rejections == []
    last = upstream.turns[-1]
    assert (project / "note9.txt").exists() and last.body["top_k"] == 20
    assert CHECK not in json.dumps(last.messages[1:]), "The failed command should have left the window."
    assert DECISION in last.text
    assert CHECK in last.system and "AssertionError: -1" in last.system


@pytest.mark.parametrize(("line", "service"), [("opencode", False), ("opencode2", False), ("opencode2", True)])
def test_a_run_crosses_a_handoff_and_a_second_run_goes_on(workstation, project, upstream, line, service):
    user = workstation(line, service)
    script_task(line, project, upstream)
    assert BYPASSED not in user.run(*user.baton, "run", "opencode", "run", typed=TASK)
    assert_handoff_kept_task_and_failure(project, upstream)

    turns = len(events(project, "turn"))
    assert BYPASSED not in user.run(*user.baton, "run", "--", "opencode", "run", "-c", typed="What is left?")
    assert (len(events(project, "turn")), len(events(project, "chat"))) == (turns + 1, 1)
    if line == "opencode2":
        assert is_serving(user) == service


def test_a_protected_file_stays_as_it_is_and_the_task_goes_on(workstation, project, upstream):
    user = workstation("opencode2")
    (core := project / "core.py").write_text("LIMIT = 1\n")
    user.run(*user.baton, "protect", "core.py")
    edit = call("edit", path=str(core), oldString="1", newString="2")
    sed = call("shell", command="ls && sed -i s/1/2/ core.py")
    notes = [writing("opencode2", project / f"note{number}.txt", "Fine.") for number in range(2)]
    for forbidden, allowed in zip((edit, sed), notes, strict=True):
        upstream.model = working([forbidden, allowed])
        told = user.run(*user.baton, "run", "opencode", "run", typed="Raise the limit.")
        assert "All done." in told and "baton: allow" in told
    assert core.read_text() == "LIMIT = 1\n" and len(events(project, "stop")) == 2
    assert (project / "note0.txt").exists() and (project / "note1.txt").exists()


@pytest.mark.parametrize("service", [False, True])
def test_after_init_opencode_2_crosses_a_handoff(workstation, launch, project, upstream, service):
    user = workstation("opencode2", service)
    user.run(*user.baton, "init", "--yes", "--port", launch().port)
    if service:
        user.run("opencode", "reload")
    script_task("opencode2", project, upstream)
    user.run("opencode", "run", typed=TASK)
    assert_handoff_kept_task_and_failure(project, upstream)


def test_another_providers_summary_in_opencode_2_is_given_the_brief(workstation, project, upstream):
    user = workstation("opencode2")
    script_task("opencode2", project, upstream)
    user.run(*user.baton, "run", "opencode", "run", typed=TASK)
    with Upstream(window=200_000) as other:
        other.model = lambda request: "## Objective\nWrite the notes."
        config = json.dumps({"providers": {"elsewhere": native_provider(other.url)}})
        command = ["opencode", "run", "--continue", "--model", "elsewhere/big"]
        output = user.run(*user.baton, "run", "--", *command, typed="Go on.", OPENCODE_CONFIG_CONTENT=config)
    assert DECISION in other.turns[0].system.partition("Keep these records in the summary")[2]
    assert BYPASSED in output


def test_other_commands_of_opencode_2_run_and_start_no_service(workstation):
    user = workstation("opencode2")
    output = user.run(*user.baton, "run", "opencode", "models")
    assert "baton/m" in output and BYPASSED in output
    user.run(*user.baton, "run", "opencode", "service", "status")  # refuses `--standalone`
    assert not is_serving(user)


@contextmanager
def terminal(user, *arguments):
    """`baton run opencode` on a terminal. Yields a function that waits until it has shown a text."""
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    command = [*user.baton, "run", "--", "opencode", *arguments]
    environment = user.environment | {"TERM": "xterm-256color"}
    shown = bytearray()

    def wait_for(text):
        deadline = time.monotonic() + 90
        while text.encode() not in (plain := re.sub(rb"\x1b\[[0-9;?]*[a-zA-Z]", b"", shown)):
            assert time.monotonic() < deadline, plain[-3000:].decode(errors="replace")
            if select.select([ours], [], [], 1)[0]:
                shown.extend(os.read(ours, 65536))

    with subprocess.Popen(
        command, cwd=user.project, env=environment, stdin=theirs, stdout=theirs, stderr=theirs
    ) as run:
        try:
            yield wait_for
        finally:
            run.terminate()
            while run.poll() is None:
                if select.select([ours], [], [], 0.2)[0]:
                    os.read(ours, 65536)
            os.close(ours)
            os.close(theirs)


def test_opencode_2s_terminal_goes_through_baton_beside_the_service(workstation, project, upstream):
    user = workstation("opencode2", service=True)
    script_task("opencode2", project, upstream)
    with terminal(user, "--prompt", TASK) as wait_for:
        wait_for("All done.")
    assert_handoff_kept_task_and_failure(project, upstream)


def test_opencode_2s_terminal_warns_of_a_chat_that_goes_past_baton(workstation):
    user = workstation("opencode2")
    with Upstream(window=WINDOW) as other:
        config = {"providers": {"elsewhere": native_provider(other.url)}}
        user.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
        user.run("opencode", "run", "--standalone", "--model", "elsewhere/big", typed="First.")
        with terminal(user, "--continue", "--prompt", "Second.") as wait_for:
            wait_for("This chat uses elsewhere/big")
