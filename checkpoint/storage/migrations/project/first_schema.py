"""Format 0001, the first release. A new database is made from the tables' classes, so this only marks the start."""

revision = "0001"
down_revision = None
