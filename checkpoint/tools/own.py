"""Baton's three tools, as a chat's model and an agent on MCP are offered them."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from checkpoint.tools.arguments import ANY_CASE, Arguments, Texts


class Checks(Arguments):
    """What a tool that records a rule takes for its check."""

    protects: Texts = Field([], description="Only for a rule: paths that must not change")
    forbids: Texts = Field([], description="Only for a rule: shell commands that must not run")
    requires: Texts = Field([], description="Only for a rule: a shell command that must pass after changes")


class Decide(Checks):
    """Record a decision as soon as it is made, so that it outlives this window."""

    name = "baton_decide"
    unoffered = ("rejected", "value")
    # The reason is asked for, but no decision is lost for want of one.
    model_config = ConfigDict(json_schema_extra={"required": ["decision", "quote", "why"]})
    decision: str  # first: a small model that begins with the quote records every message
    quote: str = Field(description="The words in the chat that decided it")
    why: str = ""
    rejected: Texts = Field([])
    value: str = ""  # the form's: what was chosen, which the quoted passage has to name
    replaces: str = Field("", description="Only if it overturns an entry: that one's ID")
    lasting: bool = Field(False, description="Holds beyond this task")


class Write(Arguments):
    """Add one short entry to the project's documents, in the chat's language."""

    name = "baton_write"
    unoffered = ("decision", "quote", "prose")
    doc: Annotated[Literal["workpaper", "whitepaper", "diary", "memory"], ANY_CASE]
    topic: str
    text: str
    kind: Annotated[Literal["note", "open", "resume", "done", "conflict"], ANY_CASE] = Field(
        "note", description="open: undecided; resume: findings and next step; done: closes the task"
    )
    replaces: str = Field("", description="ID of the entry that it outdates")
    decision: str = ""
    quote: str = ""
    prose: bool = False  # the text is a side turn's whole answer


class Recall(Arguments):
    """Search the project's documents and everything said earlier, also outside this window."""

    name = "baton_recall"
    query: str


OWN_TOOLS: tuple[type[Arguments], ...] = (Decide, Write, Recall)
