"""The `text` level: one small judgement a call, after a few examples that stay in the server's prompt cache."""

import json
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from aams.memory.entry import Kind
from aams.text.plain import one_line, shorten
from checkpoint.model import Model, ModelError
from checkpoint.prompts import render
from checkpoint.tools.arguments import ANY_CASE, Arguments
from checkpoint.tools.loop import Errand, run_errand
from checkpoint.tools.text_calls import Form
from checkpoint.tools.toolbox import Call, Toolbox

_LONGEST = 500  # characters of a text in a question
_LABELS = {
    "small talk": None,
    "question": None,
    "task": None,
    "standing rule": Kind.FEEDBACK,
    "personal fact": Kind.USER,
    "project fact": Kind.CONTEXT,
}


class Relation(StrEnum):
    SAME = "same"
    CONTRADICTION = "contradiction"
    APART = "apart"


class NoAnswer(Exception):
    """The model answered, but with nothing that could be used."""


class _Answer(Arguments):
    name = "answer"


class _Sort(_Answer):
    label: Annotated[Literal[tuple(_LABELS)], ANY_CASE]  # type: ignore[valid-type]


class _Topic(_Answer):
    a: str = Field(json_schema_extra={"maxLength": 40})
    b: str = Field(json_schema_extra={"maxLength": 40})
    same_topic: Annotated[Literal["yes", "no"], ANY_CASE]


class _Agree(_Answer):
    same: Annotated[Literal["yes", "no"], ANY_CASE]


class _Enforce(_Answer):
    label: Annotated[Literal["script", "rule", "habit"], ANY_CASE]


def _pair(old: str, new: str) -> str:
    return f"A: {_short(old)}\nB: {_short(new)}"


def _short(text: str) -> str:
    return shorten(one_line(text), _LONGEST)


def exam() -> list[list[str]]:
    return [line.split(" | ") for line in render("curator_exam").split("\n")]


class Questions:
    def __init__(self, model: Model) -> None:
        self._model = model

    async def kind(self, text: str, imported: bool = False) -> Kind | None:
        """The type of memory that `text` is, or None if it isn't worth keeping."""
        [label] = await self._ask("sort", _short(text), _Sort)
        # What reads as a task in a file of instructions is meant for every time.
        return Kind.FEEDBACK if imported and label == "task" else _LABELS[label]

    async def relation(self, old: str, new: str) -> Relation:
        """Two questions: asked to choose among all three, a 1.7B model answers almost at random."""
        a, b, same = await self._ask("topic", _pair(old, new), _Topic)
        # Where two notes disagree, a small model gives both one topic and then says that they have two.
        if same == "no" and a.casefold() != b.casefold():
            return Relation.APART
        return Relation.SAME if await self.agree(old, new) else Relation.CONTRADICTION

    async def passes_exam(self) -> bool:
        """Whether the model gets a few pairs right whose answers are known."""
        for expected, old, new in exam():
            if await self.relation(old, new) != expected:
                return False
        return True

    async def agree(self, old: str, new: str) -> bool:
        return await self._ask("agree", _pair(old, new), _Agree) == ["yes"]

    async def enforcement(self, text: str) -> str:
        [label] = await self._ask("enforce", _short(text), _Enforce)
        return label

    async def _ask(self, template: str, question: str, form: type[_Answer]) -> list[str]:
        """The value of each field of `form`. A template is an instruction, then questions and answers in turn."""
        instruction, *examples = render(f"curator_{template}").split("\n---\n")
        messages = [{"role": "system", "content": instruction}]
        messages += [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(examples)]
        schema = form.shape() | {"additionalProperties": False}
        errand = Errand(
            "curate",
            Toolbox({form: form.model_dump_json}),
            messages,
            ask_tools=None,
            ask_text=question,
            form=Form(schema, lambda filled: [Call("answer", filled)]),
            text_rounds=1,
            tokens=512,  # room for a model that thinks first
        )
        outcome = await run_errand(self._model, errand)
        if outcome.failure:
            raise outcome.error or ModelError.saying(504, "timeout", outcome.failure)
        if not outcome.accepted:
            raise NoAnswer
        return list(json.loads(outcome.accepted[0][1].text).values())
