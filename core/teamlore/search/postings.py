"""For each term, the rows that hold it, in sorted arrays that grow without a rebuild."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from teamlore.search.arrays import Ints, distinct
from teamlore.search.forms import ROOT, is_other_form, relatives_among, short_form
from teamlore.search.segment import Segment, term_numbers

# A run of so many postings is merged no further, which bounds the pause and the memory of a merge.
_FULL = 4_000_000


class Found(NamedTuple):
    """Rows, and how often each holds the term."""

    rows: Ints
    counts: NDArray[np.uint8]


_NOWHERE = Found(np.zeros(0, np.int64), np.zeros(0, np.uint8))


class _Run(NamedTuple):
    numbers: Ints
    """Of its terms, in order."""
    starts: Ints
    """Where each term's rows begin, and where the last one's end."""
    rows: NDArray[np.int32]
    counts: NDArray[np.uint8]


class Postings:
    """Runs of like size merge, so there are only a few. That waits for a question, so a load merges once."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._by_root: defaultdict[str, list[str]] = defaultdict(list)
        self._by_short_form: defaultdict[str, list[str]] = defaultdict(list)
        self._runs: list[_Run] = []
        self._new: list[_Run] = []

    def add(self, first_row: int, segment: Segment) -> None:
        """Index the terms of rows that follow all earlier ones."""
        for word in filterfalse(self._known.__contains__, segment.words):
            self._by_root[word[:ROOT]].append(word)
        for form in filterfalse(self._known.__contains__, segment.forms):
            self._by_short_form[short_form(form)].append(form)
        self._known.update(segment.words, segment.forms)
        rows = segment.holders.astype(np.int32) + first_row
        self._new.append(_Run(segment.terms, _starts(segment.sizes), rows, segment.counts))
        if _size(self._new) >= _FULL:
            self._settle()

    def find(self, groups: Sequence[Sequence[str]]) -> list[Found]:
        """For each group of terms, the rows that hold them. Those of a single term are in order."""
        if self._new:
            self._settle()
        numbers = term_numbers([term for terms in groups for term in terms])
        group_of = [group for group, terms in enumerate(groups) for _ in terms]
        spans: list[list[tuple[_Run, slice]]] = [[] for _ in groups]
        for run in self._runs:
            firsts = run.starts[run.numbers.searchsorted(numbers)].tolist()
            pasts = run.starts[run.numbers.searchsorted(numbers, "right")].tolist()
            for group, first, past in zip(group_of, firsts, pasts, strict=True):
                if past > first:
                    spans[group].append((run, slice(first, past)))
        return [_joined(each) if each else _NOWHERE for each in spans]

    def relatives(self, word: str) -> list[str]:
        """The terms that are relatives of this word."""
        return relatives_among(word, self._by_root.get(word[:ROOT], ()))

    def other_forms(self, identifier: str) -> list[str]:
        """The terms that are other forms of this hash or version."""
        others = self._by_short_form.get(short_form(identifier), ())
        return [other for other in others if is_other_form(identifier, other)]

    def _settle(self) -> None:
        merging, self._new = self._new, []
        while self._runs and len(self._runs[-1].rows) < min(4 * _size(merging), _FULL):
            merging.insert(0, self._runs.pop())
        self._runs.append(_merged(merging) if len(merging) > 1 else merging[0])


def _merged(runs: Sequence[_Run]) -> _Run:
    """Runs in the order of their rows, as one. Each posting's place is worked out, so none is sorted."""
    numbers = distinct(np.concatenate([run.numbers for run in runs]))
    places = [numbers.searchsorted(run.numbers) for run in runs]
    totals = np.zeros(len(numbers), np.int64)
    for run, place in zip(runs, places, strict=True):
        totals[place] += np.diff(run.starts)
    starts = _starts(totals)
    merged = _Run(numbers, starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.uint8))
    free = starts[:-1].copy()
    for run, place in zip(runs, places, strict=True):
        sizes = np.diff(run.starts)
        targets = np.repeat(free[place] - run.starts[:-1], sizes)
        targets += np.arange(len(targets))
        merged.rows[targets], merged.counts[targets] = run.rows, run.counts
        free[place] += sizes
    return merged


def _starts(sizes: NDArray[np.integer]) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def _size(runs: Sequence[_Run]) -> int:
    return sum(len(run.rows) for run in runs)


def _joined(spans: Sequence[tuple[_Run, slice]]) -> Found:
    rows = np.concatenate([run.rows[span] for run, span in spans], dtype=np.int64)
    return Found(rows, np.concatenate([run.counts[span] for run, span in spans]))
