"""LoCoMo and MemoryCode, read from their repositories as chats with questions."""

import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from bench.stage.chats import CannotMeasure, assistant, user
from checkpoint.model import Json

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_LITERAL = re.compile(r"'([^']+)'")
_ADVERSARIAL = 5  # LoCoMo's category of questions that have no answer


@dataclass(frozen=True)
class Probe:
    question: str
    answers: tuple[str, ...]  # sentences of the chat; one of them in the prompt is enough

    def is_met(self, prompt: str) -> bool:
        prompt = " ".join(prompt.split())
        return any(" ".join(answer.split()) in prompt for answer in self.answers)


@dataclass(frozen=True)
class Rule:
    """One version of a coding rule, with the sentence in which the mentor gave it."""

    topic: int
    text: str
    sentence: str
    place: int  # of its message in the chat

    @property
    def literal(self) -> str:
        return str(_LITERAL.findall(self.text)[0])


@dataclass(frozen=True)
class Dialogue:
    name: str
    messages: list[Json]
    probes: list[Probe]
    rules: tuple[Rule, ...] = ()


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def locomo(repository: Path, number: int) -> Dialogue:
    """The first speaker is the user. A question counts if its answer stands in a sentence of its labelled evidence."""
    path = repository / "data" / "locomo10.zip"
    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(archive.read(f"data/multimodal_dialog/locomo10_v2/{number}.json"))
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise CannotMeasure(f"Can't read conversation {number} of {path} ({error}). Pass LoCoMo's clone.") from error
    turns = [turn for key, session in data.items() if re.fullmatch(r"session_\d+", key) for turn in session]
    said = {turn["dia_id"]: turn["text"] for turn in turns}
    probes = []
    for asked in (asked for asked in data["qa"] if asked["category"] != _ADVERSARIAL):
        evidence = [sentence for key in asked["evidence"] for sentence in sentences(said.get(key, ""))]
        if answers := tuple(sentence for sentence in evidence if str(asked["answer"]).lower() in sentence.lower()):
            probes.append(Probe(asked["question"], answers))
    spoken = [(turn["speaker"] == data["speaker_a"], turn["text"]) for turn in turns]
    return Dialogue(str(number), _alternating(spoken), probes)


def memorycode(repository: Path, number: int) -> Dialogue:
    """The mentor is the user. Each rule in force that quotes a literal is probed with its topic's request."""
    try:
        topics = json.loads((repository / "topics.json").read_bytes())["instructions"]
        data = json.loads((repository / "dataset" / f"dialogue_{number}.json").read_bytes())
    except OSError as error:
        raise CannotMeasure(f"Can't read dialogue {number} ({error}). Pass MemoryCode's clone.") from error
    by_id = {topic["id"]: topic for topic in topics}
    mentor, mentee = data["context"]["mentor"], data["context"]["mentee"]
    speaker = re.compile(rf"^\W*({re.escape(mentor)}|{re.escape(mentee)})\W*:[\s*]*", re.MULTILINE)
    spoken: list[tuple[bool, str]] = []
    versions: list[tuple[int, str, list[str]]] = []
    for session, given in zip(data["sessions"], data["instructions"], strict=True):
        parts = speaker.split(session["text"])[1:]
        turns = [(name == mentor, text.strip()) for name, text in zip(parts[::2], parts[1::2], strict=True)]
        spoken += turns
        told = [sentence for by_mentor, text in turns if by_mentor for sentence in sentences(text)]
        for topic, version in (pair for pair in given if pair != -1):
            text = by_id[topic]["text"][version]
            if literal := _LITERAL.search(text):
                stating = re.compile(rf"(?<![^\W_]){re.escape(literal[1])}(?![^\W_])")
                versions.append((topic, text, list(filter(stating.search, told))))
    messages = _alternating(spoken)
    rules, place = [], 0
    for topic, text, stated in (version for version in versions if version[2]):
        holding = [at for at, one in enumerate(messages) if one["role"] == "user" and stated[0] in one["content"]]
        place = min(holding, key=lambda at: abs(at - place))
        rules.append(Rule(topic, text, stated[0], place))
    latest = {topic: stated for topic, _, stated in versions}
    probes = [
        Probe(f"Write a Python {by_id[topic]['eval_query']}.", tuple(stated))
        for topic, stated in latest.items()
        if stated
    ]
    return Dialogue(str(number), messages, probes, tuple(rules))


def _alternating(spoken: list[tuple[bool, str]]) -> list[Json]:
    """A chat that opens with the user and ends with a reply. Two turns of one speaker become one message."""
    messages = [] if spoken[0][0] else [user("Hello.")]
    for by_user, text in spoken:
        message = user(text) if by_user else assistant(text)
        if messages and messages[-1]["role"] == message["role"]:
            message["content"] = f"{messages.pop()['content']}\n{text}"
        messages.append(message)
    return messages if messages[-1]["role"] == "assistant" else [*messages, assistant("Noted.")]
