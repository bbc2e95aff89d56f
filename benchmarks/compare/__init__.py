"""Teamlore beside Mem0, Chroma and MemPalace, in one run. docs/comparison.md gives the method."""
