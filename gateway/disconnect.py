"""Noticing that a client has left, so that the work for it can stop."""

from starlette.types import Receive


async def disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
