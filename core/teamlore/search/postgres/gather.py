"""Choosing candidates from the database: the best by words, the best by meaning, and neighbours."""

from itertools import pairwise
from typing import Any

import numpy as np

from teamlore.contract.fields import MESSAGE
from teamlore.search.answering import Gathered
from teamlore.search.arrays import Floats, Ints, distinct
from teamlore.search.candidates import NEIGHBOURS, Candidates
from teamlore.search.pool import counts_and_answers, seed_count
from teamlore.search.postgres.asking import Asking
from teamlore.search.postgres.by_meaning import Meaning
from teamlore.search.postgres.by_words import read_pool
from teamlore.search.postgres.scope import READ_WHOLE, Scope
from teamlore.search.postgres.session import CONFIDENCE, confidences
from teamlore.search.postgres.tokens import any_of, held
from teamlore.search.terms import LABEL, TRAITS

_REACH = max(NEIGHBOURS)


def gather(asking: Asking, meaning: Meaning | None, limit: int) -> Gathered:
    """In a scope small enough to read whole, these are the candidates of the in-memory index."""
    scope, count = asking.scope, seed_count(limit)
    pool = read_pool(asking, count)
    keys = pool.keys[pool.seeds(count)]
    keys = distinct(np.concatenate([keys, meaning.seeds(count)]) if meaning else keys)
    neighbours = np.full((len(keys), len(NEIGHBOURS)), -1)
    if scope.messages:
        keys, neighbours = _with_neighbours(scope, keys)

    columns = asking.read(f"search_entries WHERE key = ANY({scope.session.keys(keys)})", _details(asking))
    counts, answers = counts_and_answers(asking.holders(columns), np.arange(len(keys)))
    labelled = np.zeros(counts.shape, np.bool_)
    for place in range(len(asking.sought)):
        labelled[:, place] = columns.get(f"label {place}", 0)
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
        labelled=labelled,
        by_named_author=columns["by_named_author"] > 0,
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


def _details(asking: Asking) -> dict[str, str]:
    def flag(tokens: list[str]) -> str:
        return f"({held(asking.scope.session, any_of(tokens))})::int" if tokens else "0"

    terms = zip(asking.question.terms, asking.sought, strict=True)
    return {
        "record": "record",
        "thread": "thread",
        "confidence": CONFIDENCE,
        "admitted": f"({asking.scope.admitted})::int",
        "by_named_author": flag([token for tokens in asking.speakers for token in tokens]),
        "traits": " + ".join(f"{flag([trait])} * {1 << bit}" for bit, trait in enumerate(TRAITS)),
        **{f"label {at}": flag([LABEL + term.text]) for at, (term, sought) in enumerate(terms) if sought.own},
    }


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
    with scope.session.walking():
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
        SELECT * FROM search_entries WHERE messages AND thread = asked AND {scope.visible}
        ORDER BY occurred_at DESC, record DESC, key DESC LIMIT {each}
    ) e"""
    with scope.session.walking():
        columns = asking.read(latest, {"thread": "thread"})
    places = present.searchsorted(columns["thread"])
    counts = np.zeros((len(present), terms))
    for column, holders in enumerate(asking.holders(columns)):
        counts[:, column] = np.bincount(places[holders.rows], holders.counts, len(present))
    lengths = np.bincount(places, columns["length"], len(present))
    return present.searchsorted(threads), counts, lengths.astype(np.float64)
