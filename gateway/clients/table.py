"""Clients that differ from another only by fixed strings, which follow their source. `Client` explains the columns."""

from checkpoint.conversation.request import text_of
from gateway.clients.cline import Cline
from gateway.clients.generic import Client
from gateway.clients.layout import Layout
from gateway.clients.opencode import OpenCode
from gateway.clients.request import ClientRequest


class Crush(Client):
    name = "crush"
    agents = ("charm-crush/",)
    prompts = ("You are Crush,", "You are summarizing a conversation to preserve context")
    side_prompts = ("You will generate a short title based on the first message",)
    compaction = ("Provide a detailed summary of our conversation above.",)
    synthetic = ("The previous session was interrupted because it got too long",)
    elements = ("system_reminder",)
    attached = r"\n<system_info>The files below have been attached by the user.*"


class Pi(Client):
    name = "pi"
    prompts = ("You are an expert coding assistant operating inside pi",)
    side_prompts = ("You are a context summarization assistant.",)
    synthetic = ("The conversation history before this point was compacted", "The following is a summary of a branch")
    attached = r"\ARan `[^\n]*`\n(?:```\n|\(no output\)).*"
    tells_failure = ("bash",)


class CopilotChat(Client):
    name = "copilot"
    agents = ("githubcopilotchat/",)
    prompts = ("You are an expert AI programming assistant, working with a user in the VS Code editor",)
    side_prompts = ("You are an expert in crafting pithy titles", "Your task is to create a comprehensive, detailed")
    elements = (
        *("environment_info", "workspace_info", "editorContext", "reminderInstructions"),
        *("additional_skills_reminder", "conversation-summary"),
    )
    wrappers = ("userRequest",)
    attached = r"(?m)^(?:<attachments>\n.*</attachments>|<context>\nThe current date is .*?</context>)\s*"


class Roo(Cline):
    name = "roo"
    prompts = ("You are Roo",)


class KiloExtension(Cline):
    name = "kilo"
    prompts = ("You are Kilo Code",)


class Kilo(OpenCode):
    name = "kilo"
    agents = ("kilo-code/",)
    own_header = ""


class Goose(Client):
    name = "goose"
    prompts = ("You are a general-purpose AI agent called goose",)
    elements = ("info-msg",)
    tells_failure = ("shell",)

    @classmethod
    def layout(cls, request: ClientRequest) -> Layout:
        """Goose puts a note before the newest reply, and takes it out again for the next request."""
        messages = request.rest
        replies = (n for n in reversed(range(1, len(messages))) if messages[n].get("role") == "assistant")
        if reply := next(replies, 0):
            note = messages[reply - 1]
            if note.get("role") == "user" and text_of(note).startswith("<info-msg>") and not cls().words(note):
                return Layout(messages[: reply - 1] + messages[reply:], trailer=[note])
        return Layout(messages)


ROWS = (Crush, Pi, CopilotChat, Roo, KiloExtension, Kilo, Goose)
