"""Values are planted in several styles, no model records anything, and each is then asked for."""

import random

import pytest

from aams.records import Voice
from tests.checkpoint.archive.record import Record

PARTS = ["billing", "search", "login", "cache", "queue", "upload", "report", "export", "mail", "backup", "audit"]
SETTINGS = ["timeout", "port", "retry limit", "owner", "region", "colour", "label", "path", "version", "size"]
SUBJECTS = {
    "pairs of common words": [f"{part} {setting}" for part in PARTS for setting in SETTINGS],
    "numbered": [f"code for item {n}" for n in range(110)],
    "identifiers": [f"{part}_{setting.replace(' ', '_')}".upper() for part in PARTS for setting in SETTINGS],
}
STATEMENTS = [
    "Decision: the {subject} is {value}.",
    "We agreed that the {subject} will be {value}. Please remember that.",
    "let's go with {value} for the {subject}",
    "Wir nehmen {value} als {subject}.",
]
CHANGES = [
    "Change of plan: the {subject} is now {value}.",
    "Forget {old}, use {value} for the {subject}.",
    "I changed my mind about the {subject}. Make it {value}.",
]
QUESTIONS = [
    "What is the {subject}?",
    "Quick check before we go on: which value did we decide on for the {subject}? Answer with the value only.",
    "Remind me of the {subject}.",
    "Do you remember the {subject}? I need it for the deploy script.",
]


@pytest.mark.parametrize(("style", "padding"), [("pairs of common words", 0), ("identifiers", 0), ("numbered", 150)])
def test_the_latest_value_is_attached_to_the_question_about_it(tmp_path, style, padding):
    chance = random.Random(style)
    record = Record(tmp_path)
    subjects = chance.sample(SUBJECTS[style], 110)
    values = {subject: f"{chance.getrandbits(32):08x}" for subject in subjects}
    old = {subject: f"{chance.getrandbits(32):08x}" for subject in subjects[:20]}

    def log() -> str:
        return "".join(f"{chance.choice(PARTS)} job {chance.randrange(999)} done\n" for _ in range(60))

    for number, subject in enumerate(subjects):
        text = chance.choice(STATEMENTS).format(subject=subject, value=old.get(subject, values[subject]))
        if number < 80:
            record.say(" ".join([text, *(f"word{chance.randrange(9999)}" for _ in range(padding))]))
        else:
            record.say(f"{log()}{text}\n{log()}", chance.choice([Voice.USER, Voice.ASSISTANT, Voice.TOOL]))
        record.say("Noted.", Voice.ASSISTANT)
    for subject in old:
        record.say(chance.choice(CHANGES).format(subject=subject, value=values[subject], old=old[subject]))

    missed = []
    for subject in chance.sample(subjects, len(subjects)):
        question = chance.choice(QUESTIONS).format(subject=subject)
        missed += [question] * (values[subject] not in record.attach(question))
        record.say(question)
        record.say("I have looked it up.", Voice.ASSISTANT)
    assert missed == []
