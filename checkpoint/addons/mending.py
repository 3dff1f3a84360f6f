"""Mends a call whose arguments have the wrong type, such as a list that was sent as a JSON string."""

import orjson

from checkpoint.addons.addon import Addon, Mend
from checkpoint.conversation.step import Step
from checkpoint.tools.schemas import fits, schema_of, typed


class Mending(Addon):
    name = "mending a call"

    def before_call(self, step: Step) -> Mend | None:
        function = step.call.get("function")
        if not (function and self.chat.frame and (schema := schema_of(function.get("name"), self.chat.frame.tools))):
            return None
        try:
            given = orjson.loads(function["arguments"])
        except orjson.JSONDecodeError:
            return None  # it may have been cut off
        mended = typed(given, schema)
        if mended == given or not (isinstance(mended, dict) and fits(mended, schema)):
            return None
        self.project.event_later(self.chat, "mended", tool=function["name"], how="types")
        return Mend(mended)
