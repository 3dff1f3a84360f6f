"""The text of each kind of document: reading it, and small changes to it."""
