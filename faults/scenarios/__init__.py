"""One module for each kind of fault. Its `run` brings the fault about and has the outcome checked."""
