"""Putting a file in place so that it survives a crash."""

import os
from contextlib import suppress
from pathlib import Path


def rename_durably(draft: Path, file: Path) -> None:
    """After a power cut the name leads to the whole draft, or to what it led to before."""
    with draft.open("r+b") as written:
        os.fsync(written.fileno())
    draft.replace(file)
    # Windows cannot open a folder, and some network file systems cannot sync one.
    with suppress(OSError):
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
