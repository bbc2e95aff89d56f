"""The two stores of a restore, and what passes between their logs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, insert, select, update

from teamlore.access.callers import authenticate
from teamlore.access.context import WriteContext
from teamlore.access.workspaces import administrator_of
from teamlore.store.events import Journal
from teamlore.store.tables import events, workspaces


@dataclass(frozen=True)
class Sides:
    """`live` is the store as it is, and is only read. `copy` is the backup's private copy."""

    live: Connection
    copy: Connection
    origin_id: str
    now: int

    def events_since(self, workspace_id: str, which: ColumnElement[bool]) -> list[Row[Any]]:
        """Those of the store's events that the copy lacks, in order."""
        found = select(events).where(events.c.workspace_id == workspace_id, which).order_by(events.c.seq)
        shared = {(event.origin_id, event.origin_seq) for event in self.copy.execute(found)}
        return [
            event for event in self.live.execute(found) if (event.origin_id, event.origin_seq) not in shared
        ]

    def append(self, workspace_id: str, since: list[Row[Any]]) -> None:
        """Add events to the copy's log. They keep their origin, and so their hash."""
        if since:
            this = workspaces.c.id == workspace_id
            last = self.copy.execute(select(workspaces.c.last_event).where(this)).scalar_one()
            rows = [
                {**event._mapping, "seq": seq, "logged_at": self.now}
                for seq, event in enumerate(since, last + 1)
            ]
            self.copy.execute(insert(events), rows)
            self.copy.execute(update(workspaces).where(this).values(last_event=last + len(rows)))

    @contextmanager
    def writing(self, workspace_id: str, actor_id: str | None = None) -> Iterator[WriteContext]:
        """Change the copy with an administrator's sight. Its events name `actor_id`, if there is one."""
        caller = authenticate(self.copy, administrator_of(workspace_id), self.now)
        journal = Journal(self.copy, workspace_id, caller.last_event, self.origin_id, self.now)
        yield WriteContext(self.copy, replace(caller, id=actor_id or caller.id), self.now, journal)
        journal.flush()
