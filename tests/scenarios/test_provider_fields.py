"""What a provider adds to its reply comes back to it, once and in its place."""

import pytest

from tests.support.chat import Chat
from tests.support.upstream import Reply, call


class Faithful(Chat):
    """Resends a chat completion with all of its fields, as the clients of the other APIs do by themselves."""

    def _chat(self, client, headers):
        answer, _ = super()._chat(client, headers)
        message = answer.reply.choices[0].message.model_dump(mode="json", exclude_none=True, warnings=False)
        for made in message.get("tool_calls", ()):
            made.pop("index", None)
        return answer, [message]


def thinking(number, *calls, text=""):
    details = [{"type": "reasoning.text", "text": f"Thought {number}.", "signature": f"S{number}", "index": 0}]
    signed = [made | {"extra_content": {"google": {"thought_signature": f"G{number}"}}} for made in calls[:1]]
    fields = {"reasoning_details": details, "new_to_us": {"state": f"N{number}"}}
    return Reply(text, [*signed, *calls[1:]], f"Thought {number}.", fields, piece=4)


def as_written(reply):
    return reply.text, reply.reasoning, reply.fields, [(made["id"], made.get("extra_content")) for made in reply.calls]


def as_resent(request):
    def facts(message):
        fields = {name: message[name] for name in ("reasoning_details", "new_to_us") if name in message}
        calls = [(made["id"], made.get("extra_content")) for made in message.get("tool_calls", ())]
        return message.get("content") or "", message.get("reasoning_content"), fields, calls

    return [facts(message) for message in request.messages if message["role"] == "assistant"]


def test_through_a_tool_loop(gateway, upstream, dialect, stream):
    replies = thinking(1, call("read", filePath="a"), call("read", filePath="b")), thinking(2, text="Done.")
    upstream.queue(*replies)
    chat = Faithful(gateway, dialect, tools=True, stream=stream)
    assert chat.say("Read them.").text == "Done."
    chat.say("Thanks.")
    assert as_resent(upstream.turns[-1]) == list(map(as_written, replies))


def recalls():
    return call("baton_recall", query="orders")


def test_through_hidden_exchanges_and_a_restart(gateway, upstream, dialect, stream):
    replies = (
        thinking(1, recalls()),
        thinking(2, recalls()),
        thinking(3, call("read", filePath="a")),
        thinking(4, recalls()),
        thinking(5, text="Done."),
    )
    upstream.queue(*replies)
    chat = Faithful(gateway, dialect, tools=True, stream=stream)
    assert chat.say("Look it up.").text == "Done."
    gateway.restart()
    chat.say("Thanks.")
    assert [as_resent(turn) for turn in upstream.turns] == [list(map(as_written, replies[:n])) for n in range(6)]


@pytest.mark.parametrize("ours_first", [True, False])
def test_a_message_with_both_kinds_of_calls_goes_back_as_one(gateway, upstream, dialect, stream, ours_first):
    calls = [recalls(), call("read", filePath="a")]
    reply = thinking(1, *(calls if ours_first else calls[::-1]), text="Both.")
    upstream.queue(reply)
    Faithful(gateway, dialect, tools=True, stream=stream).say("Look it up.")
    assert as_resent(upstream.turns[1]) == [as_written(reply)]


def test_a_client_that_drops_reasoning_is_not_given_it_back(gateway, upstream):
    hidden = thinking(1, recalls())
    upstream.queue(hidden, thinking(2, text="Done."))
    chat = Chat(gateway, tools=True, stream=True)
    chat.say("Look it up.")
    chat.say("Thanks.")
    assert as_resent(upstream.turns[-1]) == [as_written(hidden), ("Done.", None, {}, [])]
