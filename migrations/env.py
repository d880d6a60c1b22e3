"""Alembic runs this on the connection that `pilot.store.upgrade` hands it."""

from alembic import context

from pilot.store.tables import Table

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Table.metadata, render_as_batch=True
)
context.run_migrations()
