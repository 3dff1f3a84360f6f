"""Alembic's entry point. It runs the revisions on the connection that `Schema.prepare` hands over."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
