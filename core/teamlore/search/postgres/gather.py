"""Choosing candidates from the database: the best by words, the best by meaning, and neighbours."""

from itertools import pairwise
from typing import Any

import numpy as np

from teamlore.contract.fields import MESSAGE
from teamlore.search.answering import Gathered
from teamlore.search.arrays import Floats, Ints, distinct
from teamlore.search.candidates import NEIGHBOURS, Candidates
from teamlore.search.pool import seed_count
from teamlore.search.postgres.asking import Asking
from teamlore.search.postgres.by_meaning import Meaning
from teamlore.search.postgres.by_words import read_pool
from teamlore.search.postgres.details import Details
from teamlore.search.postgres.scope import READ_WHOLE, Scope
from teamlore.search.postgres.session import confidences, merged

_REACH = max(NEIGHBOURS)
_TO_JUDGE_THE_FLOOR = 20
"""Seeds among many messages that are only counted. The postings count all those that match by words."""


def gather(asking: Asking, meaning: Meaning | None, limit: int) -> Gathered:
    """In a scope small enough to read whole, these are the candidates of the in-memory index."""
    scope, count = asking.scope, seed_count(limit)
    if scope.messages and MESSAGE not in scope.where.types and scope.most > READ_WHOLE:
        count = _TO_JUDGE_THE_FLOOR
    details = Details(scope)
    nearest = meaning.seeds(count) if meaning else np.zeros(0, np.int64)
    details.expect(nearest)
    pool = read_pool(asking, details, count)
    keys = distinct(np.concatenate([pool.keys[pool.seeds(count)], nearest]))
    neighbours = np.full((len(keys), len(NEIGHBOURS)), -1)
    if scope.messages:
        keys, neighbours = _with_neighbours(scope, keys)

    columns = details.of(keys)
    counts, answers = asking.counts_and_answers(keys)
    cosines = meaning.cosines(keys, asking.speakers) if meaning else np.full((len(keys), 1), np.nan)
    threads, thread_counts, thread_lengths = _threads(asking, columns["thread"])
    candidates = Candidates(
        question=asking.question,
        statistics=asking.statistics,
        is_messages=scope.messages,
        now=scope.where.now,
        keys=keys,
        admitted=columns["admitted"] > 0,
        counts=counts,
        answers_to=answers,
        labelled=asking.labelled(keys),
        by_named_author=asking.by_named_author(keys),
        lengths=columns["length"].astype(np.float64),
        traits=columns["traits"],
        occurred_at=columns["occurred_at"],
        confidences=confidences(columns["confidence"]),
        cosines=cosines[:, 0],
        subject_cosines=cosines[:, -1],
        neighbours=neighbours,
        threads=threads,
        thread_counts=thread_counts,
        thread_lengths=thread_lengths,
    )
    return Gathered(candidates, columns["record"], columns["group"], pool)


def _with_neighbours(scope: Scope, seeds: Ints) -> tuple[Ints, Ints]:
    """The keys of the seeds and of the messages around them, in order, and `Candidates.neighbours`."""

    def side(beyond: str, direction: str) -> str:
        # One step further than is kept, to learn where the surroundings of two seeds meet.
        return f"""ARRAY(
            SELECT key FROM search_entries WHERE messages AND thread = seed.thread AND {scope.visible}
                AND (occurred_at, record, key) {beyond} (seed.occurred_at, seed.record, seed.key)
            ORDER BY occurred_at {direction}, record {direction}, key {direction} LIMIT {_REACH + 1}
        )"""

    sides = f"{side('<', 'DESC')}, {side('>', 'ASC')}"
    rows = scope.session.rows(
        f"SELECT key, {sides} FROM search_entries seed WHERE key = ANY({scope.session.keys(seeds)})"
    )
    kept: set[int] = set()
    following: dict[int | None, int] = {}
    for seed, before, after in rows:
        kept.update(before[:_REACH], [seed], after[:_REACH])
        following.update(pairwise([*reversed(before), seed, *after]))
    preceding = {later: earlier for earlier, later in following.items()}
    row_of: dict[int | None, int] = {key: row for row, key in enumerate(sorted(kept))}

    neighbours = np.full((len(kept), len(NEIGHBOURS)), -1)
    for column, steps in enumerate(NEIGHBOURS):
        links: dict[Any, Any] = following if steps > 0 else preceding
        reached = list(row_of)
        for _ in range(abs(steps)):
            reached = list(map(links.get, reached))
        neighbours[:, column] = [row_of.get(key, -1) for key in reached]
    return np.array(sorted(kept), np.int64), neighbours


def _threads(asking: Asking, threads: Ints) -> tuple[Ints, Floats, Floats]:
    """In a large scope, the latest messages of a long thread stand for all of it."""
    scope, terms = asking.scope, len(asking.sought)
    if not scope.messages or not len(threads) or MESSAGE not in scope.where.types:
        return np.zeros(len(threads), np.int64), np.zeros((1, terms)), np.zeros(1)
    present = distinct(threads)
    each = READ_WHOLE if scope.total.stored <= READ_WHOLE else max(1, READ_WHOLE // len(present))
    latest = f"""unnest({scope.session.keys(present)}) asked, LATERAL (
        SELECT key, length, thread FROM search_entries WHERE messages AND thread = asked AND {scope.visible}
        ORDER BY occurred_at DESC, record DESC, key DESC LIMIT {scope.session.bind(each, "bigint")}
    ) e"""
    columns = merged([scope.session.columns({name: name for name in ("key", "length", "thread")}, latest)])
    places = present.searchsorted(columns["thread"])
    counts = np.zeros((len(present), terms))
    for column, holders in enumerate(asking.holders_in(columns["key"])):
        counts[:, column] = np.bincount(places[holders.rows], holders.counts, len(present))
    lengths = np.bincount(places, columns["length"], len(present))
    return present.searchsorted(threads), counts, lengths.astype(np.float64)
