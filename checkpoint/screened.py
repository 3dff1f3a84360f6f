"""A model that gets no value which may be a secret, unless that was said to its provider."""

from collections.abc import AsyncGenerator, Callable

from aams.text.plain import with_strings
from aams.tree import Tree
from checkpoint.model import Json, Model, Purpose


class Screened:
    """`is_sent` tells of a value that the client itself sends, which is not Baton's to hold back."""

    def __init__(self, model: Model, tree: Tree, is_sent: Callable[[str], bool] = lambda value: False) -> None:
        self.bare: Model = model.bare if isinstance(model, Screened) else model
        self._recipients, self._is_sent = tree.screen.recipients, is_sent

    @property
    def name(self) -> str:
        return self.bare.name

    @property
    def window(self) -> int:
        return self.bare.window

    @property
    def address(self) -> str:
        return self.bare.address

    @property
    def is_local(self) -> bool:
        return self.bare.is_local

    async def complete(self, body: Json, purpose: Purpose | None = None) -> Json:
        return await self.bare.complete(self._screened(body), purpose)

    def stream(self, body: Json, purpose: Purpose | None = None) -> AsyncGenerator[list[Json], None]:
        return self.bare.stream(self._screened(body), purpose)

    async def shrink(self, window: int) -> None:
        await self.bare.shrink(window)

    async def wait_idle(self, seconds: float) -> bool:
        return await self.bare.wait_idle(seconds)

    async def wait_wanted(self) -> None:
        await self.bare.wait_wanted()

    def _screened(self, body: Json) -> Json:
        if not (unsaid := self._recipients.unsaid(self.address, self.is_local)):
            return body
        messages = with_strings(body["messages"], lambda text: self._recipients.without(text, unsaid, self._is_sent))
        return {**body, "messages": messages}
