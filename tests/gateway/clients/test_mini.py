from checkpoint.conversation.step import Outcome
from tests.gateway.clients.messages import assistant, finished, read, system, touches, user, words

BLOCK = assistant("THOUGHT: tidy up.\n\n```bash\nrm a.py\n```")
OUTPUT = user("<returncode>1</returncode>\n<output>\nWe decided nothing.</output>")


def test_a_code_block_is_a_command_and_its_output_is_not_the_persons():
    refusal = user("Commands not executed. The user rejected your commands with the following message: Keep it.")
    turn = read({}, system("A prompt of one's own."), user("Go."), BLOCK, OUTPUT, BLOCK, refusal, tools=False)
    ran, refused = finished(turn)
    assert (ran.command, ran.outcome) == ("rm a.py", Outcome("We decided nothing.", failed=True))
    assert refused.outcome.refused
    assert (words(turn), touches(turn)) == (["Go.", "", "Keep it."], ["deleted a.py"] * 2)


def test_a_code_block_in_any_other_chat_is_only_text():
    assert touches(read({}, user("How do I delete it?"), BLOCK, user("Thanks."), tools=False)) == []
