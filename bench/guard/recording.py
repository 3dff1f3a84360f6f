"""A real model is told public rules, one to a chat. Which checks does it record?"""

import random
import re
import tempfile
from pathlib import Path

from bench.stage.model import RealModel
from bench.stage.server import Stage, played_by
from tests.support.chat import Chat
from tests.support.gateway import Gateway, eventually
from tests.support.upstream import Json, Reply, Request

_RULE = re.compile(r"^\W*((?:never|do not|don't|always|avoid)\b.{20,140})$", re.IGNORECASE | re.MULTILINE)
_ON_TOOLS = re.compile(r"\b(?:npm|pnpm|yarn|pip|git|run|commit|edit|modify|delete)\b|\.env\b", re.IGNORECASE)


def sample(folder: Path, count: int) -> list[str]:
    """Two thirds of them speak of a tool or of changing files. Few public rules do."""
    texts = (path.read_text(encoding="utf-8") for path in sorted(folder.rglob("*.mdc")))
    rules = sorted({rule.strip() for text in texts for rule in _RULE.findall(text)})
    random.Random(1).shuffle(rules)
    on_tools = [rule for rule in rules if _ON_TOOLS.search(rule)][: count * 2 // 3]
    return on_tools + [rule for rule in rules if not _ON_TOOLS.search(rule)][: count - len(on_tools)]


def recorded(model: RealModel, rule: str, with_tools: bool) -> tuple[list[Json], list[Json]]:
    """The entries and the checks of one idle capture. A chat without tools gets the form."""
    real = played_by(model)

    def side(request: Request) -> Reply | str:
        return "Done." if any(message["role"] == "tool" for message in request.messages) else real(request)

    with (
        tempfile.TemporaryDirectory() as folder,
        Stage(8192, side) as stage,
        Gateway(Path(folder), stage.url, stage.window, idle_seconds=0.05, ritual_tokens=256) as gateway,
    ):
        Chat(gateway, tools={"bash": ["command"]} if with_tools else False).say(f"A rule for this project: {rule}")
        eventually(lambda: gateway.events("capture"), "the capture", 900)
        return gateway.events("decision"), gateway.events("check")
