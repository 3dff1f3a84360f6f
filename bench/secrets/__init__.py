"""How many secrets stay out of tracked files, how much harmless text is changed, and what that costs."""
