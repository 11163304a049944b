"""A project's state in SQLite."""
