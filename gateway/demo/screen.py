"""What the demo shows. All of it comes from the gateway's replies, its log and its files."""

import time

from rich.console import Console
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from aams.tree import Tree
from checkpoint.model import Json
from checkpoint.settings import Settings

_BAR = 20
_COLOURS = {"soft": "yellow", "hard": "dark_orange", "handoff": "red"}


class DemoScreen:
    """`pace` stretches the pauses; 0 leaves them out."""

    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._console = Console(markup=False, highlight=False)
        self._console.width = min(self._console.width, 100)
        self._console.file.reconfigure(errors="replace")  # type: ignore[attr-defined]
        self._full, self._empty = "#." if self._console.options.ascii_only else "█░"

    def opening(self, window: int) -> None:
        marks = Settings()
        self._console.print(
            Panel(
                Text.assemble(
                    ("The model in this demo is scripted.", "bold"),
                    " The gateway, its rituals and the files are real.\n"
                    f"The window is {window:,} tokens. Baton has the model write things down at {marks.soft:.0%} and "
                    f"{marks.hard:.0%}, and at {marks.handoff:.0%} it hands off to a fresh window.",
                ),
                title="Baton",
                title_align="left",
            )
        )
        self._pause(3)

    def heading(self, text: str) -> None:
        self._console.print()
        self._console.rule(text, align="left", style="dim", characters="-")
        self._pause(1)

    def user(self, text: str) -> None:
        self._console.print()
        self._line("you", "cyan", Text(text, "bold"))
        self._pause(0.7)

    def tool(self, name: str, path: str) -> None:
        self._line("", "", Text(f"{name} {path}", "dim"))
        self._pause(0.3)

    def answer(self, text: str, session: int, fill: float) -> None:
        for line in filter(None, text.splitlines()):
            notice = line.startswith("[baton]")
            self._line("" if notice else "model", "green", Text(line, "italic" if notice else ""))
        marks, used = Settings(), round(fill * _BAR)
        colour = next((_COLOURS[r] for r in reversed(_COLOURS) if fill >= getattr(marks, r)), "green")
        bar = (self._full * used, colour), (self._empty * (_BAR - used), "dim")
        self._line("", "", Text.assemble(*bar, (f" {fill:.0%} of session {session}", "dim")))
        self._pause(0.8)

    def events(self, events: list[Json]) -> None:
        """A ritual is logged after what it wrote, and shown before."""
        written: list[Text] = []
        for event in events:
            if event["event"] == "decision":
                written.append(Text.assemble((f"{event['id']} ", "magenta"), event["text"]))
                written.append(Text(f'{event["voice"]}: "{event["quote"]}"', "dim"))
            elif event["event"] == "document":
                written.append(Text.assemble((f"{event['doc']} ", "magenta"), event["text"]))
            elif event["event"] == "ritual":
                colour = _COLOURS[event["ritual"]]
                title = Text(f"at {event['fill']:.0%}, the model writes:", colour)
                self._line(event["ritual"].upper(), f"bold {colour}", Text("\n").join([title, *written]))
                written = []
                self._pause(2.5)
            elif event["event"] == "receipt":
                carried, missing = len(event["carried"]), len(event["missing"])
                self._line("receipt", "red", Text(f"{carried} decisions are in the fresh window, {missing} missing"))
                self._pause(1)

    def files(self, tree: Tree) -> None:
        self.heading("The files that the chat left")
        documents = tree.documents()
        for path in (path for path in documents if path.parent == tree.workpapers):
            self._console.print(Panel(Text(tree.read(path).strip()), title=Text(path.name), title_align="left"))
        self._console.print(f"\nIn {tree.project}:", soft_wrap=True)
        for path in (*documents, *sorted(tree.logs.rglob("*.md"))):
            self._console.print(f"  {tree.relative(path)}", soft_wrap=True)
        self._console.print(Text.assemble("\nWith your own model: ", ("baton run opencode", "bold"), " in a project."))

    def _line(self, label: str, style: str, text: Text) -> None:
        grid = Table.grid(Column(width=7, justify="right", style=style), Column(overflow="fold"), padding=(0, 2))
        grid.add_row(label, text)
        self._console.print(grid)

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds * self._pace)
