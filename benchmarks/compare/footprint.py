"""Memory as Linux reports it, and the size of a folder. A megabyte is a million bytes."""

import re
from contextlib import suppress
from pathlib import Path


def peak_megabytes(process: int) -> float:
    """The most that it has held in memory, mapped files included."""
    return _megabytes(process, "status", "VmHWM")


def family_megabytes(process: int) -> float:
    """What a server and its children hold now. A page that they share counts once."""
    total = 0.0
    for member in (process, *children_of(process)):
        with suppress(FileNotFoundError, ProcessLookupError):
            total += _megabytes(member, "smaps_rollup", "Pss")
    return total


def children_of(process: int) -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if f"\nPPid:\t{process}\n" in status.read_text():
                children.append(int(status.parent.name))
    return children


def folder_megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def _megabytes(process: int, file: str, field: str) -> float:
    found = re.search(rf"^{field}:\s+(\d+) kB", Path(f"/proc/{process}/{file}").read_text(), re.MULTILINE)
    return int(found[1]) * 1024 / 1e6 if found else 0.0
