"""Keeps the documents out of the way of the agent's git commands, and in its commits."""

from dataclasses import dataclass

from checkpoint.addons.addon import Addon
from checkpoint.chat.chat import Chat
from checkpoint.conversation.step import Step
from checkpoint.project import Project
from checkpoint.storage.parts import part

_RECORDING = ("add", "commit")
_DISCARDING = ("reset", "restore", "clean")
_NEEDING_A_CLEAN_TREE = (
    "stash",
    "checkout",
    "switch",
    "merge",
    "rebase",
    "pull",
    "cherry-pick",
    "revert",
    "bisect",
    "am",
)


@part("git")
@dataclass
class RunningGit:
    """The agent's git command, from its call to the chat's next request."""

    verb: str = ""
    commits: bool = False
    discards: bool = False


class GitCommands(Addon):
    name = "making way for git"

    def before_call(self, step: Step) -> None:
        tree = self.project.tree
        commands = [words for words in map(_as_git, step.commands) if words]
        if not (commands and tree.files.git):
            return
        running, verbs = self.chat.part(RunningGit), [words[0] for words in commands]
        with tree.changing_files():
            # Live state alone makes no commit.
            if verbs[0] in _RECORDING and (step.files or step.changes or tree.files.has_other_changes()):
                self.project.rest(self.chat)
            elif verbs[0] in _NEEDING_A_CLEAN_TREE and not tree.files.git.is_under_way:
                tree.files.withdraw()
            tree.files.begin_command(may_stash="stash" in verbs)
        running.verb = verbs[0]
        running.commits |= "commit" in verbs
        running.discards |= any(verb in (*_DISCARDING, "stash") for verb in verbs)


def look_after_git(project: Project, chat: Chat) -> None:
    """At a turn's start, repair what git or a person has done to the files that Baton wrote."""
    with project.guarded(chat, "looking over the files"):
        for tree in dict.fromkeys([project.tree, project.tree.main]):
            tree.notice_discards(by_git=chat.part(RunningGit).discards)


def after_git(project: Project, chat: Chat) -> None:
    """The command has ended, so what it held up is written. But a commit leaves nothing of Baton's in the way."""
    running, tree = chat.part(RunningGit), project.tree
    with project.guarded(chat, "writing the documents"), tree.changing_files():
        if running.verb:
            tree.files.end_command()
        if running.commits and tree.files.git and not tree.files.git.is_under_way:
            tree.files.withdraw(untracked=False)
            tree.files.end_command(due=False)
        elif tree.files.is_due:
            project.rest(chat)
    running.verb, running.commits, running.discards = "", False, False


def _as_git(words: tuple[str, ...]) -> tuple[str, ...]:
    """The words after `git`, if the command changes the checkout. A checkout of files is named `restore`."""
    verb, rest = words[1] if words[0] == "git" and words[1:] else "", set(words[2:])
    if verb == "checkout" and not rest.isdisjoint({"--", ".", "-f", "--force"}):
        return ("restore", *words[2:])
    only_looks = verb == "stash" and not rest.isdisjoint({"list", "show"})
    only_branches = verb in ("checkout", "switch") and len(words) == 4 and words[2] in ("-b", "-c")
    is_known = verb in (*_RECORDING, *_DISCARDING, *_NEEDING_A_CLEAN_TREE)
    return words[1:] if is_known and not (only_looks or only_branches) else ()
