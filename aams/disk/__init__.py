"""Where the files lie, how one is written, and how a change to one shows."""
