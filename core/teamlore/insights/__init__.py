"""What people read of a workspace beyond the nine operations. None of it is public API."""
