"""Keeps one workspace's index in step with the store, by reading the event log."""

from sqlalchemy import Connection, bindparam, select

from teamlore.allocator import release_freed_memory
from teamlore.search import loading
from teamlore.search.index import Index
from teamlore.search.kept import KeptSegments
from teamlore.search.ranker import Weights
from teamlore.store.database import batches
from teamlore.store.events import EventKind, events_after
from teamlore.store.tables import vectors

_CHANGES_A_RECORD = {EventKind.RECORD_ADDED, EventKind.RECORD_CORRECTED, EventKind.RECORD_FORGOTTEN}
_BATCH = 2_000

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
        self.kept = KeptSegments(workspace_id, epoch)
        self._workspace_id = workspace_id
        self._event: int | None = None
        self._vector = 0

    def follow(self, connection: Connection, last_event: int, last_vector: int, model: str | None) -> None:
        """Catch up to the counters that this transaction read. `model` stays the same once it is set."""
        if self._event is None:
            for segment in self.kept.load(connection):
                self.index.append(segment)
            if self.kept.were_used:
                self.index.restate(loading.replaced(connection, self._workspace_id))
            release_freed_memory()
        elif self._event < last_event:
            events = events_after(connection, self._workspace_id, self._event)
            changed = {event.subject_id: None for event in events if event.kind in _CHANGES_A_RECORD}
            for ids in batches(list(changed)):
                entries, forgotten = loading.versions_of(connection, self._workspace_id, ids)
                self.index.drop(forgotten)
                self.index.put(entries)
        self._event = last_event

        if model is not None and self._vector < last_vector:
            values = {"workspace": self._workspace_id, "after": self._vector, "model": model}
            for found in connection.execute(_VECTORS, values).partitions(_BATCH):
                self.index.set_vectors(*zip(*found, strict=True))
            self._vector = last_vector
