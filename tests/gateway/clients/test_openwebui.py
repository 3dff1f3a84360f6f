from tests.gateway.clients.messages import read, user

TASK = user("### Task:\nName this chat.\n<chat_history>\nUSER: hi\n</chat_history>")


def test_its_tasks_are_side_requests_with_or_without_its_header():
    assert read({}, TASK, tools=False).kind == read({"x-openwebui-chat-id": "c"}, TASK, tools=False).kind == "side"


def test_a_persons_task_is_a_turn_of_the_named_chat():
    turn = read({"x-openwebui-chat-id": "c"}, user("### Task:\nWrite a parser."), tools=False)
    assert (turn.kind, turn.chat) == ("turn", "c")
