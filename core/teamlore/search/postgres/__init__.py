"""Search from indexes in PostgreSQL, which the migration `0003_search` defines and its triggers keep."""
