"""The SQLite store: its schema, its migrations and its repositories. All SQL is in this package."""
