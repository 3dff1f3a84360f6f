import json

import pytest

from checkpoint.window.meter import message_tokens
from checkpoint.window.shortening import shortened
from tests.support.models import filler

SIGNED = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}
DETAILS = [{"type": "reasoning.text", "text": "Signed.", "signature": "S"}]


def reply(name, thought, written):
    function = {"name": "write", "arguments": json.dumps({"content": filler(written)})}
    calls = [{"id": "c1", "type": "function", "function": function, **SIGNED}]
    return {"role": "assistant", "tool_calls": calls, name: filler(thought, "t"), "reasoning_details": DETAILS}


@pytest.mark.parametrize("name", ["reasoning_content", "reasoning"])
@pytest.mark.parametrize(("thought", "written"), [(20, 3000), (3000, 20), (3000, 3000)])
def test_a_cut_fits_and_keeps_the_providers_fields(name, thought, written):
    whole = reply(name, thought, written)
    cut = shortened(whole, 400, 7, True)
    assert message_tokens(cut) <= 420
    assert cut[name][:40] == whole[name][:40]
    assert (cut[name] == whole[name], cut["tool_calls"] == whole["tool_calls"]) == (thought == 20, written == 20)
    assert (cut["reasoning_details"], cut["tool_calls"][0]["extra_content"]) == (DETAILS, SIGNED["extra_content"])
