"""What is read the same way from every client. Each known client overrides what it does differently."""

import re
from collections.abc import Sequence
from typing import ClassVar
from urllib.parse import unquote

from checkpoint.conversation.request import Conversation, Reader, calls_of, text_of
from checkpoint.conversation.step import Step
from checkpoint.model import Json
from gateway.clients.announcements import instructions_in, modes_in, notifications_in, skills_in
from gateway.clients.answers import answer_in
from gateway.clients.calls import name_of, purpose_of, step_of
from gateway.clients.layout import Layout, before_instruction
from gateway.clients.paths import is_absolute
from gateway.clients.request import ClientRequest, parts_of, safe_id
from gateway.clients.results import approved_plan, codex_report, divided, ends_as_clients, finish
from gateway.clients.wrappers import typed_in
from gateway.codec import object_in

SUMMARY = "<baton-summary"
_FOLDER = re.compile(r"^[ \t-]*(?:\d+\. )?(?:Primary |Current )?[Ww]orking [Dd]irectory: *(.+)", re.MULTILINE)


class Client(Reader):
    chat_headers: ClassVar[tuple[str, ...]] = (
        "x-session-id",
        "x-session-affinity",
        "session-id",
        "session_id",
        "x-conversation-id",
    )
    parent_headers: ClassVar[tuple[str, ...]] = ("x-parent-session-id",)
    # A request is this client's if its user agent or its system prompt begins so, or if it has this header.
    agents: ClassVar[tuple[str, ...]] = ()
    prompts: ClassVar[tuple[str, ...]] = ()
    own_header: ClassVar[str] = ""
    side_prompts: ClassVar[tuple[str, ...]] = ()  # how the system prompts of its side requests begin
    compaction: ClassVar[tuple[str, ...]] = ()  # how the message begins that asks for a summary of those before it
    # What it adds to `user` messages. All other text is the person's.
    synthetic: ClassVar[tuple[str, ...]] = ()  # how the parts begin that it writes whole
    elements: ClassVar[tuple[str, ...]] = ()  # tags around its own text
    wrappers: ClassVar[tuple[str, ...]] = ()  # tags around the person's text
    attached: ClassVar[str] = ""  # a pattern for the files that it puts into the person's text
    # Tools, by name.
    tells_failure: ClassVar[tuple[str, ...]] = ()  # every failure has a known form, so any other result has passed
    frames_output: ClassVar[tuple[str, ...]] = ()  # no result begins with the text of a file or a program

    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder

    @classmethod
    def claims(cls, request: ClientRequest) -> bool:
        named = request.agent.startswith(cls.agents) or cls.own_header in request.headers
        return named or request.system.startswith(cls.prompts + cls.side_prompts)

    @classmethod
    def read(cls, request: ClientRequest) -> Conversation:
        layout = cls.layout(request)
        preamble = [*request.leading, *layout.fixed]
        messages = [*preamble, *layout.history, *layout.trailer]
        named = unquote(request.header("x-baton-folder") or "") or cls.announced(request, layout) or ""
        folder = named if is_absolute(named) and named.isprintable() else None
        chat = safe_id(request.header("x-baton-chat") or cls.chat(request))
        parent = safe_id(request.header("x-baton-parent") or cls.parent(request))
        return Conversation(
            body=request.body if layout.history is request.rest else request.body | {"messages": messages},
            preamble=preamble,
            history=layout.history,
            trailer=list(layout.trailer),
            reader=cls(folder),
            kind=layout.kind,
            chat=chat,
            parent=parent if parent != chat else None,
            folder=folder,
        )

    @classmethod
    def layout(cls, request: ClientRequest) -> Layout:
        if request.system.startswith(cls.side_prompts):
            return Layout(request.rest, "side")
        if request.ends_with(cls.compaction):
            history, trailer = before_instruction(request.rest, cls.compaction)
            return Layout(history, "compaction", trailer=trailer)
        return Layout(request.rest)

    @classmethod
    def chat(cls, request: ClientRequest) -> str | None:
        return request.header(*cls.chat_headers)

    @classmethod
    def parent(cls, request: ClientRequest) -> str | None:
        return request.header(*cls.parent_headers)

    @classmethod
    def announced(cls, request: ClientRequest, layout: Layout) -> str | None:
        """The working directory, from text that the client wrote."""
        return folder_in(request.system)

    def words(self, message: Json) -> str:
        parts = self.typed_parts(parts_of(message))
        if any(SUMMARY in part for part in parts):
            return ""
        typed = []
        for part in parts:
            if self.attached:
                part = re.sub(self.attached, "", part, flags=re.DOTALL)
            part = typed_in(part, self.elements, self.wrappers)
            if part.strip() and not part.lstrip().startswith(self.synthetic):
                typed.append(part)
        return "\n".join(typed)

    def typed_parts(self, parts: list[str]) -> list[str]:
        """The parts that may be the person's, for clients whose additions are known by their place."""
        return parts

    def steps(self, message: Json) -> list[Step]:
        return [step_of(call, self.folder) for call in calls_of(message)]

    def finished(self, pending: Sequence[Step], message: Json) -> list[Step]:
        role = message.get("role")
        if role in ("tool", "function"):
            answered = (step for step in pending if step.call.get("id") == message.get("tool_call_id"))
            return self.ended(next(answered, None), text_of(message))
        steps: list[Step] = []
        for part in self.own_parts(parts_of(message)):
            steps += [*modes_in(part, bare=role != "user"), *skills_in(part, pending), *notifications_in(part)]
            steps += instructions_in(part) if pending else ()
        return steps

    def own_parts(self, parts: list[str]) -> list[str]:
        """The parts that may be the client's own, which those that hold an attached file are not."""
        return parts

    def ended(self, step: Step | None, text: str) -> list[Step]:
        """The step that `text` is the result of, and what else the client tells in it."""
        if step is None:
            return []
        result = divided(text)
        steps = [done] if (done := finish(step, result, name_of(step.call) in self.tells_failure)) else []
        steps += approved_plan(step, result)
        if purpose_of(step.call) == "wait":
            for agent, status in object_in(object_in(text).get("status")).items():
                steps += codex_report(agent, status)
        for reminder in result.reminders:
            steps += notifications_in(reminder)
            steps += modes_in(reminder) if ends_as_clients(step, result) else ()
            # OpenCode closes a file's text, so that nothing in the file can stand after it.
            is_after_file = step.kind == "files" and result.text.rstrip().endswith(("</content>", "</file>"))
            steps += instructions_in(reminder) if is_after_file or ends_as_clients(step, result) else ()
        return steps

    def answer(self, call: Json, result: Json) -> str:
        return answer_in(call, text_of(result), self.frames_output)


def folder_in(prompt: str) -> str | None:
    """The first mention counts: a project's own instructions come later in a prompt."""
    found = _FOLDER.search(prompt)
    return found[1].strip() if found else None


def enclosed(tag: str, text: str) -> str:
    """Put a summary in the element that a client looks for, which nothing in the text may close early."""
    return f"<{tag}>\n{text.replace(f'</{tag}>', f'< /{tag}>')}\n</{tag}>"
