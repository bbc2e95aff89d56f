"""Choosing candidates from the in-memory table: the best by words, the best by meaning, and neighbours."""

from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from teamlore.contract.fields import RecordType
from teamlore.search import authors
from teamlore.search.answering import Gathered
from teamlore.search.arrays import Bools, Floats, Ints, best, distinct
from teamlore.search.candidates import NEIGHBOURS, Candidates, Statistics
from teamlore.search.dates import within
from teamlore.search.pool import (
    RELATIVE_COUNT,
    Holders,
    Pool,
    best_positive,
    holders_at,
    locate,
    seed_count,
    type_named,
)
from teamlore.search.question import Question, Term
from teamlore.search.table import Table, View
from teamlore.search.terms import LABEL

_COMPARED_EXACTLY = 400
_TYPES = frozenset(get_args(RecordType))
_STEPS = np.array(NEIGHBOURS)
_MARGIN = np.full(max(NEIGHBOURS), -1)


class _Held(NamedTuple):
    """Where a term is in the whole table, whoever may see it."""

    rows: Ints
    counts: NDArray[np.uint8]
    related: Ints
    labelled: Ints


class Lookup:
    """What one question finds in the table. Both kinds of entry draw on it."""

    def __init__(self, table: Table, question: Question, vector: NDArray[np.floating] | None) -> None:
        self.table = table
        self.question = question
        self.vector = vector
        found = table.postings.find([group for term in question.terms for group in self._sought(term)])
        self.held = [
            _Held(*itself, related.rows, labels.rows)
            for itself, related, labels in zip(found[::3], found[1::3], found[2::3], strict=True)
        ]

    @cached_property
    def likeness(self) -> NDArray[np.unsignedinteger]:
        assert self.vector is not None
        return self.table.vectors.agreements(self.vector, self.table.size)

    def _sought(self, term: Term) -> tuple[list[str], list[str], list[str]]:
        postings = self.table.postings
        related = postings.other_forms(term.text) if term.exact else postings.relatives(term.text)
        return [term.text], related, [LABEL + term.text]


class Gathering:
    """One question against the entries of one kind: messages, or the rest."""

    def __init__(self, lookup: Lookup, view: View, *, messages: bool) -> None:
        table, question = lookup.table, lookup.question
        of_kind = table.flags("is_message") == messages
        self._lookup = lookup
        self._table = table
        self._question = question
        self._messages = messages
        self._visible = view.visible & of_kind
        self._shared = view.shared & of_kind
        self._admitted = (view.wanted if messages else view.admitted) & of_kind
        self._named_speakers: set[int] = set()
        self._holders = list(map(self._visible_holders, question.terms, lookup.held))
        keys, groups, lengths, times = map(table.ints, ("key", "group", "length", "occurred_at"))
        self._pool = Pool(
            question, self._measure(), self._holders, keys, groups, lengths, times, self._admitted
        )

    def gathered(self, limit: int, now: int) -> Gathered:
        table, vector, count = self._table, self._lookup.vector, seed_count(limit)
        seeds = np.concatenate([self._pool.seeds(count), self._best_by_meaning(vector, count)])
        rows, neighbours = self._with_neighbours(seeds)
        threads, thread_counts, thread_lengths = self._threads(rows)
        cosines = self._cosines(rows, vector)
        counts, answers = self._pool.counts_and_answers(rows)
        labelled = np.zeros(counts.shape, np.bool_)
        for column, held in enumerate(self._lookup.held):
            if len(held.labelled):
                labelled[locate(held.labelled, rows)[0], column] = True
        candidates = Candidates(
            question=self._question,
            statistics=self._pool.statistics,
            is_messages=self._messages,
            now=now,
            keys=table.ints("key")[rows],
            admitted=self._admitted[rows],
            counts=counts,
            answers_to=answers,
            labelled=labelled,
            by_named_author=(table.ints("speaker")[rows, None] == list(self._named_speakers)).any(axis=1),
            lengths=table.ints("length")[rows].astype(np.float64),
            traits=table.ints("traits")[rows],
            occurred_at=table.ints("occurred_at")[rows],
            confidences=table.confidences(rows),
            cosines=cosines[:, 0],
            subject_cosines=cosines[:, -1],
            neighbours=neighbours,
            threads=threads,
            thread_counts=thread_counts,
            thread_lengths=thread_lengths,
        )
        return Gathered(candidates, table.ints("record")[rows], table.ints("group")[rows], self._pool)

    def _visible_holders(self, term: Term, held: _Held) -> Holders:
        named = self._by_attribute(term)
        if not len(held.related) and named is None:
            seen = np.flatnonzero(self._visible[held.rows])
            return Holders(held.rows[seen], held.counts[seen].astype(np.float64), np.ones(len(seen)))
        counts, is_related = np.zeros(self._table.size, np.uint8), np.zeros(self._table.size, np.bool_)
        counts[held.rows], is_related[held.related] = held.counts, True
        answering = is_related | (counts > 0)
        rows = np.flatnonzero((answering if named is None else answering | named) & self._visible)
        in_part = is_related[rows] * np.float32(RELATIVE_COUNT)
        return holders_at(term, rows, np.maximum(counts[rows], in_part, dtype=np.float64), named)

    def _by_attribute(self, term: Term) -> Bools | None:
        """The rows whose date, author or type the term names."""
        table = self._table
        if term.dated:
            return within(self._question.periods, table.ints("occurred_at"))
        speakers = table.speakers_called(term.spelling)
        self._named_speakers |= speakers
        names_a_type = not self._messages and type_named(term) in _TYPES
        if not speakers and not names_a_type:
            return None
        found = table.holds("type", [type_named(term)] if names_a_type else [])
        for speaker in speakers:
            found |= table.ints("speaker") == speaker
        return found

    def _measure(self) -> Statistics:
        table, shared = self._table, self._shared
        entries = threads = int(np.count_nonzero(shared))
        length = int((table.ints("length") * shared).sum(dtype=np.int64))
        if self._messages and entries:
            timeline = table.timeline
            in_order = timeline.threads[shared[timeline.rows]]
            threads = 1 + int(np.count_nonzero(in_order[1:] != in_order[:-1]))
        holders = [np.count_nonzero(shared[found.rows] & (found.answers == 1)) for found in self._holders]
        return Statistics(entries, np.array(holders, np.int64), length, threads)

    def _best_by_meaning(self, vector: NDArray[np.floating] | None, count: int) -> Ints:
        table = self._table
        if vector is None:
            return np.zeros(0, np.int64)
        likeness = self._lookup.likeness * self._admitted
        compared = max(2 * count, _COMPARED_EXACTLY, int(np.count_nonzero(likeness)) // 150)
        rows = best_positive(table.ints("key"), table.ints("group"), likeness, compared)
        return self._pool.best_of(rows, table.vectors.cosines(rows, vector[None])[:, 0], count)

    def _with_neighbours(self, seeds: Ints) -> tuple[Ints, Ints]:
        table = self._table
        keys = table.ints("key")
        if not self._messages:
            rows = distinct(seeds)
            return rows[keys[rows].argsort()], np.full((len(rows), len(NEIGHBOURS)), -1)
        # What the caller cannot see leaves no gap between two messages.
        line = table.timeline.of_threads(distinct(table.ints("thread")[seeds]))
        line = line[self._visible[line]]
        is_seed = np.zeros(table.size, np.bool_)
        is_seed[seeds] = True
        places = np.flatnonzero(is_seed[line])
        # A step off either end of the line lands in the margin, which is no thread.
        threads = np.concatenate([table.ints("thread")[line], _MARGIN])
        around = self._steps(threads, places)
        places = distinct(np.concatenate([places, around[around >= 0]]))
        places = places[keys[line[places]].argsort()]
        number = np.full(len(line) + 1, -1, np.int32)
        number[places] = np.arange(len(places))
        return line[places], number[self._steps(threads, places)].astype(np.int64)

    @staticmethod
    def _steps(threads: Ints, places: Ints) -> Ints:
        """The places in a line around each place, or -1 past the ends of its thread."""
        around = places[:, None] + _STEPS
        return np.where(threads[around] == threads[places, None], around, -1)

    def _threads(self, rows: Ints) -> tuple[Ints, Floats, Floats]:
        if not self._messages or not len(rows):
            return np.zeros(len(rows), np.int64), np.zeros((1, len(self._holders))), np.zeros(1)
        threads = self._table.ints("thread")
        present = distinct(threads[rows])
        counts = np.zeros((len(present), len(self._holders)))
        for column, holders in enumerate(self._holders):
            counts[:, column] = np.bincount(threads[holders.rows], holders.counts, present[-1] + 1)[present]
        line = self._table.timeline.of_threads(present)
        line = line[self._visible[line]]
        lengths = np.bincount(present.searchsorted(threads[line]), self._table.ints("length")[line])
        return present.searchsorted(threads[rows]), counts, lengths.astype(np.float64)

    def _cosines(self, rows: Ints, vector: NDArray[np.floating] | None) -> Floats:
        """To the question, and in a last column to the question without its authors."""
        if vector is None:
            return np.full((len(rows), 1), np.nan)
        table = self._table
        samples = {}
        for speaker in self._named_speakers if self._messages else ():
            theirs = np.flatnonzero(self._shared & (table.ints("speaker") == speaker))
            theirs = theirs[table.vectors.lengths[theirs] > 0]
            if len(keys := table.ints("key")[theirs]):
                samples[int(keys.max())] = theirs[best(keys, keys, authors.SAMPLE)]
        return table.vectors.cosines(rows, authors.directions(vector, table.vectors, samples))
