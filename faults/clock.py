"""A time of day that only the product's processes see. The machine's clock is never touched."""

import shutil
import struct
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path


def can_be_shifted() -> bool:
    return shutil.which("cc") is not None


def build_library(folder: Path) -> Path | None:
    """The library to preload, or None if there is no C compiler."""
    if not can_be_shifted():
        return None
    source, library = Path(__file__).with_name("shifted_clock.c"), folder / "shifted_clock.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", "-o", library, source, "-ldl"], check=True)
    return library


class Clock:
    """Every process that follows `file` sees a jump at once."""

    def __init__(self, file: Path) -> None:
        self.file, self.shift, self.jumps = file, timedelta(), 0
        file.write_bytes(bytes(8))

    def set(self, shift: timedelta) -> None:
        """Put it this far ahead of the true time."""
        self.jumps += shift != self.shift
        self.shift = shift
        with self.file.open("r+b") as file:
            file.write(struct.pack("q", int(shift.total_seconds())))

    def jump(self, **duration: float) -> None:
        self.set(self.shift + timedelta(**duration))

    def now(self) -> datetime:
        return datetime.now(UTC) + self.shift
