"""A disk that can be filled or made read-only, and never the machine's own."""

import errno
import os
import resource
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from faults.processes import Process
from faults.trial import Trial

_SIZE = "48m"


class SmallDisk:
    """A tmpfs of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def full(self, spare: int = 0, *running: Process) -> Iterator[None]:
        """With only about `spare` bytes free."""
        ballast = self.folder / "ballast"
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        os.truncate(ballast, max(ballast.stat().st_size - spare, 0))
        try:
            yield
        finally:
            ballast.unlink()

    @contextmanager
    def read_only(self) -> Iterator[None]:
        subprocess.run(["mount", "-o", "remount,ro", self.folder], check=True)
        try:
            yield
        finally:
            subprocess.run(["mount", "-o", "remount,rw", self.folder], check=True)


class SizeLimit:
    """Stands in where nothing can be mounted: no file may grow past the store's log, and `spare` more."""

    def __init__(self, trial: Trial, folder: Path) -> None:
        self._trial, self.folder = trial, folder

    @contextmanager
    def full(self, spare: int = 0, *running: Process) -> Iterator[None]:
        logs = [file.stat().st_size for file in self.folder.rglob("*-wal")]
        # The process's own output is a file too.
        most, usual = max([4096, *logs]) + spare, self._trial.confinement
        self._trial.confinement = replace(usual, file_bytes=most)
        soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        for process in running:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (most, hard))
        try:
            yield
        finally:
            self._trial.confinement = usual
            for process in running:
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (soft, hard))


def new_disk(trial: Trial) -> SmallDisk | SizeLimit:
    """It is unmounted when the trial ends."""
    (folder := trial.new_path("disk")).mkdir()
    mounting = ["mount", "-t", "tmpfs", "-o", f"size={_SIZE},mode=755", "teamlore-faults", str(folder)]
    if os.geteuid() != 0 or subprocess.run(mounting, capture_output=True).returncode:
        trial.count("disks that were a limit on file size")
        return SizeLimit(trial, folder)
    # Lazily, since PostgreSQL may outlive the trial and have files open there.
    trial.callback(lambda: subprocess.run(["umount", "--lazy", folder], check=True))
    trial.count("disks that were a tmpfs")
    return SmallDisk(folder)
