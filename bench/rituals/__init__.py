"""What a real model writes in its rituals, and whether they keep the server's cache."""
