"""Carrying out a plan's steps."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import anyio
import numpy as np

from benchmarks.compare.agents import in_a_crowd, through_mcp
from benchmarks.compare.corpus import RECORDS, Corpus, load_corpus, write_records
from benchmarks.compare.peers import PEERS
from benchmarks.compare.places import Stores
from benchmarks.compare.plan import POSTGRES, TEAMLORE, Plan, Step, steps_of
from benchmarks.compare.processes import Launcher, OutOfTimeError, StepError
from benchmarks.compare.quality import measure_quality
from benchmarks.compare.recombining import Recombiner
from benchmarks.compare.results import Results
from benchmarks.compare.timing import Figures, summary
from benchmarks.compare.upkeep import move, upkeep
from benchmarks.compare.vectors import ready_vectors
from benchmarks.datasets import LabelledQuestion, read_datasets

_WARM_UP = 20
_SMALLEST_PART = 2_000
_WITHOUT_A_STORE = ("quality", "load", "crowd")


class Run:
    def __init__(self, plan: Plan, results: Results, launcher: Launcher, cache: Path, data: Path) -> None:
        self._plan = plan
        self._results = results
        self._launcher = launcher
        self._cache = cache
        self._data = data
        self._stores = Stores(results.path.parent / "stores")

    @cached_property
    def _corpus(self) -> Corpus:
        return load_corpus(self._cache / "corpus")

    def carry_out(self, steps: Iterable[Step], about: Figures) -> None:
        """Those that are not done, each after its load. `about` is saved with each."""
        for step in steps:
            if self._results.is_done(step):
                continue
            if load := self._load_before(step):
                if not self._stores.exists(*load[:2]) and "failed" not in self._results.of(load):
                    self._results.put(load, None)
                if "failed" not in self._results.of(load):
                    self.carry_out([load], about)
            print(f"{step} ... ", end="", file=sys.stderr, flush=True)
            started, busy = time.perf_counter(), os.getloadavg()[0]
            try:
                figures = self._measure(step)
            except OutOfTimeError as error:
                figures = {"missing": str(error)}
            except StepError as error:
                # A load keeps its progress.
                figures = self._results.of(step) | {"failed": str(error)}
            seconds = time.perf_counter() - started
            self._results.put(step, figures | {"run": about | {"seconds": seconds, "loadAverage": busy}})
            print(figures.get("failed") or figures.get("missing") or f"{seconds:,.0f} s", file=sys.stderr)

    def _load_before(self, step: Step) -> Step | None:
        if step == (self._plan.sizes[-1], POSTGRES, "load"):
            return step._replace(system=TEAMLORE)
        return None if step.kind in _WITHOUT_A_STORE else step._replace(kind="load")

    def _measure(self, step: Step) -> Figures:
        if load := self._load_before(step):
            loaded = self._results.of(load)
            if not self._results.is_done(load):
                raise StepError("its load failed")
            if loaded.get("held", 0) < step.size:
                raise OutOfTimeError("not all the records were loaded within the cap")
        measure: Callable[[Step], Figures] = getattr(self, f"_{step.kind}")
        return measure(step)

    def _quality(self, step: Step) -> Figures:
        wanted = self._plan.sets
        datasets = [one for one in read_datasets(self._data) if wanted is None or one.name in wanted]
        return measure_quality(step.system, datasets, self._launcher, self._cache / "vectors")

    def _load(self, step: Step) -> Figures:
        """The largest store is loaded in parts, and an interrupted load goes on from the last."""
        total = self._results.of(step)
        if not (total.get("unfinished") and self._stores.exists(step.size, step.system)):
            total = {}
            self._stores.remove(step.size, step.system)
            for other in steps_of(self._plan):
                if other[:2] == step[:2] and other.kind not in _WITHOUT_A_STORE:
                    self._results.put(other, None)
        _, embedded, ready, most = self._plan.sizes
        if step[:2] == (most, POSTGRES):
            return self._moved(step)
        real = min(step.size, ready)
        source = Recombiner(self._corpus.records[:real], self._vectors(real))
        embed, part = (
            step.size == embedded,
            max(most // 20, _SMALLEST_PART) if step.size == most else step.size,
        )
        cap = self._plan.embedding_cap if embed else self._plan.loading_cap
        total = {name: total.get(name, 0) for name in ("stored", "searchable", "done", "held")}
        with self._stores.open(step.size, step.system) as place, TemporaryDirectory() as folder:
            for start in range(total["done"], step.size, part):
                rows, vectors = source.part(start, end := min(start + part, step.size))
                np.save(saved := Path(folder, "vectors.npy"), vectors)
                job = {"records": write_records(rows, Path(folder, "records.jsonl")), "vectors": saved}
                found = self._launcher.run(
                    step.system, place, "load", **job, embed=embed, cap=cap if step.system in PEERS else None
                )
                if found["held"] != end and found["done"] == found["planned"]:
                    raise StepError(f"it holds {found['held']:,} records of {end:,}")
                total = {name: total[name] + found[name] for name in total} | {"held": found["held"]}
                if end < step.size:
                    self._results.put(step, total | {"unfinished": True})
                    print(f"{end:,} ", end="", file=sys.stderr, flush=True)
            megabytes = self._stores.settle(place)
        rates = {name: total["done"] / total[name] for name in ("stored", "searchable")}
        figures = {"rate": rates | {"done": total["done"], "planned": step.size}, "held": total["held"]}
        return figures | ({"megabytes": megabytes} if total["held"] == step.size else {})

    def _moved(self, step: Step) -> Figures:
        with self._stores.open(step.size, TEAMLORE) as old, self._stores.open(*step[:2]) as place:
            rate = step.size / move(old, place)
            held = self._launcher.run(step.system, place, "count")["held"]
            if held != step.size:
                raise StepError(f"it holds {held:,} records of {step.size:,}")
            return {"rate": {"moved": rate}, "held": held, "megabytes": self._stores.settle(place)}

    def _search(self, step: Step) -> Figures:
        warm_up, first, second = self._questions(step.size)
        asked = {"warm_up": _texts(warm_up), "first": _texts(first), "second": _texts(second)}
        with self._stores.open(step.size, step.system) as place:
            server = self._stores.server_process
            figures = self._launcher.run(
                step.system, place, "search", **asked, server=server, cap=self._plan.cap
            )
        answered = [one.evidence[0] in found for one, found in zip(first, figures.pop("found"), strict=False)]
        return figures | {
            "found": {"share": 100 * fmean(answered), "done": len(answered), "planned": len(first)}
        }

    def _start(self, step: Step) -> Figures:
        questions, spans = _texts(self._questions(step.size)[1])[: self._plan.starts], []
        with self._stores.open(step.size, step.system) as place:
            for question in questions:
                spans.append(
                    self._launcher.run(step.system, place, "first_answer", question=question)["milliseconds"]
                )
                if sum(spans) >= 1000 * self._plan.cap:
                    break
        return {"default": summary(spans, len(questions))}

    def _write(self, step: Step) -> Figures:
        warm_up, *spare = self._corpus.spare
        series = [spare[number::4][: self._plan.calls] for number in range(4)]
        with self._stores.copy(step.size, step.system) as place:
            return self._launcher.run(
                step.system, place, "write", warm_up=warm_up, series=series, cap=self._plan.cap
            )

    def _mcp(self, step: Step) -> Figures:
        questions, records = _texts(self._questions(step.size)[1]), self._corpus.spare[: self._plan.calls]
        with self._stores.copy(step.size, step.system) as place:
            return anyio.run(through_mcp, place.folder, questions, records, self._plan.starts)

    def _upkeep(self, step: Step) -> Figures:
        questions, records = _texts(self._questions(step.size)[1]), self._corpus.spare[: self._plan.calls]
        with self._stores.copy(step.size, step.system) as place:
            return upkeep(place, questions, records, self._plan.cap)

    def _crowd(self, step: Step) -> Figures:
        return in_a_crowd(self._data, step.size, self._plan.crowd_seconds)

    def _vectors(self, size: int) -> np.ndarray:
        return ready_vectors(self._corpus.records, size, self._cache / "vectors")

    def _questions(self, size: int) -> tuple[list[LabelledQuestion], ...]:
        """For warming up, and for each of two series."""
        real = min(size, self._plan.sizes[2], RECORDS)
        chosen = self._corpus.questions(real, 2 * self._plan.calls + _WARM_UP)
        spared = max(2, min(_WARM_UP, len(chosen) - 2 * self._plan.calls))
        return chosen[:spared], chosen[spared::2], chosen[spared + 1 :: 2]


def _texts(questions: Iterable[LabelledQuestion]) -> list[str]:
    return [asked.question for asked in questions]
