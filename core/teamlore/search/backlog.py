"""Embedding the versions that have no vector yet. It follows the commit, so that no write waits for it."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from teamlore.errors import TeamloreError
from teamlore.search.embedder import Embedder
from teamlore.search.entries import Document
from teamlore.search.terms import embedding_text
from teamlore.store.database import BRIEFLY, PATIENCE, Database
from teamlore.store.leases import release_lease, take_lease
from teamlore.store.locks import lock_workspace
from teamlore.store.tables import contents, vectors, workspaces
from teamlore.times import SECOND, system_clock, to_micros

BATCH = 32

_LEASE = 10 * SECOND
_HAS_VECTOR = (
    select(vectors.c.version_pk)
    .where(vectors.c.version_pk == contents.c.version_pk, vectors.c.model == bindparam("model"))
    .exists()
)
# Comparing an expression keeps the planner on the range of keys, and off the whole workspace's index.
_IN_WORKSPACE = contents.c.workspace_id.concat("") == bindparam("workspace")
_WAITING = (
    select(contents.c.version_pk)
    .where(contents.c.version_pk > bindparam("after"), _IN_WORKSPACE, ~_HAS_VECTOR)
    .order_by(contents.c.version_pk)
    .limit(bindparam("limit"))
)
_ENDS = select(
    func.min(contents.c.version_pk).filter(~_HAS_VECTOR.correlate(contents)), func.max(contents.c.version_pk)
).where(contents.c.workspace_id == bindparam("workspace"))
_AMONG = contents.c.version_pk.in_(bindparam("keys", expanding=True))
_DOCUMENTS = select(
    *(contents.c.version_pk, contents.c.text, contents.c.type, contents.c.topic, contents.c.tags),
    *(contents.c.source, contents.c.fact_key, contents.c.fact_value, contents.c.fact_context),
).where(_AMONG, _IN_WORKSPACE, ~_HAS_VECTOR)
_STILL_WAITING = select(contents.c.version_pk).where(_AMONG, _IN_WORKSPACE, ~_HAS_VECTOR)
_THE_WORKSPACE = workspaces.c.id == bindparam("workspace")
_ADVANCE = update(workspaces).where(_THE_WORKSPACE)
_INSERT = insert(vectors)


class Backlog:
    """One workspace's backlog for one model. Threads may share it.

    It serves one epoch. After a restore its marks mean nothing, a key may stand for another text, and it
    stores no more.
    """

    def __init__(self, database: Database, workspace_id: str, epoch: int, embedder: Embedder) -> None:
        self.epoch = epoch
        self._database = database
        self._embedder = embedder
        self._workspace_id = workspace_id
        self._values = {"workspace": workspace_id, "epoch": epoch, "model": embedder.identity}
        self._lease = f"embed {workspace_id} {embedder.identity}"
        self._working = threading.Lock()
        self._refusal: TeamloreError | None = None
        self._done_through = 0
        self._clear_at_event = -1

    def is_in_hand(self, since_event: int) -> bool:
        """Whether all that waits was written after that event, and another thread is embedding now."""
        return since_event <= self._clear_at_event and self._working.locked()

    def waiting(self, last_event: int, limit: int) -> list[int]:
        """The oldest waiting versions. It asks the store only if `last_event` has moved."""
        if last_event <= self._clear_at_event:
            return []
        with self._database.read() as connection:
            if connection.dialect.name == "postgresql":
                from teamlore.search.postgres.session import Session
                from teamlore.search.postgres.unembedded import Unembedded

                unembedded = Unembedded(Session(connection, self._workspace_id), self._embedder.identity)
                keys = unembedded.oldest(limit, self._done_through)
                self._done_through = keys[0] - 1 if keys else self._done_through
            else:
                self._done_through = self._done_through or self._first_mark(connection)
                values = {**self._values, "after": self._done_through, "limit": limit}
                keys = list(connection.scalars(_WAITING, values))
                # Keys grow in commit order within a workspace, so nothing can appear behind this mark.
                self._done_through = keys[0] - 1 if keys else self._newest(connection)
        if not keys:
            self.mark_clear(last_event)
        return keys

    def mark_clear(self, event: int) -> None:
        """Note that everything written up to that event has its vector."""
        self._clear_at_event = max(self._clear_at_event, event)

    def _first_mark(self, connection: Connection) -> int:
        """Found in the narrow indexes alone. The query that goes on from it reads whole rows."""
        oldest_waiting, newest = connection.execute(_ENDS, self._values).one()
        return int(oldest_waiting - 1 if oldest_waiting else newest or 0)

    def _newest(self, connection: Connection) -> int:
        newest = select(contents.c.version_pk).where(
            contents.c.version_pk > self._done_through, _IN_WORKSPACE
        )
        found = connection.scalar(newest.order_by(contents.c.version_pk.desc()).limit(1), self._values)
        return int(found or self._done_through)

    def embed(self, keys: Sequence[int], patience: float = PATIENCE) -> int:
        """Embed those of at most a batch of versions that still wait. Returns how many it stored."""
        earlier = self._refusal
        with self._working:
            # Those who queued behind a refusal share it, or each recall would wait out a long write in turn.
            if self._refusal is not None and self._refusal is not earlier:
                raise self._refusal
            try:
                return self._embed(keys, patience)
            except TeamloreError as error:
                self._refusal = error
                raise

    def _embed(self, keys: Sequence[int], patience: float) -> int:
        with self._database.read() as connection:
            rows = connection.execute(_DOCUMENTS, {**self._values, "keys": keys}).all()
        if not rows:
            return 0
        made = self._embedder.embed_documents([self._text_to_embed(_document(row)) for row in rows])
        with self._database.write(patience) as (connection, _):
            return self._store(connection, {row[0]: vector for row, vector in zip(rows, made, strict=True)})

    def _text_to_embed(self, document: Document) -> str:
        # A lone English topic would stand for a text that the model cannot read, and match far too much.
        return embedding_text(document) if self._embedder.reads(document.text) else ""

    def _store(self, connection: Connection, made: dict[int, bytes]) -> int:
        last = self._lock(connection)
        if last is None:
            return 0
        # Meanwhile a version may have been forgotten, or embedded by another process.
        keys = list(connection.scalars(_STILL_WAITING, {**self._values, "keys": list(made)}))
        if keys:
            row = {"workspace_id": self._workspace_id, "model": self._values["model"], "serial": last + 1}
            connection.execute(_INSERT, [{**row, "version_pk": key, "embedding": made[key]} for key in keys])
            connection.execute(_ADVANCE, {"workspace": self._workspace_id, "last_vector": last + 1})
        return len(keys)

    def drop_other_models(self) -> None:
        """Free the space of vectors that earlier models made."""
        with self._database.write() as (connection, _):
            if self._lock(connection) is not None:
                ours = vectors.c.workspace_id == self._workspace_id
                connection.execute(delete(vectors).where(ours, vectors.c.model != self._values["model"]))

    def lease(self, holder: str, patience: float = PATIENCE, *, force: bool) -> bool:
        """Take or renew the right to work on it. False if another has that, or the epoch is over."""
        with self._database.write(patience) as (connection, _):
            if self._lock(connection) is None:
                return False
            return take_lease(connection, self._lease, holder, to_micros(system_clock()), _LEASE, force=force)

    def release(self, holder: str) -> None:
        # A lease that cannot be given up runs out by itself.
        with suppress(TeamloreError), self._database.write(4 * BRIEFLY) as (connection, _):
            self._lock(connection)
            release_lease(connection, self._lease, holder)

    def _lock(self, connection: Connection) -> int | None:
        """Queue behind the workspace's other writers. Gives its last vector, or None if the epoch is over."""
        workspace = lock_workspace(connection, self._workspace_id)
        return int(workspace.last_vector) if workspace and workspace.epoch == self._values["epoch"] else None


def _document(row: Row[*tuple[Any, ...]]) -> Document:
    _, text, type, topic, tags, *rest = row
    return Document(text, type, topic, tuple(json.loads(tags)), *rest)
