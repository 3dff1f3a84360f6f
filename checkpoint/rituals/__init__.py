"""The side turns in which the model writes the documents, and what code writes whatever the model does."""
