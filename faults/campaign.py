"""Running the scenarios, each with a seed, a folder and processes of its own."""

import tempfile
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from faults.clock import build_library
from faults.findings import StuckError
from faults.processes import forks
from faults.trial import Trial
from tests.services import Postgres, ServiceMissingError

SCENARIOS = (
    "writers",
    "migrations",
    "imports",
    "pushes",
    "publisher",
    "full-disk",
    "read-only",
    "damage",
    "restarts",
    "clocks",
    "limits",
)


@dataclass(frozen=True)
class Outcome:
    """`missing` names the program without which the scenario could not go on."""

    name: str
    seconds: float
    counts: dict[str, int]
    findings: list[str]
    missing: str | None


def run(names: Iterable[str], seed: int, *, full: bool) -> Iterator[Outcome]:
    with ExitStack() as shared:
        folder = Path(shared.enter_context(tempfile.TemporaryDirectory(prefix="teamlore-faults-")))
        # PostgreSQL may run as another user, and is given a small disk beneath it.
        folder.chmod(0o711)
        shared.enter_context(forks(build_library(folder)))

        @cache
        def postgres() -> Postgres:
            cluster: Postgres = shared.enter_context(Postgres(fsync=True, quick=not full))
            return cluster

        for name in names:
            (folder / name).mkdir()
            yield _outcome(name, Trial(f"{seed} {name}", full, folder / name, postgres))


def _outcome(name: str, trial: Trial) -> Outcome:
    start, missing = time.monotonic(), None
    try:
        with trial:
            import_module(f"faults.scenarios.{name.replace('-', '_')}").run(trial)
    except ServiceMissingError as error:
        missing = str(error)
    except StuckError as error:
        trial.findings.append(f"{trial.doing}: stuck: {error}")
    except Exception:
        trial.findings.append(f"{trial.doing}: the scenario broke off:\n{traceback.format_exc()}")
    trial.read_logs()
    return Outcome(name, round(time.monotonic() - start, 1), dict(trial.counts), trial.findings, missing)
