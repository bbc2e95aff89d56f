"""The event log: one row for each change, written in that change's transaction."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from teamlore.store.ids import canonical
from teamlore.store.tables import events, workspaces

EVENT_FORMAT = "teamlore.event.v1"
_FLUSH_AT = 1000

_INSERT = insert(events)
_ADVANCE = update(workspaces).where(workspaces.c.id == bindparam("workspace"))
_AFTER = (
    select(events)
    .where(events.c.workspace_id == bindparam("workspace"), events.c.seq > bindparam("after"))
    .order_by(events.c.seq)
)


class EventKind(StrEnum):
    """The word before the dot says what the subject is. A reader skips kinds that it does not know."""

    WORKSPACE_CREATED = "workspace.created"
    WORKSPACE_RENAMED = "workspace.renamed"
    WORKSPACE_ENROLLED = "workspace.enrolled"
    WORKSPACE_UNENROLLED = "workspace.unenrolled"
    WORKSPACE_PAYOUT_ADDRESS_SET = "workspace.payoutAddressSet"
    MEMBER_ADDED = "member.added"
    MEMBER_CHANGED = "member.changed"
    MEMBER_KEY_ROTATED = "member.keyRotated"
    MEMBER_REVOKED = "member.revoked"
    RECORD_ADDED = "record.added"
    RECORD_CORRECTED = "record.corrected"
    RECORD_EXPIRED = "record.expired"
    RECORD_UNEXPIRED = "record.unexpired"
    RECORD_FORGOTTEN = "record.forgotten"
    CONFLICT_OPENED = "conflict.opened"
    CONFLICT_CHANGED = "conflict.changed"
    CONFLICT_PROPOSED = "conflict.proposed"
    CONFLICT_RESOLVED = "conflict.resolved"
    CONFLICT_CLOSED = "conflict.closed"
    CONFLICT_LIFTED = "conflict.lifted"
    CONFLICT_IMPORTED = "conflict.imported"
    CONFLICT_REDACTED = "conflict.redacted"
    BLOCK_MERGED = "block.merged"


VERSION_KINDS = (EventKind.RECORD_ADDED, EventKind.RECORD_CORRECTED)
"""The events that store a version."""
RULING_KINDS = (EventKind.CONFLICT_PROPOSED, EventKind.CONFLICT_RESOLVED)
"""The events that store a ruling."""


@dataclass(frozen=True, slots=True)
class Event:
    """One change. `details` holds ids, numbers and fixed words, never what a writer said."""

    seq: int
    origin_id: str
    origin_seq: int
    origin_at: int
    kind: str
    actor_id: str | None
    subject_id: str
    details: dict[str, Any]
    content_hash: str | None
    pulled: bool = False

    def canonical_bytes(self) -> bytes:
        """The event as it is hashed. It leaves `seq` out, so it is the same in every store that holds it."""
        return canonical(
            {
                "format": EVENT_FORMAT,
                "origin": self.origin_id,
                "seq": self.origin_seq,
                "at": self.origin_at,
                "kind": self.kind,
                "actor": self.actor_id,
                "subject": self.subject_id,
                "details": self.details,
                "contentHash": self.content_hash,
            }
        )


@dataclass(frozen=True, slots=True)
class Origin:
    """The store that first logged an event, with its number and time there."""

    id: str
    seq: int
    at: int


class Journal:
    """Numbers one transaction's events. The transaction must hold its workspace's lock."""

    def __init__(
        self, connection: Connection, workspace_id: str, last: int, origin_id: str, now: int
    ) -> None:
        self._connection = connection
        self._workspace_id = workspace_id
        self._last = last
        self.origin_id = origin_id
        self._now = now
        self._pending: list[dict[str, Any]] = []

    def log(
        self,
        kind: EventKind,
        actor_id: str | None,
        subject_id: str,
        details: dict[str, Any] | None = None,
        content_hash: str | None = None,
        *,
        origin: Origin | None = None,
        pulled: bool = False,
    ) -> None:
        """Add an event. It has no actor when time alone caused it, and an `origin` if it is another's."""
        self._last += 1
        origin = origin or Origin(self.origin_id, self._last, self._now)
        self._pending.append(
            {
                "workspace_id": self._workspace_id,
                "seq": self._last,
                "logged_at": self._now,
                "origin_id": origin.id,
                "origin_seq": origin.seq,
                "origin_at": origin.at,
                "kind": kind.value,
                "actor_id": actor_id,
                "subject_id": subject_id,
                "details": canonical(details or {}).decode(),
                "content_hash": content_hash,
                "pulled": pulled,
            }
        )
        if len(self._pending) >= _FLUSH_AT:
            self.flush()

    def flush(self) -> None:
        """Write what was logged. It must run before the commit."""
        if self._pending:
            self._connection.execute(_INSERT, self._pending)
            self._connection.execute(_ADVANCE, {"workspace": self._workspace_id, "last_event": self._last})
            self._pending = []


def events_after(connection: Connection, workspace_id: str, seq: int) -> Iterator[Event]:
    """A workspace's later events, in commit order."""
    for row in connection.execute(_AFTER, {"workspace": workspace_id, "after": seq}):
        yield Event(
            row.seq,
            row.origin_id,
            row.origin_seq,
            row.origin_at,
            row.kind,
            row.actor_id,
            row.subject_id,
            json.loads(row.details),
            row.content_hash,
            row.pulled,
        )
