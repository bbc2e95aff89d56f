"""Backing a whole store up, restoring it, and moving it to PostgreSQL."""
