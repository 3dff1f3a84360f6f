"""One context window: its prompt, its size and its life. Pure."""
