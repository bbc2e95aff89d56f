"""From what an index gathers to a ranking. Every index answers through these functions."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from teamlore.contract.fields import MESSAGE
from teamlore.search import floor, ranker
from teamlore.search.arrays import Floats, Ints, best
from teamlore.search.candidates import Candidates
from teamlore.search.entries import Filter, Hit, Ranking
from teamlore.search.pool import Pool
from teamlore.search.question import Question, Term, parse_question
from teamlore.stages import stage


class Gathered(NamedTuple):
    """Candidates, with the record and the group of each, and the pool that counts the other matches."""

    candidates: Candidates
    records: Ints
    groups: Ints
    pool: Pool


class Scored(NamedTuple):
    """Entries that may be returned."""

    keys: Ints
    records: Ints
    groups: Ints
    times: Ints
    scores: Floats


class Source(Protocol):
    """An index under one filter."""

    def gather(
        self, question: Question, vector: NDArray[np.floating] | None, limit: int, *, messages: bool
    ) -> Gathered | None:
        """The candidates of one kind, or None if it has none. Messages come whatever the filter's types."""

    def holds(self, term: Term) -> bool:
        """Whether an admitted entry holds the term, or another form of it."""

    def copies(self, keys: Sequence[int]) -> list[tuple[int, ...]]:
        """For each entry, the admitted ones that say the same, itself among them, by record and key."""


def answer(
    source: Source,
    query: str,
    vector: NDArray[np.floating] | None,
    where: Filter,
    limit: int,
    weights: ranker.Weights,
) -> Ranking:
    """The entries that answer a question, best first. Without a vector, words alone decide."""
    question = parse_question(query, where.moment)
    kinds: list[Scored] = []
    matched = matching_messages = 0
    for messages in (False, True):
        with stage("candidates"):
            gathered = source.gather(question, vector, limit, messages=messages)
        if gathered is None:
            continue
        found, records, groups, pool = gathered
        with stage("rank"):
            if messages and MESSAGE not in where.types:
                matching_messages = pool.matched(found.keys, groups, floor.passing(found))
                continue
            scores = ranker.score(found, weights)
            passing = scores > 0
            matched += pool.matched(found.keys, groups, passing)
            columns = (found.keys, records, groups, found.occurred_at)
            kinds.append(Scored._make(column[passing] for column in (*columns, scores)))
    hits = (
        best_hits(source, Scored._make(map(np.concatenate, zip(*kinds, strict=True))), limit) if kinds else []
    )
    unheld = tuple(
        term.spelling
        for term in question.terms
        if (term.is_identifier or (term.text.isdigit() and len(term.text) > 2))
        and not term.dated
        and term.spelling
        and not source.holds(term)
    )
    return Ranking(hits, matched, matching_messages, unheld)


def best_hits(source: Source, scored: Scored, limit: int) -> list[Hit]:
    """The best entries, each with the admitted ones that say the same. Of equals, the later leads."""
    keys, records, groups, times, scores = scored
    if limit <= 0 or not len(keys):
        return []
    depth = limit
    while True:
        top = np.flatnonzero(scores >= scores[best(scores, keys, depth)].min())
        top = top[np.lexsort([keys[top], records[top], times[top], scores[top]])[::-1]]
        firsts = top[np.sort(np.unique(groups[top], return_index=True)[1])][:limit]
        if len(firsts) == limit or depth >= len(keys):
            break
        depth *= 4
    return list(map(Hit, source.copies(keys[firsts].tolist()), scores[firsts].tolist()))
