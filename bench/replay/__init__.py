"""A recorded coding chat, replayed through the gateway against the strict scripted server."""
