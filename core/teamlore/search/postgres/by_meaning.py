"""Finding the entries nearest to a question's vector: by their signs in pgvector, and then exactly.

All workspaces share one HNSW graph, and a filter applies only to what a scan of it has found. So the graph
serves only a scope that is large, and one that it leaves short is searched in full.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teamlore.search import authors
from teamlore.search.arrays import Floats, Ints
from teamlore.search.neighbours import COMPARED_EXACTLY, closest
from teamlore.search.pool import best_distinct, is_varied
from teamlore.search.postgres.postings import is_current, keys_of
from teamlore.search.postgres.scope import READ_WHOLE, Scope, newest_first
from teamlore.search.postgres.session import USUAL_DEPTH
from teamlore.search.vectors import Vectors, quantise

SCANNED_WHOLE = 5_000
"""Up to this many vectors of one kind have all their signs compared."""

_WIDEST_SEARCH = 1000
"""pgvector's limit for `hnsw.ef_search`."""


class Meaning:
    """One question's vector in one scope."""

    def __init__(self, scope: Scope, model: str, vector: NDArray[np.floating]) -> None:
        self._scope = scope
        self._vector = vector
        self._session = session = scope.session
        is_few = scope.is_narrow and scope.most <= READ_WHOLE
        self._is_large = scope.total.stored > SCANNED_WHOLE and not is_few
        self._is_unfiltered = scope.is_timeless and not scope.clauses
        self._stored: dict[int, bytes | None] = {}
        self._model = session.bind(model, "text")
        quantised = session.bind(quantise(vector).tobytes(), "bytea")
        self._distance = f"signs <~> (SELECT search_signs({session.workspace}, {self._model}, {quantised}))"

    def seeds(self, count: int) -> Ints:
        """The keys of the nearest admitted entries."""
        depth = max(2 * count, min(4 * count, USUAL_DEPTH))
        while True:
            rows = self._nearest(depth)
            keys, groups = (np.array([row[column] for row in rows], np.int64) for column in (0, 1))
            if len(rows) < depth or is_varied(groups, count):
                break
            depth *= 4
        if not rows:
            return keys
        cosines = _held([row[2] for row in rows]).cosines(np.arange(len(rows)), self._vector[None])
        self._stored |= {row[0]: row[2] for row in rows}
        return keys[best_distinct(keys, groups, cosines[:, 0], count)]

    def neighbours(self, key: int, count: int) -> dict[int, float]:
        """The cosines of the nearest admitted entries but this one."""
        for depth in (COMPARED_EXACTLY, _WIDEST_SEARCH):
            rows = [row for row in self._nearest(depth) if row[0] != key]
            if len(rows) < depth - 1 or len({row[1] for row in rows}) >= count:
                break
        if not rows:
            return {}
        keys, groups = (np.array([row[column] for row in rows], np.int64) for column in (0, 1))
        cosines = _held([row[2] for row in rows]).cosines(np.arange(len(rows)), self._vector[None])
        return closest(keys, groups, cosines[:, 0], count)

    def cosines(self, keys: Ints, speakers: Sequence[Sequence[str]]) -> Floats:
        """To the question, and in a last column to the question without these authors."""
        stored = self._vectors(keys)
        if not any(stored):
            return np.full((len(keys), 1), np.nan)
        samples = {}
        for sample in filter(len, map(self._sample, speakers if self._scope.messages else ())):
            samples[int(sample[-1])] = np.arange(len(stored), len(stored) + len(sample))
            stored += self._vectors(sample)
        vectors = _held(stored)
        return vectors.cosines(np.arange(len(keys)), authors.directions(self._vector, vectors, samples))

    def _vectors(self, keys: Ints) -> list[bytes | None]:
        asked = keys.tolist()
        if unread := [key for key in asked if key not in self._stored]:
            among = (
                f"version_pk = ANY({self._session.keys(np.array(unread))}) AND model || '' = {self._model}"
            )
            self._stored |= dict.fromkeys(unread)
            self._stored.update(
                self._session.rows(f"SELECT version_pk, embedding FROM vectors WHERE {among}")
            )
        return [self._stored[key] for key in asked]

    def _nearest(self, depth: int) -> list[Any]:
        """Rows of key, group and vector."""
        scope = self._scope
        if self._is_large:
            rows = self._by_graph(depth)
            if len(rows) == depth:
                return self._with_those_outside_the_graph(rows, depth)
        if scope.is_narrow:
            return self._by_entry(scope.keys(), depth)
        kind = f"messages::int = {int(scope.messages)}"
        ours = f"workspace_id = {self._session.workspace} AND model = {self._model} AND {kind}"
        order = f"({self._distance}) + 0, key DESC"
        if self._is_unfiltered:
            return self._with_those_outside_the_graph(self._in_order(ours, order, depth), depth)
        return self._in_order(ours, order, depth)

    def _by_graph(self, depth: int) -> list[Any]:
        self._session.configure({"hnsw.ef_search": str(min(depth, _WIDEST_SEARCH))})
        kind = "messages" if self._scope.messages else "NOT messages"
        ours = f"workspace_id || '' = {self._session.workspace} AND model || '' = {self._model}"
        return self._in_order(f"in_graph AND {kind} AND {ours}", self._distance, depth)

    def _with_those_outside_the_graph(self, rows: list[Any], depth: int) -> list[Any]:
        """The private entries that the caller may see, and under `as_of` those that are no longer current."""
        scope, where = self._scope, self._scope.where
        if scope.total.stored == scope.total.shared_stored and where.as_of is None:
            return rows
        tokens = [" private"] if where.owners is None else [f" owner {owner}" for owner in where.owners]
        keys = scope.keys(tokens if where.as_of is None else [*tokens, " past"])
        return list({row[0]: row for row in rows + self._by_entry(keys, depth)}.values())

    def _in_order(self, vectors: str, order: str, depth: int) -> list[Any]:
        """Takes vectors nearest first. Under a filter, it looks up the entries of as many as it needs."""
        scope, vectors = self._scope, f"search_vectors WHERE {vectors} AND signs IS NOT NULL"
        if self._is_unfiltered:
            shared = f"SELECT key, {scope.group}, embedding FROM {vectors} AND in_graph::int = 1"
            return self._session.rows(f"{shared} AND {scope.unexpired} ORDER BY {order} LIMIT {depth:d}")
        near = f"(SELECT key FROM {vectors} ORDER BY {order} OFFSET 0) near"
        entry = f"SELECT {scope.group} AS said FROM search_entries WHERE key = near.key AND {scope.admitted}"
        return self._first(f"SELECT key, said FROM {near}, LATERAL ({entry} OFFSET 0) e", depth)

    def _by_entry(self, keys: Ints, depth: int) -> list[Any]:
        if not len(keys):
            return []
        entries = f"(SELECT key, {self._scope.group} AS said FROM {self._scope.among(keys)} OFFSET 0) e"
        signed = f"FROM search_vectors v WHERE v.key = e.key AND model = {self._model} AND signs IS NOT NULL"
        near = f"{entries}, LATERAL (SELECT signs {signed} OFFSET 0) v ORDER BY {self._distance}, key DESC"
        return self._first(f"SELECT key, said FROM {near}", depth)

    def _first(self, found: str, depth: int) -> list[Any]:
        """Their vectors are fetched last, or a sort of a whole workspace would have to hold them."""
        embedding = f"SELECT embedding FROM vectors WHERE version_pk = e.key AND model = {self._model}"
        return self._session.rows(f"SELECT key, said, ({embedding}) FROM ({found} LIMIT {depth:d}) e")

    def _sample(self, tokens: Sequence[str]) -> Ints:
        """The keys of an author's latest shared messages that have a vector, in order."""
        scope, sample = self._scope, []
        stamps = scope.stamps(tokens, shared=True)
        theirs = keys_of(stamps if scope.where.as_of is not None else stamps[is_current(stamps)])
        for keys in newest_first(theirs, authors.SAMPLE) if len(theirs) >= authors.FEWEST_IN_SAMPLE else ():
            signed = f"FROM search_vectors WHERE key = e.key AND model = {self._model} AND signs IS NOT NULL"
            shared = f"(SELECT key FROM {scope.among(keys, scope.shared)} OFFSET 0) e"
            rows = self._session.rows(f"SELECT key FROM {shared}, LATERAL (SELECT {signed} OFFSET 0) v")
            sample += [row[0] for row in rows]
            if len(sample) >= authors.SAMPLE:
                break
        return np.array(sorted(sample)[-authors.SAMPLE :], np.int64)


def _held(stored: Sequence[bytes | None]) -> Vectors:
    vectors, present = Vectors(), {row: vector for row, vector in enumerate(stored) if vector}
    vectors.reserve(len(stored))
    vectors.set(list(present), list(present.values()))
    return vectors
