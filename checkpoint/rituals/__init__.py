"""The side turns in which the model writes the documents, and the floor that code lays under them."""
