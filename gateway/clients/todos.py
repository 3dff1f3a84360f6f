"""The todo list in a tool call's arguments, in each client's form."""

import re

from checkpoint.conversation.step import Status, Todo
from checkpoint.model import Json
from gateway.codec import loads, objects, string

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("in_progress", "in-progress", "-", "~"), "active"),
    **dict.fromkeys(("completed", "done", "x"), "done"),
    **dict.fromkeys(("cancelled", "canceled", "deleted"), "dropped"),
}
_CHECKBOX = re.compile(r"^[ \t]*(?:[-*] +|\d+\. +)?\[([ xX~-])\] +(\S.*)", re.MULTILINE)


def todos_in(arguments: Json, single: bool) -> tuple[Todo, ...] | None:
    """The todos in a call's arguments, or None. An empty list clears them. `single`: the arguments are one item."""
    if single:
        todo = _todo(arguments, "subject")
        return (todo,) if todo.key or todo.text else None
    listed = next((arguments[key] for key in ("todos", "plan", "todoList", "content") if key in arguments), None)
    if isinstance(listed, str):
        if boxes := checklist(listed):
            return boxes
        listed = loads(listed)  # small models write the list as a string of JSON, which some clients accept
    if not isinstance(listed, list):
        return None
    todos = (_todo(item, "content", "step", "title", "description") for item in objects(listed))
    return tuple(todo for todo in todos if todo.key or todo.text)


def checklist(text: str) -> tuple[Todo, ...]:
    return tuple(Todo(item.strip(), _STATUSES.get(mark.lower(), "open")) for mark, item in _CHECKBOX.findall(text))


def _todo(item: Json, *text_keys: str) -> Todo:
    text = next(filter(None, (string(item.get(key)).strip() for key in text_keys)), "")
    key = str(item.get("taskId", item.get("id")) or "")
    status = string(item.get("status")).lower()
    is_change = key and (not text or "taskId" in item)
    return Todo(text, None if is_change and not status else _STATUSES.get(status, "open"), key)
