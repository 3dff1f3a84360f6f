"""Talking to the gateway that serves a project, if one runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from aams.tree import Tree
from gateway.config import ConfigSource
from gateway.launch.lease import find_gateway


@contextmanager
def running_gateway(tree: Tree, source: ConfigSource) -> Iterator[httpx.Client | None]:
    """A client for the project's routes. It waits as long as a ritual takes."""
    keys = [key.secret for client in source.current().clients for key in client.keys]
    headers = {"authorization": f"Bearer {keys[-1]}"} if keys else {}
    with httpx.Client(trust_env=False, headers=headers, timeout=httpx.Timeout(None, connect=5)) as http:
        gateway = find_gateway(tree, http)
        if gateway:
            http.base_url = httpx.URL(gateway.root)
        yield http if gateway else None
