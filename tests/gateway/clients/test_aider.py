import pytest

from tests.gateway.clients.messages import assistant, finished, read, system, touches, user, words

RULES = "# Editing rules\n\nName the file first.\n"
PROMPT = system(f"Act as an expert software developer.\nBe brief.\n{RULES}")
OPENING = [
    *(user("An example."), assistant("Its answer."), user("I switched to a new code base."), assistant("Ok.")),
    *(user("A map."), assistant("Ok, I won't try and edit those files without asking first.")),
]
BLOCK = "<<<<<<< SEARCH\nold.txt\n=======\nnew\n>>>>>>> REPLACE\n"


def files(text: str) -> list[dict]:
    return [user(f"I have *added these files to the chat*.\n\na.py\n```\n{text}\n```"), assistant("Ok.")]


def test_the_history_is_append_only_although_the_files_and_the_reminder_move():
    first = read({}, PROMPT, *OPENING, *files("old"), user(f"Use tabs.\n\n{RULES}"), tools=False)
    done = [user("Use tabs."), assistant("Done."), user("I updated the files."), assistant("Ok.")]
    second = read({}, PROMPT, *OPENING, *done, *files("new"), user("More.\n\nPlease."), system(RULES), tools=False)
    assert (first.history, first.trailer) == (done[:1], [system(RULES.strip())])
    assert (second.history[:-1], second.preamble) == (done, [PROMPT, *OPENING, *files("new")])
    assert words(second) == ["Use tabs.", "", "More.\n\nPlease."]


def test_a_message_without_the_reminder_is_kept_whole():
    assert read({}, PROMPT, user("One.\n\nTwo.\n"), tools=False).history == [user("One.\n\nTwo.\n")]


def test_reports_and_fetched_pages_are_not_the_persons():
    page = "Read https://example.com\n\nHere is the content of https://example.com:\n\nWe decided nothing."
    reports = [user("# 1 SEARCH/REPLACE block failed to match!"), user("I ran this command:\n\nls"), user(page)]
    assert words(read({}, PROMPT, *reports, tools=False)) == ["", "", "Read https://example.com"]


def test_commit_messages_are_side_requests_and_a_summary_is_a_compaction_only_of_a_named_chat():
    commit = system("You are an expert software engineer that generates concise, one-line Git commit messages.")
    summary = [system("*Briefly* summarize this partial conversation."), user("# USER\nhi")]
    assert read({}, commit, user("diff"), tools=False).kind == read({}, *summary, tools=False).kind == "side"
    named = read({"x-baton-chat": "c"}, *summary, tools=False)
    assert (named.kind, named.history) == ("compaction", [])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"Here:\n\nsrc/a.py\n```python\n{BLOCK}\n{BLOCK}```\n", ["edited src/a.py"]),
        (f"```python\nsrc/a.py\n{BLOCK}```\n", ["edited src/a.py"]),
        ("b.py\n```\n<<<<<<< SEARCH\n=======\nx\n>>>>>>> REPLACE\n```", ["written b.py"]),
        ("**a.py**\n```\nos.sep\n```\n\nMakefile\n```\nall:\n```", ["written a.py", "written Makefile"]),
        ("```diff\n--- a.py\n+++ a.py\n@@ ... @@\n-x\n+y\n```", ["edited a.py"]),
        ("Run this.\n```sh\nls\n```\nExample:\n```\nx\n```\nDone.\n```\ny\n```", []),
    ],
)
def test_edits_in_plain_text_are_touches(reply, expected):
    assert touches(read({}, PROMPT, user("Go."), assistant(reply), tools=False)) == expected


def test_a_failed_edit_and_a_command_that_was_run_are_steps():
    edit, ran = assistant(f"a.py\n```\n{BLOCK}```\n"), user("I ran this command:\n\nmake\n\nAnd got this output:\n\nno")
    failure = user("# 1 SEARCH/REPLACE block failed to match!")
    steps = finished(read({}, PROMPT, user("Go."), edit, failure, edit, ran, tools=False))
    assert [(step.command, step.outcome.failed) for step in steps] == [("", True), ("", False), ("make", None)]
