"""A call to one of the client's tools, in terms that are the same for every client."""

from dataclasses import dataclass
from typing import Literal

from aams.records import Touch
from checkpoint.model import Json

# `undo` is the core's own: the steps from that message on are about to be told again, less those taken back.
# So is `end`, for `before_call`: the model is about to finish without a call.
# `instructions` and `approval` are texts that a client sends only once: a folder's AGENTS.md, and an approved plan.
Kind = Literal[
    "files",
    "command",
    "plan",
    "question",
    "skill",
    "subagent",
    "mode",
    "instructions",
    "approval",
    "other",
    "undo",
    "end",
]
Status = Literal["open", "active", "done", "dropped"]


@dataclass(frozen=True)
class Todo:
    text: str  # empty in a change that leaves the wording alone
    status: Status | None  # None in a change that leaves the status alone
    key: str = ""  # by which the client's later calls name the item


@dataclass(frozen=True)
class Outcome:
    text: str  # what the tool gave back, without the client's own additions
    failed: bool | None = False  # None where the client doesn't tell, or the command is still running
    refused: bool = False  # it never ran: the person declined it, or interrupted the turn
    stub: bool = False  # in place of a file's text, it points at an earlier read


@dataclass(frozen=True)
class Step:
    """A client's adapter makes it. What the client announces (a mode, a late report) is a step with an empty `call`."""

    call: Json  # as the model made it: `id`, and `function` with `name` and `arguments`
    kind: Kind = "other"
    files: tuple[Touch, ...] = ()
    command: str = ""
    programs: tuple[str, ...] = ()  # what the command runs, each with its operands; without options and filters
    commands: tuple[tuple[str, ...], ...] = ()  # the words of each simple command in it
    changes: tuple[str, ...] = ()  # what the command may change beside `files`: patterns and folders
    hides_status: bool = False  # a pipe or a later command hides its exit status
    replaced: tuple[str, ...] = ()  # the texts that an edit looks for
    acts: bool = False  # the command has effects beyond files, as a commit or a posted comment has
    subject: str = ""  # the skill's name, the subagent's task, or the mode's name, which is empty when a mode ends
    todos: tuple[Todo, ...] = ()
    whole_list: bool = True  # False: `todos` adds to the list, or changes the items with the same keys
    outcome: Outcome | None = None  # None until the client has sent the result
    job: str = ""  # names a command that outlasts its call; a later `other` step with the same `job` tells how it ended
