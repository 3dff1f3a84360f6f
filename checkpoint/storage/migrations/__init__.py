"""Alembic's revisions, in a folder for each database that has had more than one format.

To change a table, add a revision there and to the database's `Schema`. What a released revision does never changes.
"""
