"""Keeps one workspace's index in step with the store, by reading the event log."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from teamlore.contract.fields import has_duplicates
from teamlore.folding import fold_name
from teamlore.search.entries import Entry
from teamlore.search.index import Index
from teamlore.search.ranker import Weights
from teamlore.store.database import batches
from teamlore.store.events import EventKind, events_after
from teamlore.store.joins import AUTHORED_VERSIONS, OWNER
from teamlore.store.tables import contents, members, records, vectors, versions

_CHANGES_A_RECORD = {EventKind.RECORD_ADDED, EventKind.RECORD_CORRECTED, EventKind.RECORD_FORGOTTEN}
_BATCH = 5_000

_ENTRIES = (
    select(
        *(versions.c.pk, records.c.pk, OWNER),
        *(contents.c.type, contents.c.topic_key, contents.c.project_key),
        *(versions.c.author_id, members.c.name_key, contents.c.claimed_author, contents.c.tags),
        *(contents.c.occurred_at, versions.c.stored_at, versions.c.replaced_at, contents.c.expires_at),
        *(contents.c.confidence, contents.c.slot, contents.c.duplicate_key, contents.c.terms),
    )
    .select_from(AUTHORED_VERSIONS)
    .where(records.c.workspace_id == bindparam("workspace"))
)
_ENTRIES_OF = _ENTRIES.where(records.c.id.in_(bindparam("ids", expanding=True)))
_VECTORS = select(vectors.c.version_pk, vectors.c.embedding).where(
    vectors.c.workspace_id == bindparam("workspace"),
    vectors.c.serial > bindparam("after"),
    vectors.c.model == bindparam("model"),
)


class Follower:
    """Not thread-safe. Each transaction that it is given must be of its epoch, and no older than the last."""

    def __init__(self, workspace_id: str, epoch: int, weights: Weights) -> None:
        self.epoch = epoch
        self.index = Index(weights)
        self._workspace = {"workspace": workspace_id}
        self._event: int | None = None
        self._vector = 0

    def follow(self, connection: Connection, last_event: int, last_vector: int, model: str | None) -> None:
        """Catch up to the counters that this transaction read. `model` stays the same once it is set."""
        if self._event is None:
            for rows in connection.execute(_ENTRIES, self._workspace).partitions(_BATCH):
                self._apply(rows)
        elif self._event < last_event:
            events = events_after(connection, self._workspace["workspace"], self._event)
            changed = {event.subject_id: None for event in events if event.kind in _CHANGES_A_RECORD}
            for ids in batches(list(changed)):
                self._apply(connection.execute(_ENTRIES_OF, {**self._workspace, "ids": ids}))
        self._event = last_event

        if model is not None and self._vector < last_vector:
            new = connection.execute(_VECTORS, {**self._workspace, "after": self._vector, "model": model})
            for found in new.partitions(_BATCH):
                self.index.set_vectors([row[0] for row in found], [row[1] for row in found])
            self._vector = last_vector

    def _apply(self, rows: Iterable[Row[*tuple[Any, ...]]]) -> None:
        entries, forgotten = [], []
        for row in sorted(rows, key=lambda row: row[0]):
            if row[-1] is None:
                forgotten.append(row[0])
            else:
                entries.append(_entry(row))
        self.index.drop(forgotten)
        if entries:
            self.index.put(entries)


def _entry(row: Row[*tuple[Any, ...]]) -> Entry:
    *first, claimed_author, tags = row[:10]
    *times_and_confidence, slot, duplicate_key, terms = row[10:]
    values: list[Any] = [
        *first,
        claimed_author and _folded(claimed_author),
        _tags(tags),
        *times_and_confidence,
    ]
    values += [slot is not None, duplicate_key if has_duplicates(row[3]) else None, terms]
    return Entry(*values)


_folded = lru_cache(maxsize=1024)(fold_name)


def _tags(stored: str) -> tuple[str, ...]:
    return () if stored == "[]" else tuple(map(_folded, json.loads(stored)))
