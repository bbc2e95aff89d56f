"""The measurements that run inside a system's process. They are the same code for every system."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.compare.footprint import family_megabytes, peak_megabytes
from benchmarks.compare.systems import Hit, Row, System, Vector
from benchmarks.compare.timing import Figures, time_each

LIMIT = 10
_WARM_UP_SECONDS = 5.0
# Then a cap is overrun by seconds, and not by a minute.
_BATCH_WITH_MODEL = 200


def load(system: System, records: str, vectors: str | None, embed: bool, cap: float | None) -> Figures:
    """With `embed`, the system's model works until the cap. The rest then gets ready vectors, untimed."""
    with Path(records).open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    ready = _read_vectors([system.text_of(row) for row in rows], vectors) if vectors else None
    system.ready = None if embed else ready
    batch = min(system.batch, _BATCH_WITH_MODEL) if embed and system.batch else system.batch or len(rows)
    done, started = 0, time.perf_counter()
    while done < len(rows) and (cap is None or time.perf_counter() - started < cap):
        system.load(rows[done : done + batch])
        done = min(done + batch, len(rows))
    stored = time.perf_counter() - started
    system.catch_up()
    figures = {"stored": stored, "searchable": time.perf_counter() - started}
    if embed:
        system.ready = ready
        for start in range(done, len(rows), batch):
            system.load(rows[start : start + batch])
    return figures | {"done": done, "planned": len(rows), "held": system.count()}


def count(system: System) -> Figures:
    return {"held": system.count()}


def first_answer(system: System, question: str) -> Figures:
    """The clock is one that all processes share."""
    system.search(question, LIMIT)
    return {"at": time.clock_gettime(time.CLOCK_MONOTONIC)}


def search(
    system: System, warm_up: list[str], first: list[str], second: list[str], server: int | None, cap: float
) -> Figures:
    """The two series have different questions, so that the second gains from no cache."""
    found: list[list[str]] = []

    def ask(question: str) -> None:
        found.append([source for hit in system.search(question, LIMIT) for source in hit.sources])

    system.search(warm_up[0], LIMIT)
    time_each(ask, warm_up[1:], _WARM_UP_SECONDS)
    found.clear()
    figures = {"default": time_each(ask, first, cap), "found": found.copy()}
    figures["megabytes"] = peak_megabytes(os.getpid()) + (family_megabytes(server) if server else 0)
    if "kept" in system.modes:
        with _in_mode(system, "kept"):
            ask(warm_up[0])
            figures["kept"] = time_each(ask, second, cap)
    with _given(system, second):
        figures["given"] = time_each(ask, second, cap)
    return figures


def write(system: System, warm_up: Row, series: list[list[Row]], cap: float) -> Figures:
    """Each of the four series has records of its own."""

    def add_and_find(record: Row) -> None:
        system.add(record)
        # Its opening words, as a question would be shorter than its answer.
        system.search(" ".join(record["text"].split()[:10]), LIMIT)

    found_again, default, kept, given = series
    add_and_find(warm_up)
    figures = {"searchable": time_each(add_and_find, found_again, cap)}
    figures["default"] = time_each(system.add, default, cap)
    if "kept" in system.modes:
        with _in_mode(system, "kept"):
            system.embed([warm_up["text"]])
            figures["kept"] = time_each(system.add, kept, cap)
    if system.embeds_on_write:
        with _given(system, [system.text_of(record) for record in given]):
            figures["given"] = time_each(system.add, given, cap)
    return figures


def embed(system: System, texts: list[str], output: str) -> Figures:
    import numpy as np

    np.save(output, np.array(system.embed(texts)))
    return {}


def answer(
    system: System, records: list[Row], questions: list[str], vectors: str | None, limits: list[int]
) -> dict[str, list[list[list[Hit]]]]:
    """By mode and question, the hits at each limit. The vectors are the records', then the questions'."""
    if vectors:
        system.ready = _read_vectors([*map(system.text_of, records), *questions], vectors)
    batch = system.batch or len(records)
    for start in range(0, len(records), batch):
        system.load(records[start : start + batch])
    system.catch_up()
    answers = {}
    for mode in (None, *(mode for mode in system.modes if mode != "kept")):
        with _in_mode(system, mode):
            answers[mode or "default"] = [[system.search(q, limit) for limit in limits] for q in questions]
    return answers


def _read_vectors(texts: Sequence[str], path: str) -> dict[str, Vector]:
    import numpy as np

    return dict(zip(texts, np.load(path), strict=True))


@contextmanager
def _in_mode(system: System, mode: str | None) -> Iterator[None]:
    system.mode = mode
    yield
    system.mode = None


@contextmanager
def _given(system: System, texts: Sequence[str]) -> Iterator[None]:
    system.ready = dict(zip(texts, system.embed(texts), strict=True))
    yield
    system.ready = None
