"""Counts what agents recall. The counts gather in memory and are written later, so no recall waits."""

import atexit
import logging
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, insert, select, update

from teamlore.access.context import Context
from teamlore.contract.requests import RecallRequest
from teamlore.contract.results import RecallResult
from teamlore.errors import TeamloreError
from teamlore.ledger.credits import Reading, grant_credits
from teamlore.search.terms import has_content
from teamlore.store.database import BRIEFLY, Database, batches
from teamlore.store.locks import lock_workspace
from teamlore.store.tables import recall_days, records, uses
from teamlore.times import DAY

_WRITE_AFTER = 2.0

_RECORDS = select(records.c.id, records.c.pk).where(
    records.c.workspace_id == bindparam("workspace"), records.c.id.in_(bindparam("ids", expanding=True))
)
_COUNTED = select(uses.c.record_pk, uses.c.agent_id).where(
    uses.c.record_pk.in_(bindparam("pks", expanding=True))
)
_COUNT_AGAIN = (
    update(uses)
    .where(uses.c.record_pk == bindparam("record"), uses.c.agent_id == bindparam("agent"))
    .values(count=uses.c["count"] + bindparam("more"), last_at=bindparam("at"))
)

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Use:
    count: int
    first_at: int
    last_at: int


@dataclass
class _Tally:
    """One workspace's unwritten counts: recalls by agent and day, and uses by record id and agent."""

    recalls: Counter[tuple[str, int]] = field(default_factory=Counter)
    uses: dict[tuple[str, str], _Use] = field(default_factory=dict)

    def count(self, record_and_agent: tuple[str, str], use: _Use) -> None:
        known = self.uses.setdefault(record_and_agent, _Use(0, use.first_at, use.last_at))
        known.count += use.count
        known.first_at, known.last_at = min(known.first_at, use.first_at), max(known.last_at, use.last_at)


class UseLog:
    """Threads may share it. Without `timer` it writes only when closed. A crash loses what is unwritten."""

    def __init__(self, database: Database, *, timer: bool) -> None:
        self._database = database
        self._uses_timer = timer
        self._guard = threading.Lock()
        self._tallies: dict[str, _Tally] = {}
        self._timer: threading.Timer | None = None

    def note(self, context: Context, request: RecallRequest, result: RecallResult) -> None:
        """A use is another's record in the answer to an agent's question. People's reads are not counted."""
        caller, now = context.caller, context.now
        if caller.kind != "agent":
            return
        answers = result.items if has_content(request.query or "") else []
        used = {ref.record_id for item in answers for ref in item.refs if ref.agent_id != caller.id}
        with self._guard:
            tally = self._tallies.setdefault(caller.workspace_id, _Tally())
            tally.recalls[caller.id, now // DAY] += 1
            for record_id in used:
                tally.count((record_id, caller.id), _Use(1, now, now))
            self._write_soon()

    def close(self) -> None:
        """Write what is left, if the store takes it at once."""
        with self._guard:
            self._uses_timer, timer = False, self._timer
        if timer is not None:
            timer.cancel()
            timer.join()
        atexit.unregister(self.close)
        self._write()

    def _write_soon(self) -> None:
        if self._uses_timer and self._timer is None:
            self._timer = threading.Timer(_WRITE_AFTER, self._on_time)
            self._timer.name, self._timer.daemon = "teamlore-uses", True
            self._timer.start()
            atexit.register(self.close)

    def _on_time(self) -> None:
        try:
            self._write()
        finally:
            with self._guard:
                self._timer = None
                atexit.unregister(self.close)
                if self._tallies:
                    self._write_soon()

    def _write(self) -> None:
        with self._guard:
            tallies, self._tallies = self._tallies, {}
        for workspace_id, tally in tallies.items():
            try:
                with self._database.write(4 * BRIEFLY, workspace_id) as (connection, _):
                    if lock_workspace(connection, workspace_id) is not None:
                        _add_recalls(connection, workspace_id, tally)
                        _add_uses(connection, workspace_id, tally)
            except TeamloreError as error:
                _log.debug("The counts of use wait: %s", error)
                self._put_back(workspace_id, tally)

    def _put_back(self, workspace_id: str, unwritten: _Tally) -> None:
        with self._guard:
            tally = self._tallies.setdefault(workspace_id, _Tally())
            tally.recalls += unwritten.recalls
            for record_and_agent, use in unwritten.uses.items():
                tally.count(record_and_agent, use)


def _add_recalls(connection: Connection, workspace_id: str, tally: _Tally) -> None:
    for (agent_id, day), count in tally.recalls.items():
        key = {"workspace_id": workspace_id, "day": day, "agent_id": agent_id}
        counted = update(recall_days).filter_by(**key).values(count=recall_days.c["count"] + count)
        if not connection.execute(counted).rowcount:
            connection.execute(insert(recall_days), {**key, "count": count})


def _add_uses(connection: Connection, workspace_id: str, tally: _Tally) -> None:
    pks: dict[str, int] = {}
    counted: set[tuple[int, str]] = set()
    for ids in batches(sorted({record_id for record_id, _ in tally.uses})):
        rows = connection.execute(_RECORDS, {"workspace": workspace_id, "ids": ids})
        found = {row.id: row.pk for row in rows}
        counted.update((pk, agent) for pk, agent in connection.execute(_COUNTED, {"pks": [*found.values()]}))
        pks |= found
    new, again = [], []
    readings: dict[str, list[Reading]] = defaultdict(list)
    for (record_id, agent_id), use in tally.uses.items():
        if (pk := pks.get(record_id)) is None:
            continue
        readings[record_id].append(Reading(use.first_at, use.last_at, agent_id))
        if (pk, agent_id) in counted:
            again.append({"record": pk, "agent": agent_id, "more": use.count, "at": use.last_at})
        else:
            counts = {"count": use.count, "first_at": use.first_at, "last_at": use.last_at}
            new.append({"record_pk": pk, "agent_id": agent_id, "workspace_id": workspace_id, **counts})
    if new:
        connection.execute(insert(uses), new)
    if again:
        connection.execute(_COUNT_AGAIN, again)
    grant_credits(connection, workspace_id, pks, readings)
