"""One workspace's index in PostgreSQL, as one transaction sees it. Nothing outlives the transaction."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from teamlore.contract.fields import MESSAGE
from teamlore.search.answering import Gathered, Scored, answer, best_hits
from teamlore.search.arrays import Ints, distinct
from teamlore.search.briefing import authors_in_agreement, biggest_topics, importance
from teamlore.search.entries import Filter, Ranking
from teamlore.search.forms import is_other_form, short_form
from teamlore.search.neighbours import comparable
from teamlore.search.postgres.asking import Asking, Wording
from teamlore.search.postgres.by_meaning import Meaning
from teamlore.search.postgres.gather import gather
from teamlore.search.postgres.scope import READ_WHOLE, Scope, newest_first
from teamlore.search.postgres.session import CONFIDENCE, Columns, Session, confidences, merged
from teamlore.search.postgres.tokens import Vocabulary
from teamlore.search.postgres.unembedded import Unembedded
from teamlore.search.question import Question, Term
from teamlore.search.ranker import Weights
from teamlore.stages import stage

_LEADING = 500
"""In a large scope, how many of each sort of entry a briefing weighs: the newest, and the surest."""


class DatabaseIndex:
    """It answers as `search.index.Index` does. `model` names the vectors to use."""

    def __init__(
        self, connection: Connection, workspace_id: str, weights: Weights, model: str | None
    ) -> None:
        self._session = Session(connection, workspace_id)
        self._weights = weights
        self._model = model
        self._filtered: dict[Filter, _Filtered] = {}

    def search(self, query: str, vector: NDArray[np.floating] | None, where: Filter, limit: int) -> Ranking:
        """The entries that answer a question, best first. Without a vector, words alone decide."""
        with self._steered(where) as source:
            return answer(source, query, vector, where, limit, self._weights)

    def briefing(self, where: Filter, limit: int) -> Ranking:
        """Decisions, then named facts, then other records, then messages from the latest back."""
        with self._steered(where) as source:
            with stage("candidates"):
                read = source.leading(max(_LEADING, 2 * limit))
            keys, groups, times = read["key"], read["group"], read["occurred_at"]
            with stage("rank"):
                scores = importance(
                    is_decision=read["is_decision"] > 0,
                    has_fact=read["has_fact"] > 0,
                    is_message=read["is_message"] > 0,
                    ages=where.moment - times,
                    confidences=confidences(read["confidence"]),
                    authors=authors_in_agreement(_numbered(groups), _numbered(read["author"])),
                )
            hits = best_hits(source, Scored(keys, read["record"], groups, times, scores), limit)
            matched = len(distinct(groups))
            if any(scope.most > READ_WHOLE for scope in source.asked):
                matched = max(matched, sum(scope.size() for scope in source.asked))
            return Ranking(hits, matched, 0 if MESSAGE in where.types else source.scopes[True].size())

    def topics(self, where: Filter, limit: int) -> list[int]:
        """The key of the newest entry of each of the biggest topics, biggest first."""
        with self._steered(where) as source:
            read = source.leading(_LEADING)
        return biggest_topics(_numbered(read["topic"]), read["key"], limit)

    def admitted(self, keys: Iterable[int], where: Filter) -> list[int]:
        """Those of the keys that the filter admits, in the order given."""
        keys, session = list(keys), self._session
        among = f"key = ANY({session.keys(np.array(keys))}) AND {self._under(where).admitted}"
        found = {row[0] for row in session.rows(f"SELECT key FROM search_entries WHERE {among}")}
        return [key for key in keys if key in found]

    def unembedded(self, where: Filter) -> int:
        """How many entries that the filter admits still lack a vector, up to `READ_WHOLE`."""
        waiting = Unembedded(self._session, self._model or "")
        if not waiting.total:
            return 0
        with self._steered(where) as source:
            return min(READ_WHOLE, sum(map(waiting.admitted, source.asked)))

    def timeline(self, where: Filter) -> list[int]:
        """The keys of the admitted entries, by when they occurred and then by first writing."""
        wanted = {name: name for name in ("key", "record", "occurred_at")}
        with self._steered(where) as source:
            parts = [self._session.columns(wanted, scope.among(scope.keys())) for scope in source.asked]
        if not parts:
            return []
        read = merged(parts)
        return list(read["key"][np.lexsort([read["record"], read["occurred_at"]])].tolist())

    def nearest(self, key: int, where: Filter, count: int, also: Sequence[int]) -> dict[int, float]:
        """The cosines of an entry to the admitted ones closest to it, and to the keys in `also`."""
        session, model = self._session, self._model or ""
        own = f"version_pk = {session.bind(key, 'bigint')} AND model = {session.bind(model, 'text')}"
        with self._steered(where) as source:
            stored = b"".join(row[0] for row in session.rows(f"SELECT embedding FROM vectors WHERE {own}"))
            vector = np.frombuffer(stored, np.int8).astype(np.float32)
            kinds = [Meaning(scope, model, vector) for scope in source.asked if vector.any()]
            near = [pair for meaning in kinds for pair in meaning.neighbours(key, count).items()]
            found = dict(sorted(near, key=lambda pair: (-pair[1], pair[0]))[:count])
            if kinds and also:
                keys = np.array(also, np.int64)
                found |= comparable(keys, kinds[0].cosines(keys, ())[:, 0])
        return found

    @contextmanager
    def _steered(self, where: Filter) -> Iterator["_Filtered"]:
        with self._session.steering():
            yield self._under(where)

    def _under(self, where: Filter) -> "_Filtered":
        if where not in self._filtered:
            with stage("candidates"), self._session.steering():
                self._filtered[where] = _Filtered(self._session, where, self._model)
        return self._filtered[where]


class _Filtered:
    """The database as a `Source`."""

    def __init__(self, session: Session, where: Filter, model: str | None) -> None:
        self._session = session
        self._model = model
        self._vocabulary = Vocabulary(session, where.owners)
        self._wording: Wording | None = None
        self.scopes = {kind: Scope(session, self._vocabulary, where, messages=kind) for kind in (False, True)}
        self.asked = [s for s in self.scopes.values() if s.most and not where.types.isdisjoint(s.types)]
        """The scopes that results may come from."""
        self.admitted = f"({' OR '.join(scope.admitted for scope in self.asked) or 'false'})"

    def gather(
        self, question: Question, vector: NDArray[np.floating] | None, limit: int, *, messages: bool
    ) -> Gathered | None:
        scope = self.scopes[messages]
        if not scope.most:
            return None
        if self._wording is None or self._wording.question is not question:
            self._wording = Wording(self._vocabulary, question)
        meaning = None
        if self._model and vector is not None and vector.any():
            meaning = Meaning(scope, self._model, vector)
        return gather(Asking(scope, self._wording), meaning, limit)

    def holds(self, term: Term) -> bool:
        others = self._vocabulary.read([term.text], filter(None, [short_form(term.text)]))
        forms = [term.text, *(other for other in others if is_other_form(term.text, other))]
        return any(
            self._session.rows(f"SELECT key FROM {scope.among(keys)} LIMIT 1")
            for scope in self.asked
            for keys in newest_first(scope.keys(scope.present(forms)), 8)
        )

    def copies(self, keys: Sequence[int]) -> list[tuple[int, ...]]:
        firsts = self._session.keys(np.array(keys))
        rows = self._session.rows(f"""
            SELECT first.key, ARRAY(
                SELECT e.key FROM contents same, LATERAL (
                    SELECT key, record FROM search_entries
                    WHERE key = same.version_pk AND {self.admitted} OFFSET 0
                ) e
                WHERE same.duplicate_key = (SELECT duplicate_key FROM contents WHERE version_pk = first.key)
                ORDER BY e.record, e.key
            ) FROM search_entries first WHERE key = ANY({firsts}) AND NOT messages""")
        found = dict(rows)
        return [tuple(found.get(key, [key])) for key in keys]

    def leading(self, depth: int) -> Columns:
        """All admitted entries of a small scope. Of a large one, those that lead each type."""
        parts = [f"SELECT * FROM {rows}" for scope in self.asked for rows in self._leading(scope, depth)]
        wanted = {name: name for name in ("key", "record", "occurred_at", "author", "topic")} | {
            "group": "CASE WHEN messages THEN -key ELSE saying END",
            "is_decision": "(type = 'decision')::int",
            "has_fact": "has_fact::int",
            "is_message": "messages::int",
            "confidence": CONFIDENCE,
        }
        rows = " UNION ALL ".join(f"({part})" for part in parts) or "SELECT * FROM search_entries LIMIT 0"
        return merged([self._session.columns(wanted, f"({rows}) e")])

    def _leading(self, scope: Scope, depth: int) -> list[str]:
        if scope.most <= READ_WHOLE or scope.is_narrow:
            return [scope.among(scope.keys())]
        session = self._session
        sorts = f"unnest({session.texts(scope.types)}) sort, unnest(ARRAY[true, false]) named"
        ours = f"workspace_id = {session.workspace} AND type = sort AND has_fact = named AND {scope.admitted}"
        orders = ["ORDER BY occurred_at DESC"]
        orders += [] if scope.messages else ["AND confidence IS NOT NULL ORDER BY confidence DESC"]
        each = "SELECT * FROM search_entries WHERE {} {}, key DESC LIMIT {}"
        return [f"(SELECT e.* FROM {sorts}, LATERAL ({each.format(ours, by, depth)}) e) e" for by in orders]


def _numbered(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]
