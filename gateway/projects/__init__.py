"""The projects that a gateway serves."""
