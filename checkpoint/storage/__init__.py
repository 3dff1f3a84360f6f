"""A project's SQLite database and its migrations."""
