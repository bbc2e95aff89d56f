"""The records, questions and stopwatch that several benchmarks share."""

import random
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.datasets import read_datasets

_SEED = 7
_CALLS = 300
_TYPES = ("fact", "decision", "result")
_AREAS = ("api", "auth", "billing", "cache", "db", "deploy", "queue", "search", "storage", "web")
_ASPECTS = ("backend", "limit", "owner", "port", "region", "timeout", "version")


class Store(NamedTuple):
    home: Path
    url: str

    @property
    def settings(self) -> dict[str, str]:
        return {"TEAMLORE_HOME": str(self.home), "TEAMLORE_DATABASE_URL": self.url}


class Workload:
    """Distinct records of two real texts each, a fifth of them with a fact, and real questions."""

    def __init__(self, folder: Path) -> None:
        datasets = read_datasets(folder)
        self._random = random.Random(_SEED)
        self._texts = [record["text"] for dataset in datasets for record in dataset.records]
        self._made = 0
        asked = [question.question for dataset in datasets for question in dataset.questions]
        self.questions = self._random.sample(asked, min(_CALLS, len(asked)))

    def record(self) -> dict[str, Any]:
        self._made += 1
        choice = self._random.choice
        record = {
            "text": f"{choice(self._texts)} {choice(self._texts)[:80]}",
            "topic": f"{choice(_AREAS)}-{self._made % 20}",
            "type": choice(_TYPES),
            "source": f"note-{self._made}",
        }
        if self._made % 5 == 0:
            key = f"{choice(_AREAS)}.service{self._random.randrange(200)}.{choice(_ASPECTS)}"
            record |= {"fact_key": key, "fact_value": choice("ab")}
        return record


def timed(calls: Iterable[Callable[[], object]]) -> list[float]:
    """Milliseconds for each call."""
    spans = []
    for one in calls:
        started = time.perf_counter()
        one()
        spans.append(1000 * (time.perf_counter() - started))
    return spans
