"""Taking down what the model writes for its successor."""

import re

from aams.pages.workpaper import LONGEST_STEP
from aams.secrets import redact
from checkpoint.chat.chat import Chat
from checkpoint.project import Project
from checkpoint.rituals import floor, task

# The two marks that the instruction asks for.
_TITLE = re.compile(r"\A#+ +(.{3,100})\n+")
_FINISHED = re.compile(r"^\W*FINISHED\W*\Z", re.MULTILINE)


def take_notes(project: Project, chat: Chat, text: str, is_prose: bool, read_until: int) -> str | None:
    """`read_until` is the last message that the model had seen. Returns the workpaper, if they went into one."""
    written = chat.part(task.WorkpaperProgress)
    title = _TITLE.match(text) if is_prose else None
    is_finished = is_prose and bool(_FINISHED.search(text)) and floor.is_answered(project, chat)
    text = _FINISHED.sub("", text[title.end() if title else 0 :]).strip() or text
    if chat.state.parent:  # the task's notes are its parent's
        written.own_notes = [redact(text), *written.own_notes][:2]
        return None
    if is_finished and not task.current_workpaper(project, chat):
        return None  # a question that was looked up and answered needs no workpaper
    name = task.workpaper(project, chat, title[1].strip("* ") if title else "")
    if is_prose or len(text) > LONGEST_STEP:
        project.documents.add_notes(name, text)
    else:
        project.documents.set_resume(name, text)
    written.resumed, written.finished = read_until, is_finished
    return name
