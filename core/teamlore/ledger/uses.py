"""Counts what agents recall. The counts gather in memory and are written later, so no recall waits."""

import atexit
import logging
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, select, text

from teamlore.access.context import Context
from teamlore.contract.requests import RecallRequest
from teamlore.contract.results import RecallResult
from teamlore.errors import TeamloreError
from teamlore.ledger.credits import Reading, grant_credits
from teamlore.search.terms import has_content
from teamlore.store.database import BRIEFLY, Database, batches
from teamlore.store.locks import lock_workspace
from teamlore.store.tables import records
from teamlore.times import DAY

_WRITE_AFTER = 2.0
_RECORDS_A_WRITE = 300
"""A busy server counts thousands in that time, and the workspace's other writers wait for each write."""

_RECORDS = select(records.c.id, records.c.pk).where(
    records.c.workspace_id == bindparam("workspace"), records.c.id.in_(bindparam("ids", expanding=True))
)
# Both databases spell these so.
_COUNT_RECALLS = text(
    "INSERT INTO recall_days (workspace_id, day, agent_id, count) VALUES (:workspace, :day, :agent, :count) "
    "ON CONFLICT (workspace_id, day, agent_id) DO UPDATE SET count = recall_days.count + excluded.count"
)
_COUNT_USES = (
    "INSERT INTO uses (record_pk, agent_id, workspace_id, count, first_at, last_at) "
    "SELECT column1, CASE column2 {agents} END, :workspace, column3, column4, column5 "
    "FROM (VALUES {rows}) given WHERE true "
    "ON CONFLICT (record_pk, agent_id) "
    "DO UPDATE SET count = uses.count + excluded.count, last_at = excluded.last_at"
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
    uses: dict[str, dict[str, _Use]] = field(default_factory=dict)

    def count(self, record_id: str, agent_id: str, use: _Use) -> None:
        known = self.uses.setdefault(record_id, {}).setdefault(agent_id, _Use(0, use.first_at, use.last_at))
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
                tally.count(record_id, caller.id, _Use(1, now, now))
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
                for ids in list(batches(sorted(tally.uses), _RECORDS_A_WRITE)) or [()]:
                    self._write_part(workspace_id, tally, ids)
            except TeamloreError as error:
                _log.debug("The counts of use wait: %s", error)
                self._put_back(workspace_id, tally)

    def _write_part(self, workspace_id: str, tally: _Tally, record_ids: Sequence[str]) -> None:
        """What has been committed leaves the tally."""
        with self._database.write(4 * BRIEFLY, workspace_id) as (connection, _):
            if lock_workspace(connection, workspace_id) is not None:
                _add_recalls(connection, workspace_id, tally.recalls)
                _add_uses(connection, workspace_id, {id: tally.uses[id] for id in record_ids})
        tally.recalls.clear()
        for id in record_ids:
            del tally.uses[id]

    def _put_back(self, workspace_id: str, unwritten: _Tally) -> None:
        with self._guard:
            tally = self._tallies.setdefault(workspace_id, _Tally())
            tally.recalls += unwritten.recalls
            for record_id, by_agent in unwritten.uses.items():
                for agent_id, use in by_agent.items():
                    tally.count(record_id, agent_id, use)


def _add_recalls(connection: Connection, workspace_id: str, recalls: Counter[tuple[str, int]]) -> None:
    rows = [
        {"workspace": workspace_id, "day": day, "agent": agent_id, "count": count}
        for (agent_id, day), count in recalls.items()
    ]
    if rows:
        connection.execute(_COUNT_RECALLS, rows)


def _add_uses(connection: Connection, workspace_id: str, used: dict[str, dict[str, _Use]]) -> None:
    found = connection.execute(_RECORDS, {"workspace": workspace_id, "ids": [*used]}).all() if used else ()
    pks: dict[str, int] = {row.id: row.pk for row in found}
    if not pks:
        return
    # One statement, with its numbers written in: a driver spends far longer on a row than the database.
    agents: dict[str, int] = {}
    rows = ",".join(
        f"({pk:d},{agents.setdefault(agent_id, len(agents))},{use.count:d},{use.first_at:d},{use.last_at:d})"
        for id, pk in pks.items()
        for agent_id, use in used[id].items()
    )
    cases = " ".join(f"WHEN {number} THEN :agent{number}" for number in agents.values())
    connection.execute(
        text(_COUNT_USES.format(agents=cases, rows=rows)),
        {"workspace": workspace_id} | {f"agent{number}": agent_id for agent_id, number in agents.items()},
        execution_options={"compiled_cache": None},
    )
    readings = {
        id: [Reading(use.first_at, use.last_at, agent_id) for agent_id, use in used[id].items()] for id in pks
    }
    grant_credits(connection, workspace_id, pks, readings)
