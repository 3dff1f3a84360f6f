"""The model servers behind the gateway."""

from gateway.providers.route import Route
from gateway.providers.upstreams import Upstreams

__all__ = ["Route", "Upstreams"]
