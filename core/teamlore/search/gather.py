"""Choosing candidates from the in-memory table: the best by words, the best by meaning, and neighbours."""

import numpy as np
from numpy.typing import NDArray

from teamlore.contract.fields import MESSAGE
from teamlore.search import authors
from teamlore.search.answering import Gathered
from teamlore.search.arrays import Bools, Floats, Ints, best, distinct
from teamlore.search.candidates import NEIGHBOURS, Candidates, Statistics
from teamlore.search.dates import within
from teamlore.search.pool import (
    RELATIVE_COUNT,
    Holders,
    Pool,
    counts_and_answers,
    holders_among,
    locate,
    seed_count,
    type_named,
)
from teamlore.search.question import Question, Term
from teamlore.search.table import Table, View
from teamlore.search.terms import LABEL

_COMPARED_EXACTLY = 400


class Gathering:
    """One question against the entries of one kind: messages, or the rest."""

    def __init__(self, table: Table, view: View, question: Question, *, messages: bool) -> None:
        of_kind = table.holds("type", [MESSAGE]) == messages
        self._table = table
        self._question = question
        self._messages = messages
        self._visible = view.visible & of_kind
        self._shared = view.shared & of_kind
        self._admitted = (view.wanted if messages else view.admitted) & of_kind
        self._named_speakers: set[int] = set()
        self._holders = [self._find(term) for term in question.terms]
        keys, groups, lengths, times = map(table.ints, ("key", "group", "length", "occurred_at"))
        self._pool = Pool(
            question, self._measure(), self._holders, keys, groups, lengths, times, self._admitted
        )

    def gathered(self, vector: NDArray[np.floating] | None, limit: int, now: int) -> Gathered:
        table, count = self._table, seed_count(limit)
        seeds = np.concatenate([self._pool.seeds(count), self._best_by_meaning(vector, count)])
        rows, neighbours = self._with_neighbours(seeds)
        threads, thread_counts, thread_lengths = self._threads(rows)
        cosines = self._cosines(rows, vector)
        counts, answers = counts_and_answers(self._holders, rows)
        labelled = np.zeros(counts.shape, np.bool_)
        for column, term in enumerate(self._question.terms):
            labelled[locate(table.postings.find(LABEL + term.text)[0], rows)[0], column] = True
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
            by_named_author=np.isin(table.ints("speaker")[rows], list(self._named_speakers)),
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

    def _find(self, term: Term) -> Holders:
        postings = self._table.postings
        rows, stored = postings.find(term.text)
        counts = stored.astype(np.float64)
        related = postings.find_other_forms(term.text) if term.exact else postings.find_relatives(term.text)
        by_attribute = self._by_attribute(term)
        if not len(related) and by_attribute is None:
            seen = self._visible[rows]
            return Holders(rows[seen], counts[seen], np.ones(np.count_nonzero(seen)))
        everywhere = np.zeros(self._table.size, np.float32)
        everywhere[related] = RELATIVE_COUNT
        everywhere[rows] = counts
        return holders_among(term, everywhere, by_attribute, self._visible)

    def _by_attribute(self, term: Term) -> Bools | None:
        """The rows whose date, author or type the term names."""
        table = self._table
        if term.dated:
            return within(self._question.periods, table.ints("occurred_at"))
        speakers = table.speakers_called(term.spelling)
        self._named_speakers |= speakers
        found = table.holds("type", [type_named(term)] if term.spelling and not self._messages else [])
        for speaker in speakers:
            found |= table.ints("speaker") == speaker
        return found if found.any() else None

    def _measure(self) -> Statistics:
        table, shared = self._table, self._shared
        entries = int(np.count_nonzero(shared))
        length = int(table.ints("length").sum(where=shared, dtype=np.int64))
        threads = np.count_nonzero(np.bincount(table.ints("thread")[shared])) if self._messages else entries
        holders = [np.count_nonzero(shared[found.rows] & (found.answers == 1)) for found in self._holders]
        return Statistics(entries, np.array(holders, np.int64), length, int(threads))

    def _best_by_meaning(self, vector: NDArray[np.floating] | None, count: int) -> Ints:
        table = self._table
        if vector is None:
            return np.zeros(0, np.int64)
        rows = np.flatnonzero(self._admitted & (table.vectors.lengths[: table.size] > 0))
        if len(rows) > _COMPARED_EXACTLY:
            likeness = table.vectors.agreements(vector, rows)
            rows = self._pool.best_of(rows, likeness, max(2 * count, _COMPARED_EXACTLY, len(rows) // 150))
        return self._pool.best_of(rows, table.vectors.cosines(rows, vector[None])[:, 0], count)

    def _with_neighbours(self, seeds: Ints) -> tuple[Ints, Ints]:
        table = self._table
        keys = table.ints("key")
        if not self._messages:
            rows = distinct(seeds)
            return rows[keys[rows].argsort()], np.full((len(rows), len(NEIGHBOURS)), -1)
        # What the caller cannot see leaves no gap between two messages.
        line = table.timeline[self._visible[table.timeline]]
        is_seed = np.zeros(table.size, np.bool_)
        is_seed[seeds] = True
        places = np.flatnonzero(is_seed[line])
        around = self._steps(line, places)
        places = distinct(np.concatenate([places, around[around >= 0]]))
        places = places[keys[line[places]].argsort()]
        number = np.full(len(line) + 1, -1, np.int32)
        number[places] = np.arange(len(places))
        return line[places], number[self._steps(line, places)].astype(np.int64)

    def _steps(self, line: Ints, places: Ints) -> Ints:
        """The places in the line around each place, or -1 past the ends of its thread."""
        threads = self._table.ints("thread")
        around = places[:, None] + NEIGHBOURS
        inside = np.clip(around, 0, max(len(line) - 1, 0))
        return np.where(
            (around == inside) & (threads[line[inside]] == threads[line[places], None]), around, -1
        )

    def _threads(self, rows: Ints) -> tuple[Ints, Floats, Floats]:
        if not self._messages or not len(rows):
            return np.zeros(len(rows), np.int64), np.zeros((1, len(self._holders))), np.zeros(1)
        threads = self._table.ints("thread")
        present = distinct(threads[rows])
        counts = np.zeros((len(present), len(self._holders)))
        for column, holders in enumerate(self._holders):
            counts[:, column] = np.bincount(threads[holders.rows], holders.counts, present[-1] + 1)[present]
        lengths = np.bincount(threads, self._table.ints("length") * self._visible)[present]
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
