"""The section that lets a new chat go on with the latest task: its working state, from its workpaper."""

from aams.records import Item
from checkpoint.brief.draft import Draft
from checkpoint.brief.quoting import quoted

_LABELS = {
    "active": "[ ] (in progress)",
    "open": "[ ]",
    "failing": "Failing:",
    "ran": "Ran last:",
    "reply": "The assistant's last reply",
    "tried": "Tried, and failed:",
    "report": "A subagent's report:",
    "done": "[x]",
}
_OUTPUT_TOKENS = 120


def working_state(draft: Draft, share: float) -> None:
    """What is still to do comes first. Of the older tasks, only that."""
    for number, paper in enumerate([] if draft.busy else draft.tasks, 1):
        kinds = list(_LABELS)[: None if number == 1 else 3]
        items = [item for kind in kinds for item in paper.progress if item.kind == kind]
        lines = [line for item in items for line in _lines(draft, item, with_output=number == 1)]
        draft.add(f"Where task {number} stands", lines, share / number**2)


def _lines(draft: Draft, item: Item, with_output: bool) -> list[str]:
    said = (
        draft.archive.read(item.source)
        if with_output and item.source and item.kind in ("failing", "ran", "reply")
        else []
    )
    output = [quoted(one.text[-2000:], _OUTPUT_TOKENS, end=True) for one in said[-1:]]
    return [f"- {_LABELS[item.kind]} {item.text}", *output]
