"""The tools that the curator's model is offered. `Actions` has a method of each one's name."""

from typing import Annotated

from pydantic import AliasChoices, Field

from checkpoint.tools.arguments import Arguments, Texts
from checkpoint.tools.forms import FormField, form_of, list_of
from checkpoint.tools.own import Checks
from checkpoint.tools.text_calls import Form
from checkpoint.tools.toolbox import ToolCall

# The aliases are what models call an argument when they don't read the schema.
_TEXT_NAMES = ("text", "content", "rule", "fact", "memory", "skill", "entry")
Text = Annotated[str, Field(validation_alias=AliasChoices(*_TEXT_NAMES))]
Type = Annotated[str, Field(validation_alias=AliasChoices("type", "kind", "category", "memory_type"))]
Place = Annotated[str, Field(validation_alias=AliasChoices("path", "file", "filename"))]


class AddMemory(Checks):
    """Remember one thing. type: user, feedback or context. quote: the user's words for it. \
replaces: an entry that it overturns."""

    name = "add_memory"
    type: Type = "feedback"
    text: Text = ""
    quote: str = ""
    replaces: str = ""


class Merge(Arguments):
    """Keep one of several entries that say the same."""

    name = "merge"
    ids: Texts


class Supersede(Arguments):
    """Entry `id` is overturned by entry `by`."""

    name = "supersede"
    id: str
    by: str


class Retire(Arguments):
    """An entry no longer holds. quote: the user's words for that."""

    name = "retire"
    id: str
    quote: str = ""


class Classify(Arguments):
    """Give an entry its type: user, feedback or context."""

    name = "classify"
    id: str
    type: Type


class AddSkill(Arguments):
    """Distil entries into one short principle, in the user's terms. It replaces them in the prompt."""

    name = "add_skill"
    text: Text = ""
    covers: Texts = Field([])


class AppendRule(AddSkill):
    """Propose a lasting constraint, from the entries it covers."""

    name = "append_rule"


class ReportCodeCandidate(Checks):
    """Name a script, lint rule or hook that should enforce what these entries ask for."""

    name = "report_code_candidate"
    text: Text = ""
    evidence: Texts


class SearchMemory(Arguments):
    """List entries that match."""

    name = "search_memory"
    query: str


class ReadMessages(Arguments):
    """Read a chat, after a message number."""

    name = "read_messages"
    chat: str = ""
    after: int = Field(0, lt=10**17)


class ReadFile(Arguments):
    """Read a document, or list them."""

    name = "read_file"
    path: Place = ""
    line: int = 1


class WriteFile(Arguments):
    """Write a new skill in TOOLS/skills/."""

    name = "write_file"
    path: Place
    content: str = Field("", validation_alias=AliasChoices("content", *_TEXT_NAMES))


class Done(Arguments):
    """Finish."""

    name = "done"


TOOLS: tuple[type[Arguments], ...] = (
    AddMemory,
    Merge,
    Supersede,
    Retire,
    Classify,
    AddSkill,
    AppendRule,
    ReportCodeCandidate,
    SearchMemory,
    ReadMessages,
    ReadFile,
    WriteFile,
    Done,
)


def form_for(job: str) -> Form:
    """The same calls, for a model that can't make them."""
    kinds = {"type": "string", "enum": ["feedback", "user", "context"]}

    def field(tool: type[Arguments], arguments: str, most: int, required: bool = False) -> FormField:
        optional = "protects forbids requires" if issubclass(tool, Checks) else ""
        return FormField(
            list_of(tool, most, arguments, optional, type=kinds), lambda item: ToolCall(tool.name, item), required
        )

    if job != "entries":
        return form_of({"memory": field(AddMemory, "quote type", 12, required=True)})
    fields = {
        "same": field(Merge, "ids", 8, required=True),
        "replaced": field(Supersede, "id by", 8, required=True),
        "types": field(Classify, "id type", 12),
        "skills": field(AddSkill, "text covers", 3),
        "rules": field(AppendRule, "text covers", 3),
        "code": field(ReportCodeCandidate, "text evidence", 3),
    }
    return form_of(fields)
