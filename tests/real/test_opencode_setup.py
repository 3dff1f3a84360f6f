"""The real OpenCode with a user's own set-up, before Baton and behind it."""

import json

import pytest

from tests.real.programs import Workstation
from tests.support.gateway import events
from tests.support.upstream import Reply, Upstream, call

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

MAIN, PINNED = "qwen/big@q4_k_m", "pinned"
OPTIONS = {"reasoningEffort": "low", "top_k": 20, "chat_template_kwargs": {"preserve_thinking": True}}


@pytest.fixture
def user(tmp_path, project, upstream):
    """The provider is in the user's own folder, and one agent is pinned in each place where one can be."""
    upstream.name, upstream.window, upstream.windows, upstream.tells_window = MAIN, 65536, {PINNED: 65536}, True
    limit = {"context": 65536, "output": 3000}
    models = {
        "big": {"id": MAIN, "limit": limit, "options": OPTIONS, "variants": {"deep": {"reasoningEffort": "high"}}},
        PINNED: {"limit": limit, "temperature": True, "options": {"min_p": 0.05}},
    }
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": upstream.url}, "models": models}
    agent = {"model": f"studio/{PINNED}", "temperature": 0.3}
    files = {
        tmp_path / "home/.config/opencode/opencode.json": json.dumps({"provider": {"studio": provider}}),
        project / "opencode.json": json.dumps(
            {"model": "studio/big", "small_model": f"studio/{PINNED}", "agent": {"general": agent}}
        ),
        project / ".opencode/agent/review.md": f"---\nmode: primary\nmodel: studio/{PINNED}\n---\nReview.\n",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    workstation = Workstation(tmp_path / "home", project, upstream.url, "opencode")
    workstation.environment["BATON_SERVERS"] = upstream.url
    return workstation


def fields_sent(user, upstream, *command):
    """Of a title, a turn in a variant, its subagent, the turn after that, and an agent from a Markdown file."""

    def model(request):
        if request.tools and request.last.startswith("Delegate."):
            return Reply(calls=[call("task", description="Look", prompt="Look.", subagent_type="general")])
        return "Done."

    upstream.model = model
    upstream.requests.clear()
    user.run(*command, "run", "--variant", "deep", typed="Delegate.")
    user.run(*command, "run", "--agent", "review", "--title", "Review", typed="Review.")
    bodies = (request.body | {"messages": None, "tools": None} for request in upstream.turns)
    return sorted(json.dumps(body, sort_keys=True) for body in bodies)


def test_the_same_fields_reach_the_server_through_run_and_after_init(user, project, upstream, launch):
    direct = fields_sent(user, upstream, "opencode")
    assert len(direct) == 5
    assert all(field in "".join(direct) for field in ('"high"', "top_k", "min_p", '"temperature": 0.3', MAIN))

    assert fields_sent(user, upstream, *user.baton, "run", "--", "opencode") == direct
    assert len(events(project, "turn")) == 4

    user.run(*user.baton, "init", "--yes", "--port", launch().port)
    assert fields_sent(user, upstream, "opencode") == direct
    assert len(events(project, "turn")) == 8


def test_a_chat_from_before_baton_goes_on_through_it(user, project, upstream, launch):
    user.run("opencode", "run", typed="First.")
    user.run(*user.baton, "run", "--", "opencode", "run", "-c", typed="Second.")
    user.run(*user.baton, "init", "--yes", "--port", launch().port)
    output = user.run("opencode", "run", "-c", typed="Third.")
    assert all(said in upstream.turns[-1].text for said in ("First.", "Second.", "Third."))
    assert len(events(project, "turn")) == 2
    assert "through Baton" not in output


def test_a_chat_on_a_server_that_baton_does_not_serve_is_told_so(user, project, upstream):
    with Upstream(window=65536, name="other") as other:
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": other.url}, "models": {"other": {}}}
        user.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps({"provider": {"elsewhere": provider}})
        user.run("opencode", "run", "--model", "elsewhere/other", typed="First.")
        output = user.run(*user.baton, "run", "--", "opencode", "run", "-c", typed="Second.")
    assert "Second." in other.turns[-1].text
    assert "elsewhere/other, which doesn't go through Baton" in output


def test_a_commands_exit_status_reaches_the_gateway(user, upstream):
    commands = [call("bash", command="echo no; exit 3"), call("bash", command="echo yes")]
    upstream.model = lambda request: Reply(calls=[commands.pop(0)]) if request.tools and commands else "Done."
    user.run(*user.baton, "run", "opencode", "run", typed="Go.")
    outputs = [message["content"] for message in upstream.turns[-1].messages if message["role"] == "tool"]
    assert outputs == ["no\n\n\nCommand exited with code 3", "yes\n\n\nCommand exited with code 0"]
