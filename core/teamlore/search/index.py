"""The in-memory index of one workspace. The caller holds a lock around every call."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from teamlore.contract.fields import MESSAGE
from teamlore.search.answering import Gathered, Scored, answer, best_hits
from teamlore.search.arrays import Bools
from teamlore.search.briefing import authors_in_agreement, biggest_topics, importance
from teamlore.search.candidates import Candidates
from teamlore.search.entries import Entry, Filter, Ranking
from teamlore.search.gather import Gathering, Lookup
from teamlore.search.neighbours import COMPARED_EXACTLY, closest, comparable
from teamlore.search.pool import best_positive
from teamlore.search.question import Question, Term, parse_question
from teamlore.search.ranker import Weights
from teamlore.search.segment import Segment
from teamlore.search.table import Table
from teamlore.stages import stage


class Index:
    """No answer depends on entries that the caller may not see, or on the order of arrival."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._table = Table()

    def put(self, entries: Sequence[Entry]) -> None:
        """Add entries, or update `owner` and `replaced_at` by key."""
        self._table.put(entries)

    def append(self, segment: Segment) -> None:
        """Add entries whose keys are all new."""
        self._table.append(segment)

    def restate(self, changes: Sequence[tuple[int, str | None, int | None]]) -> None:
        """Set the `owner` and `replaced_at` of entries by key. Unknown keys are ignored."""
        self._table.restate([change for change in changes if change[0] in self._table.row_of])

    def drop(self, keys: Iterable[int]) -> None:
        """Take entries out of results and statistics for good."""
        self._table.drop(keys)

    def set_vectors(self, keys: Sequence[int], vectors: Sequence[bytes]) -> None:
        """Attach what `Embedder.embed_documents` gave. Unknown keys are ignored."""
        row_of = self._table.row_of
        known = {row_of[key]: vector for key, vector in zip(keys, vectors, strict=True) if key in row_of}
        if known:
            self._table.vectors.set(list(known), list(known.values()))
            self._table.flags("embedded")[list(known)] = True

    def unembedded(self, where: Filter) -> int:
        """How many entries that the filter admits still lack a vector."""
        return int(np.count_nonzero(self._table.view(where).admitted & ~self._table.flags("embedded")))

    def admitted(self, keys: Iterable[int], where: Filter) -> list[int]:
        """Those of the keys that the filter admits, in the order given."""
        admitted, row_of = self._table.view(where).admitted, self._table.row_of
        return [key for key in keys if key in row_of and admitted[row_of[key]]]

    def search(self, query: str, vector: NDArray[np.floating] | None, where: Filter, limit: int) -> Ranking:
        """The entries that answer a question, best first. Without a vector, words alone decide."""
        source = _Filtered(self._table, where)
        return answer(source, query, self._comparable(vector), where, limit, self._weights)

    def candidates(
        self, query: str, vector: NDArray[np.floating] | None, where: Filter, *, messages: bool
    ) -> Candidates:
        """What `search` gives the ranker for one kind of entry. Weights are fitted on this."""
        question = parse_question(query, where.now)
        lookup = Lookup(self._table, question, self._comparable(vector))
        return Gathering(lookup, self._table.view(where), messages=messages).gathered(0, where.now).candidates

    def briefing(self, where: Filter, limit: int) -> Ranking:
        """Decisions, then named facts, then other records, then messages from the latest back."""
        table = self._table
        with stage("candidates"):
            source = _Filtered(table, where)
            view, is_message = source.view, table.flags("is_message")
            rows = np.flatnonzero(view.admitted)
            keys, records, groups, times = (
                table.ints(name)[rows] for name in ("key", "record", "group", "occurred_at")
            )
        with stage("rank"):
            scores = importance(
                is_decision=table.holds("type", ["decision"])[rows],
                has_fact=table.flags("has_fact")[rows],
                is_message=is_message[rows],
                ages=where.moment - times,
                confidences=table.confidences(rows),
                authors=authors_in_agreement(groups, table.ints("author_id")[rows]),
            )
        hits = best_hits(source, Scored(keys, records, groups, times, scores), limit)
        left_out = 0 if MESSAGE in where.types else self._distinct(view.wanted & is_message)
        return Ranking(hits, self._distinct(view.admitted), left_out)

    def topics(self, where: Filter, limit: int) -> list[int]:
        """The key of the newest entry of each of the biggest topics, biggest first."""
        rows = np.flatnonzero(self._table.view(where).admitted)
        return biggest_topics(self._table.ints("topic")[rows], self._table.ints("key")[rows], limit)

    def timeline(self, where: Filter) -> list[int]:
        """The keys of the admitted entries, by when they occurred and then by first writing."""
        table = self._table
        rows = np.flatnonzero(table.view(where).admitted)
        order = np.lexsort([table.ints(name)[rows] for name in ("record", "occurred_at")])
        return list(table.ints("key")[rows[order]].tolist())

    def nearest(self, key: int, where: Filter, count: int, also: Sequence[int]) -> dict[int, float]:
        """The cosines of an entry to the admitted ones closest to it, and to the keys in `also`."""
        table, vectors = self._table, self._table.vectors
        vector = vectors.of(table.row_of[key]) if key in table.row_of else None
        if vector is None:
            return {}
        keys, groups = table.ints("key"), table.ints("group")
        likeness = vectors.agreements(vector, table.size) * (table.view(where).admitted & (keys != key))
        rows = best_positive(keys, groups, likeness, COMPARED_EXACTLY)
        found = closest(keys[rows], groups[rows], vectors.cosines(rows, vector[None])[:, 0], count)
        rows = table.rows(also)
        return found | comparable(keys[rows], vectors.cosines(rows, vector[None])[:, 0])

    def _comparable(self, vector: NDArray[np.floating] | None) -> NDArray[np.floating] | None:
        if vector is None or len(vector) != self._table.vectors.dimensions or not vector.any():
            return None
        return vector

    def _distinct(self, chosen: Bools) -> int:
        seen = np.zeros(self._table.size, np.bool_)
        seen[self._table.ints("group")[chosen]] = True
        return int(np.count_nonzero(seen))


class _Filtered:
    """The table as a `Source`, for one question."""

    def __init__(self, table: Table, where: Filter) -> None:
        self._table = table
        self._now = where.now
        self.view = table.view(where)
        self._lookup: Lookup | None = None

    def gather(
        self, question: Question, vector: NDArray[np.floating] | None, limit: int, *, messages: bool
    ) -> Gathered | None:
        of_kind = self._table.flags("is_message") == messages
        if not (of_kind & (self.view.wanted if messages else self.view.admitted)).any():
            return None
        self._lookup = self._lookup or Lookup(self._table, question, vector)
        return Gathering(self._lookup, self.view, messages=messages).gathered(limit, self._now)

    def holds(self, term: Term) -> bool:
        postings = self._table.postings
        (found,) = postings.find([[term.text, *postings.other_forms(term.text)]])
        return bool(self.view.admitted[found.rows].any())

    def copies(self, keys: Sequence[int]) -> list[tuple[int, ...]]:
        table = self._table
        groups, all_keys, records = (table.ints(name) for name in ("group", "key", "record"))
        members: dict[int, list[int]] = {group: [] for group in groups[table.rows(keys)].tolist()}
        chosen = np.zeros(table.size, np.bool_)
        chosen[list(members)] = True
        repeats = table.repeats[chosen[groups[table.repeats]]]
        same = np.concatenate([np.array(list(members), np.int64), repeats])
        same = same[self.view.admitted[same]]
        same = same[np.lexsort([all_keys[same], records[same]])]
        for group, key in zip(groups[same].tolist(), all_keys[same].tolist(), strict=True):
            members[group].append(key)
        return list(map(tuple, members.values()))
