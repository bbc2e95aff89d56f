"""Putting a file in place so that it survives a crash."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(file: Path, *, private: bool) -> Iterator[Path]:
    """A draft to write, which becomes the file if the block ends well. Until then the file is as it was."""
    with draft_beside(file, private=private) as draft:
        yield draft
        rename_durably(draft, file)


@contextmanager
def draft_beside(file: Path, *, private: bool) -> Iterator[Path]:
    """A new, empty file in the same folder, for the length of the block. If `private`, its owner's alone."""
    draft = file.with_name(f".teamlore-{secrets.token_hex(8)}.draft")
    draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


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
