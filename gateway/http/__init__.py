"""The routes that clients call, and a turn as an HTTP response."""
