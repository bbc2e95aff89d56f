"""More records than the corpus has, from its sentences, with vectors that need no model."""

import random
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from benchmarks.compare.corpus import SEED, sentences
from benchmarks.compare.vectors import Vectors
from benchmarks.datasets import Row

# With this much, a mixture is as near to its nearest real record (0.81) as the model puts its text.
_NOISE = 0.45


class Recombiner:
    """Record `n` follows the corpus's record `n % len(records)`, so threads and kinds keep their shape.

    Its text is a sentence of that record and one of any other on the same subject or, half the time, on any.
    """

    def __init__(self, records: Sequence[Row], vectors: Vectors) -> None:
        self._records = records
        self._vectors = vectors
        self._by_subject: dict[str, list[int]] = defaultdict(list)
        for place, record in enumerate(records):
            self._by_subject[_subject(record)].append(place)

    def part(self, start: int, end: int) -> tuple[list[Row], Vectors]:
        """The same for the same bounds. Records within the corpus are its own."""
        generator, noise = random.Random(f"{SEED} {start}"), np.random.default_rng([SEED, start])
        rows, vectors = [], np.empty((end - start, self._vectors.shape[1]), np.float32)
        for number in range(start, end):
            lap, place = divmod(number, len(self._records))
            row, vector = self._records[place], self._vectors[place]
            if lap:
                kin = (
                    self._by_subject[_subject(row)] if generator.random() < 0.5 else range(len(self._records))
                )
                other = generator.choice(kin)
                own, added = (generator.choice(sentences(self._records[p]["text"])) for p in (place, other))
                row = _later(row, lap) | {"text": f"{own} {added}", "source": f"r{number}"}
                vector = _unit(len(own) * vector + len(added) * self._vectors[other])
                vector = _unit(vector + _NOISE * _unit(noise.standard_normal(len(vector), np.float32)))
            rows.append(row)
            vectors[number - start] = vector
        return rows, vectors


def _subject(record: Row) -> str:
    """A conversation's topic ends in its number."""
    return record["topic"].rpartition("-")[0] if record["type"] == "message" else record["topic"]


def _later(record: Row, lap: int) -> Row:
    """In a conversation and under a fact key of its own, so that neither grows with the store."""
    moment = datetime.fromisoformat(record["occurredAt"]) + timedelta(hours=lap)
    apart = ["topic"] if record["type"] == "message" else ["factKey"] if "factKey" in record else []
    changed = {name: f"{record[name]}-{lap}" for name in apart}
    return record | changed | {"occurredAt": f"{moment:%Y-%m-%dT%H:%M:%SZ}"}


def _unit(vector: Vectors) -> Vectors:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
