"""Finding what was said and decided, and wording it for a prompt."""
