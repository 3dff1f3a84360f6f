"""Some clients answer a second read with "unchanged since last read". The first may have left the window."""

from aams.secrets import redact
from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.prompts import render
from checkpoint.window.shortening import head_and_tail


class Stubs(Addon):
    name = "restoring an earlier read"

    def annotate(self, turn: Outgoing) -> Note | None:
        results = [entry for entry in turn.unsent if entry.message and entry.message.role == "tool"]
        stubs = [(number, step) for number, step in self.steps(results) if step.outcome and step.outcome.stub]
        if not stubs or not (unchanged := [entry for entry in results if entry.adjustments.cut is None]):
            return None
        whole, texts = turn.view.whole, {}
        reads = [(n, step) for n, step in self.steps(self.chat.live) if step.outcome and not step.outcome.stub]
        for number, stub in stubs:
            earlier = [(n, step) for n, step in reads if n < number and step.files == stub.files]
            same = [(n, step) for n, step in earlier if step.call.get("function") == stub.call.get("function")]
            for read, step in (same or earlier)[-1:]:
                if step.outcome and read not in whole and number in whole:
                    texts[read] = stub.files[0].path, step.outcome.text
        blocks = []
        for read, (path, text) in texts.items():
            gap = "\n" + render("gap", number=read, can_recall=self.chat.session.offers_tools) + "\n"
            text = head_and_tail(text, min(turn.room, turn.share) // len(texts) - 60, gap)
            blocks.append(render("earlier_read", path=path, text=redact(text)))
        return Note(unchanged[-1], "\n".join(blocks)) if blocks else None
