"""For each term, the rows that hold it, in sorted arrays that grow without a rebuild."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from teamlore.search.arrays import Ints, with_room
from teamlore.search.forms import ROOT, is_other_form, is_relative, is_word, short_form
from teamlore.search.terms import PREFIXES, TRAITS

_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1
_ROWS_AT_ONCE = 2000


class _Segment(NamedTuple):
    codes: Ints
    """A term's number in the high bits and a row in the low ones, sorted."""
    counts: NDArray[np.uint8]


class Postings:
    """Each batch is a sorted segment. Segments of like size merge, so there are only a few."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count(len(TRAITS)).__next__)
        self._numbers.update({trait: number for number, trait in enumerate(TRAITS)})
        self._is_content = np.zeros(len(TRAITS), np.bool_)
        self._by_root: defaultdict[str, list[str]] = defaultdict(list)
        self._by_short_form: defaultdict[str, list[str]] = defaultdict(list)
        self._segments: list[_Segment] = []

    def add(self, first_row: int, texts: Sequence[str]) -> tuple[Ints, Ints]:
        """Index the stored terms of new rows. Gives each row's length, and its traits as bits."""
        known = len(self._numbers)
        sizes: list[int] = []
        batches = []
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            split = [text.split() for text in texts[start : start + _ROWS_AT_ONCE]]
            sizes += map(len, split)
            batches.append(np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(split)), np.int64))
        self._learn_terms(known)
        numbers = np.concatenate(batches)
        rows = np.repeat(np.arange(len(texts)), sizes)

        is_trait = numbers < len(TRAITS)
        traits = np.bincount(rows[is_trait], 1 << numbers[is_trait], len(texts)).astype(np.int64)
        lengths = np.bincount(rows[self._is_content[numbers]], minlength=len(texts))
        codes, counts = np.unique((numbers << _ROW_BITS | rows + first_row)[~is_trait], return_counts=True)
        self._append(_Segment(codes, np.minimum(counts, 255).astype(np.uint8)))
        return lengths, traits

    def find(self, term: str) -> tuple[Ints, NDArray[np.uint8]]:
        """The rows that hold a term, in order, and how often each does."""
        rows, counts = [np.zeros(0, np.int64)], [np.zeros(0, np.uint8)]
        number = self._numbers.get(term)
        if number is not None:
            bounds = np.array([number, number + 1], np.int64) << _ROW_BITS
            for segment in self._segments:
                start, stop = segment.codes.searchsorted(bounds).tolist()
                if stop > start:
                    rows.append(segment.codes[start:stop])
                    counts.append(segment.counts[start:stop])
        return np.concatenate(rows) & _ROW_MASK, np.concatenate(counts)

    def find_relatives(self, word: str) -> Ints:
        """The rows with a relative of this word."""
        others = self._by_root.get(word[:ROOT], ())
        return self._rows_of([self._numbers[other] for other in others if is_relative(word, other)])

    def find_other_forms(self, identifier: str) -> Ints:
        """The rows with another form of this hash or version."""
        others = self._by_short_form.get(short_form(identifier), ())
        return self._rows_of([self._numbers[other] for other in others if is_other_form(identifier, other)])

    def _rows_of(self, numbers: list[int]) -> Ints:
        found = [np.zeros(0, np.int64)]
        if numbers:
            bounds = (np.array(numbers, np.int64)[:, None] + (0, 1)) << _ROW_BITS
            for segment in self._segments:
                spans = segment.codes.searchsorted(bounds).tolist()
                found += [segment.codes[start:stop] for start, stop in spans if stop > start]
        return np.concatenate(found) & _ROW_MASK

    def _learn_terms(self, known: int) -> None:
        new = list(islice(reversed(self._numbers), len(self._numbers) - known))[::-1]
        self._is_content = with_room(self._is_content, len(self._numbers))
        self._is_content[known : len(self._numbers)] = [not term.startswith(PREFIXES) for term in new]
        for term in new:
            if is_word(term):
                self._by_root[term[:ROOT]].append(term)
            elif start := short_form(term):
                self._by_short_form[start].append(term)

    def _append(self, segment: _Segment) -> None:
        while self._segments and len(self._segments[-1].codes) <= 4 * len(segment.codes):
            earlier = self._segments.pop()
            codes = np.concatenate([earlier.codes, segment.codes])
            order = codes.argsort(kind="stable")
            segment = _Segment(codes[order], np.concatenate([earlier.counts, segment.counts])[order])
        if len(segment.codes):
            self._segments.append(segment)
