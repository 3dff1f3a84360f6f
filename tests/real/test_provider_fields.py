"""Real clients of the Messages and Responses APIs carry a provider's own fields, which they know nothing of."""

import pytest

from tests.real.programs import TASK, Workstation, writing
from tests.real.test_clients import UNATTENDED
from tests.support.models import by_tools
from tests.support.upstream import Reply

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]
DETAILS = {"reasoning_details": [{"type": "reasoning.encrypted", "data": "c2VhbGVk", "index": 0}]}
SIGNED = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_fields_come_back_and_the_answer_is_shown(tmp_path, project, upstream, name):
    upstream.window, upstream.tells_window = 65536, True
    user = Workstation(tmp_path / "home", project, upstream.url, name)
    write = writing(name, project / "note.txt", "A note.\n") | SIGNED
    replies = [Reply("Writing.", [write], "One file.", DETAILS), Reply("All done.", fields=DETAILS)]
    upstream.model = lambda request: by_tools(request) if request.purpose or not request.tools else replies.pop(0)
    shown = user.run(*user.baton, "run", "--upstream", upstream.url, name, *UNATTENDED[name], typed=TASK)

    [resent] = [message for message in upstream.turns[-1].messages if message["role"] == "assistant"]
    assert resent["reasoning_content"] == "One file."
    assert resent["reasoning_details"] == DETAILS["reasoning_details"]
    assert resent["tool_calls"][0]["extra_content"] == SIGNED["extra_content"]
    assert "All done." in shown
