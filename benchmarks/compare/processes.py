"""Starting a worker in the environment of its system."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.compare import peers
from benchmarks.compare.systems import Place
from benchmarks.compare.timing import Figures

ROOT = Path(__file__).resolve().parents[2]


class StepError(Exception):
    """A step has no figures. The text is one line for the table's notes."""


class OutOfTimeError(StepError):
    """That is a result, and not a fault of the run."""


class Launcher:
    def __init__(self, peers_python: Path, peers_home: Path, patience: float) -> None:
        """A peer's process is ended after `patience` seconds, in case one call outlasts every cap."""
        self.peers_python = peers_python
        self.peers_home = peers_home
        self._patience = patience

    def run(self, system: str, place: Place, probe: str, **arguments: Any) -> Figures:
        is_peer = system in peers.PEERS
        job = {**place._asdict(), "system": system if is_peer else "teamlore", "probe": probe}
        place.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as folder:
            path = Path(folder, "job.json")
            path.write_text(json.dumps(job | {"arguments": arguments}, default=str), encoding="utf-8")
            started = time.clock_gettime(time.CLOCK_MONOTONIC)
            try:
                done = subprocess.run(
                    [self.peers_python if is_peer else sys.executable, "-m", f"{__package__}.worker", path],
                    cwd=ROOT,
                    env=peers.environment(self.peers_home) if is_peer else None,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    text=True,
                    timeout=self._patience if is_peer else None,
                )
            except subprocess.TimeoutExpired:
                raise OutOfTimeError(f"stopped after {self._patience:,.0f} s") from None
            if done.returncode:
                print(done.stderr, file=sys.stderr)
                last_line = done.stderr.partition("Exception ignored")[0].strip().rpartition("\n")[2]
                raise StepError(f"exit status {done.returncode}: {last_line[:200]}")
            figures: Figures = json.loads(path.with_suffix(".out").read_text(encoding="utf-8"))
        if "at" in figures:
            return {"milliseconds": 1000 * (figures["at"] - started)}
        return figures
