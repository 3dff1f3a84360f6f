"""What a tool call does, by the tool's name and arguments. This is the one table of the clients' tool names."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from aams.records import Action, Touch
from checkpoint.conversation.step import Step
from checkpoint.model import Json
from gateway.clients.patches import patched
from gateway.clients.paths import is_windows, placed, under
from gateway.clients.programs import programs_in
from gateway.clients.shell import changed_by, run_by
from gateway.clients.todos import todos_in
from gateway.codec import dig, dumps, object_in, objects, string

# Names are compared in lower case and without separators: `read_file`, `readFile` and `ReadFile` are one tool.
_NAMES = {
    "read": "read readfile readfiles readmanyfiles readtextfile view viewfile viewimage openfile notebookread",
    "created": "create createfile createnewfile",
    "written": "write writefile writetofile savefile",
    "edited": "edit editfile editexistingfile multiedit notebookedit replace replaceinfile strreplace searchreplace "
    "searchandreplace singlefindandreplace insert insertcontent applydiff appendfile editor "
    "replacestringinfile multireplacestringinfile inserteditintofile",
    "deleted": "deletefile removefile",
    "move": "movefile renamefile movepath",
    "editor": "strreplaceeditor strreplacebasededittool texteditor",  # their `command` names the action
    "patch": "applypatch patch",
    "shell": "bash sh shell powershell localshell terminal shellcommand execcommand executecommand executebash "
    "runcommand runshellcommand runterminalcmd runterminalcommand runinterminal",
    "poll": "writestdin",
    "todos": "todos todowrite writetodos updateplan updatetodolist managetodolist",
    "todo": "taskcreate taskupdate",
    "question": "question askuserquestion askuser requestuserinput askfollowupquestion askquestion",
    "skill": "skill skills useskill activateskill loadskill",
    "subagent": "task agent subagent runsubagent spawnagent",
    "wait": "waitagent",
    "enter": "enterplanmode planenter",
    "exit": "exitplanmode planexit",
}
_PURPOSES = {name: purpose for purpose, names in _NAMES.items() for name in names.split()}
_ACTIONS: tuple[Action, ...] = ("read", "created", "written", "edited", "deleted")
_PATH_KEYS = ("filePath", "file_path", "path", "filepath", "absolute_path", "notebook_path", "target_file", "filename")
_OLD_TEXT_KEYS = ("oldString", "old_string", "oldText", "old_text", "old_str", "before")
_LONGEST_SUBJECT = 200


@lru_cache(maxsize=512)
def plain(name: str) -> str:
    """A tool's name without the `server__` that MCP clients and Codex put before it."""
    return re.sub(r"[^a-z]", "", name.rpartition("__")[2].lower())


def name_of(call: Json) -> str:
    return string(dig(call, "function", "name"))


def purpose_of(call: Json) -> str | None:
    return _PURPOSES.get(plain(name_of(call)))


def arguments_of(call: Json) -> Json:
    """A call's arguments, which are empty if they can't be read."""
    return object_in(dig(call, "function", "arguments"))


def written_call(name: str, arguments: Json) -> Json:
    """The call that stands for one which a model wrote into its reply's text."""
    return {"id": "", "function": {"name": name, "arguments": dumps(arguments).decode()}}


def questions_in(arguments: Json) -> list[Json]:
    return [asked for asked in objects(arguments.get("questions")) or [arguments] if string(asked.get("question"))]


def step_of(call: Json, folder: str | None) -> Step:
    purpose = purpose_of(call)
    arguments = arguments_of(call) if purpose else {}
    if workdir := _text(arguments, "workdir", "cwd", "working_directory", "directory", "dir_path"):
        folder = under(folder, workdir)
    match purpose:
        case "shell" if command := _command(arguments):
            on_windows = is_windows(folder) or plain(name_of(call)) == "powershell"
            programs = programs_in(command, on_windows)
            files = placed(folder, run_by(command, on_windows))
            changes = tuple(one.path for one in placed(folder, changed_by(command, on_windows)) if one not in files)
            step = Step(call, "command", files, command, programs.run, programs.commands, changes)
            return replace(step, hides_status=programs.hides_status, acts=programs.acts)
        case "poll":
            return Step(call, job=str(arguments.get("session_id", "")))
        case "todos" | "todo" if (todos := todos_in(arguments, single=purpose == "todo")) is not None:
            return Step(call, "plan", todos=todos, whole_list=purpose == "todos" and arguments.get("merge") is not True)
        case "question":
            return Step(call, "question", subject="\n".join(asked["question"] for asked in questions_in(arguments)))
        case "skill":
            return Step(call, "skill", subject=_subject(arguments, "name", "skill", "skill_name", "id", "command"))
        case "subagent" if task := _subject(arguments, "description", "task_name", "task", "prompt", "message"):
            return Step(call, "subagent", subject=task)
        case "enter" | "exit":
            return Step(call, "mode", subject="plan" if purpose == "enter" else "")
    files = placed(folder, _touches(purpose, arguments))
    edits = objects(arguments.get("edits")) or objects(arguments.get("replacements")) or [arguments]
    replaced = tuple(filter(None, (_text(edit, *_OLD_TEXT_KEYS) for edit in edits)))
    return Step(call, "files" if files else "other", files, replaced=replaced)


def _command(arguments: Json) -> str:
    command = arguments.get("command") or arguments.get("cmd")
    if not isinstance(command, list) or not all(isinstance(word, str) for word in command):
        return string(command)
    return str(command[2]) if command[:2] in (["bash", "-lc"], ["zsh", "-lc"]) and command[2:] else shlex.join(command)


def _touches(purpose: str | None, arguments: Json) -> Iterator[Touch]:
    if purpose == "editor":
        purpose = _PURPOSES.get(plain(_text(arguments, "command")))
    if purpose == "patch":
        yield from patched(_text(arguments, "input", "patchText", "patch", "diff"))
    elif purpose == "move":
        yield Touch(_text(arguments, "source", "source_path", "old_path", "from"), "deleted")
        yield Touch(_text(arguments, "destination", "destination_path", "new_path", "to"), "written")
    elif purpose in _ACTIONS:
        several = arguments.get("paths")
        if not isinstance(several, list):
            several = [_text(edit, *_PATH_KEYS) for edit in objects(arguments.get("replacements")) or [arguments]]
        for path in several:
            yield Touch(string(path), purpose)


def _subject(arguments: Json, *keys: str) -> str:
    return _text(arguments, *keys).strip().partition("\n")[0][:_LONGEST_SUBJECT]


def _text(arguments: Json, *keys: str) -> str:
    return next(filter(None, (string(arguments.get(key)) for key in keys)), "")
