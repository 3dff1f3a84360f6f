"""How Baton copes with ten times the usual size."""
