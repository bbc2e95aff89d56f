"""What a run's figures were measured on."""

import os
import platform
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.compare.processes import ROOT
from benchmarks.compare.timing import time_each


def description() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"Linux, {os.cpu_count()} cores of {processor}, Python {platform.python_version()}"


def commit() -> str:
    asked = ["git", "describe", "--always", "--dirty"]
    return subprocess.run(asked, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def sync_milliseconds(folder: Path) -> float:
    """What this disk alone takes to make a write durable."""
    with TemporaryFile(dir=folder, buffering=0) as file:
        spans = time_each(lambda page: (file.write(page), os.fsync(file.fileno())), [bytes(4096)] * 100, 5)
    return float(spans["p50"])
