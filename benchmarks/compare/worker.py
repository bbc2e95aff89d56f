"""One probe of one system, in a process of its own. It reads a job, and writes the figures beside it."""

import json
import socket
import sys
from pathlib import Path
from typing import Any

from benchmarks.compare import probes
from benchmarks.compare.systems import Place, open_system


def _refuse_the_network() -> list[object]:
    """Gives the list of what was tried, because a telemetry client would swallow the error."""
    attempts: list[object] = []

    def refuse(*arguments: Any, **_: Any) -> Any:
        attempts.append(arguments)
        raise OSError("The comparison allows no use of the network.")

    socket.getaddrinfo = socket.socket.connect = socket.socket.connect_ex = refuse
    return attempts


def main() -> None:
    path = Path(sys.argv[1])
    job = json.loads(path.read_text(encoding="utf-8"))
    place = Place(Path(job["folder"]), job["database_url"], job["weights"])
    attempts = [] if place.database_url else _refuse_the_network()
    system = open_system(job["system"], place)
    figures = getattr(probes, job["probe"])(system, **job["arguments"])
    system.close()
    if attempts:
        sys.exit(f"It tried to use the network: {attempts[0]}")
    path.with_suffix(".out").write_text(json.dumps(figures), encoding="utf-8")


if __name__ == "__main__":
    main()
