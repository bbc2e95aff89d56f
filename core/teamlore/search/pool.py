"""The rules for choosing candidates by their words, over whichever entries an index has read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from teamlore.search import floor, words
from teamlore.search.arrays import Bools, Floats, Ints, best, distinct, leading
from teamlore.search.candidates import Statistics
from teamlore.search.question import Question, Term
from teamlore.search.signals import NEAR_MATCH, saturate

RELATIVE_COUNT = 0.4

_SEEDS = 100
_LATEST_SEEDS = 20
_TYPE_NAMES = {"decide": "decision", "decided": "decision", "hypotheses": "hypothesis"}


class Holders(NamedTuple):
    """The visible rows that answer to one term, in order."""

    rows: Ints
    counts: Floats
    answers: Floats


_NOBODY = Holders(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


def holders_among(term: Term, counts: NDArray[np.floating], named: Bools | None, visible: Bools) -> Holders:
    """From every row's count of a term, and the rows whose date, author or type the term names."""
    rows = np.flatnonzero((counts > 0 if named is None else (counts > 0) | named) & visible)
    return holders_at(term, rows, counts[rows].astype(np.float64), named)


def holders_at(term: Term, rows: Ints, held: Floats, named: Bools | None) -> Holders:
    """The same, once the rows are known, from their own counts."""
    # Another form of an identifier answers in full, though it scores less than the form asked for.
    answers = (held > 0).astype(np.float64) if term.exact else np.minimum(held, 1)
    return Holders(rows, held, answers if named is None else np.maximum(answers, named[rows]))


def type_named(term: Term) -> str:
    """The record type that a term names, if there is one of that name."""
    return _TYPE_NAMES.get(term.spelling, term.spelling.removesuffix("s"))


def name_words(speaker: str) -> set[str]:
    """The spellings by which a question names an author."""
    return {word.casefold() for word in words.split(words.normalise(speaker))}


def seed_count(limit: int) -> int:
    """How many candidates come by words, and as many again by meaning."""
    return max(_SEEDS, 2 * limit)


def term_weights(question: Question, statistics: Statistics) -> Floats:
    """What each term counts for when candidates are chosen."""
    return np.asarray(statistics.rarity * [term.weight * (3 if term.exact else 1) for term in question.terms])


def is_varied(groups: Ints, count: int) -> bool:
    """Whether entries of these groups are enough for `count` seeds, or too many are copies."""
    return 2 * len(distinct(groups)) >= count


def best_distinct(keys: Ints, groups: Ints, scores: NDArray[np.number], count: int) -> Ints:
    """Where the best scores are, going deeper while copies of a few texts crowd out the rest."""
    depth = count
    while True:
        top = best(scores, keys, depth)
        if depth >= len(scores) or is_varied(groups[top], count):
            return top
        depth *= 4


def best_positive(keys: Ints, groups: Ints, scores: NDArray[np.number], count: int) -> Ints:
    """As `best_distinct`, of the scores above zero. It is quick however many there are."""
    depth = count
    while True:
        places = leading(scores, depth)
        top = places[best(scores[places], keys[places], depth)]
        if len(top) < depth or is_varied(groups[top], count):
            return top
        depth *= 4


@dataclass(frozen=True)
class Pool:
    """Entries as rows, with those that answer to each term of a question."""

    question: Question
    statistics: Statistics
    holders: Sequence[Holders]
    keys: Ints
    groups: Ints
    """Equal for entries that say the same thing."""
    lengths: Ints
    occurred_at: Ints
    admitted: Bools

    @cached_property
    def _held(self) -> Holders:
        """The holders of every term, term after term."""
        return Holders._make(map(np.concatenate, zip(_NOBODY, *self.holders, strict=True)))

    @cached_property
    def _sizes(self) -> Ints:
        """How many of them each term has."""
        return np.array([len(holders.rows) for holders in self.holders], np.int64)

    @cached_property
    def _answering(self) -> tuple[Ints, Ints]:
        """The rows that answer to any term, and the place among them of each holder."""
        held = self._held.rows
        is_held = np.zeros(len(self.keys), np.bool_)
        is_held[held] = True
        rows = np.flatnonzero(is_held)
        places = np.empty(len(self.keys), np.int32)
        places[rows] = np.arange(len(rows))
        return rows, places[held].astype(np.int64)

    @cached_property
    def _coverage(self) -> Floats:
        """The share of the question that each of those rows answers to."""
        return self._summed(self.statistics.shares(self.question), self._held.answers)

    def _summed(self, weights: Floats, values: Floats) -> Floats:
        """For each answering row, its holders' values by their terms' weights. 0 unless it is admitted."""
        rows, places = self._answering
        sums = np.bincount(places, weights.repeat(self._sizes) * values, len(rows))
        return np.asarray(sums * self.admitted[rows], np.float64)

    def counts_and_answers(self, rows: Ints) -> tuple[Floats, Floats]:
        """These distinct rows by terms."""
        held, places = self._held, np.full(len(self.keys), -1, np.int32)
        places[rows] = np.arange(len(rows))
        found = np.flatnonzero(places[held.rows] >= 0)
        cells = places[held.rows[found]], self._sizes.cumsum().searchsorted(found, "right")
        counts, answers = np.zeros((2, len(rows), len(self.holders)))
        counts[cells], answers[cells] = held.counts[found], held.answers[found]
        return counts, answers

    def seeds(self, count: int) -> Ints:
        """The best rows by words, and the newest of the near matches if the question asks for the latest."""
        return np.concatenate([self._best_by_words(count), self._latest_matches()])

    def matched(self, keys: Ints, groups: Ints, passing: Bools) -> int:
        """Candidates count if they pass the floor. The other rows are judged by their words."""
        if not passing.any():
            return 0
        rows = self.joining()
        others = np.delete(rows, locate(keys, self.keys[rows])[0])
        return len(distinct(np.concatenate([self.groups[others], groups[passing]])))

    def joining(self) -> Ints:
        """The rows that match by their words alone, once any entry has cleared the floor."""
        return self._answering[0][self._coverage >= floor.COVERAGE_TO_JOIN]

    def near_matches(self) -> Ints:
        """The rows that cover nearly as much of the question as the best."""
        coverage = self._coverage
        is_near: Bools = (coverage > 0) & (coverage >= NEAR_MATCH * coverage.max(initial=0))
        return self._answering[0][is_near]

    def best_of(self, rows: Ints, scores: NDArray[np.number], count: int) -> Ints:
        return rows[best_distinct(self.keys[rows], self.groups[rows], scores, count)]

    def _best_by_words(self, count: int) -> Ints:
        held, rows = self._held, self._answering[0]
        lengths = self.lengths[held.rows] / self.statistics.mean_length
        worth = saturate(np.maximum(held.counts, held.answers), lengths)
        scores = self._summed(term_weights(self.question, self.statistics), worth)
        return rows[best_positive(self.keys[rows], self.groups[rows], scores, count)]

    def _latest_matches(self) -> Ints:
        """Among hundreds of like entries, the newest need not be one of the best by words or meaning."""
        if not self.question.asks_latest:
            return np.zeros(0, np.int64)
        rows = self.near_matches()
        return self.best_of(rows, self.occurred_at[rows], _LATEST_SEEDS)


def locate(ordered: Ints, values: Ints) -> tuple[Ints, Ints]:
    """Which of `values` are in `ordered`, and where."""
    if not len(ordered):
        return ordered, ordered
    places = np.minimum(ordered.searchsorted(values), len(ordered) - 1)
    found = np.flatnonzero(ordered[places] == values)
    return found, places[found]
