"""Asking a model once more, about two passages alone. In a long chat, a weak one names an entry at random."""

import re
from typing import Annotated, Literal

from aams.text.plain import one_line
from checkpoint.model import Json, Model, Purpose
from checkpoint.prompts import render
from checkpoint.tools.arguments import ANY_CASE, Arguments
from checkpoint.tools.loop import SideTurn, run_side_turn
from checkpoint.tools.text_calls import Form
from checkpoint.tools.toolbox import Toolbox, ToolCall

Relation = Literal["replaces", "answers", "repeats", "covers", "withdraws"]
_YES = re.compile(r"\W*yes\W*?(?:[.!\n].*)?", re.IGNORECASE | re.DOTALL)
_TOKENS = 512  # room for a model that thinks first


class _YesOrNo(Arguments):
    name = "answer"
    answer: Annotated[Literal["yes", "no"], ANY_CASE]


async def confirm(
    model: Model, purpose: Purpose, relation: Relation, old: str, new: str, extra: Json | None = None, thinking: int = 0
) -> bool:
    """True only for a clear yes. `extra` are the chat's request fields, and `thinking` what its model needs."""
    side_turn = SideTurn(
        purpose,
        Toolbox({_YesOrNo: lambda given: given.answer}),
        [],
        ask_tools=None,
        ask_text=render("confirm", relation=relation, old=one_line(old), new=one_line(new)),
        form=Form(_YesOrNo.shape() | {"additionalProperties": False}, lambda filled: [ToolCall("answer", filled)]),
        extra=extra or {},
        tokens=_TOKENS,
        thinking=thinking,
    )
    outcome = await run_side_turn(model, side_turn)
    answers = {result.text for _, result in outcome.accepted}
    return answers == {"yes"} or (not answers and bool(_YES.fullmatch(outcome.prose)))
