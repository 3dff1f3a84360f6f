"""Setting clients up to talk to the gateway, and running them."""
