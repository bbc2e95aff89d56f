"""A restore never takes the ledger back: what was paid on chain cannot be undone by a store.

What is settled is one whole, and comes from the side that is further on. Tickets and reports come from both,
so that none is lost and none can be earned again.
"""

from typing import Any

from sqlalchemy import Connection, Table, delete, func, insert, select, update
from sqlalchemy.dialects.sqlite import insert as upsert

from teamlore.backups.sides import Sides
from teamlore.errors import TeamloreError
from teamlore.ledger.books import read_ledger
from teamlore.ledger.distributions import sound_totals
from teamlore.store import ledger_tables as tables
from teamlore.store.copying import streamed
from teamlore.store.ledger_tables import distributions, earners, earnings, ledger, proposals, usage_reports
from teamlore.store.tables import workspaces
from teamlore.times import SECOND

_SETTLED = (ledger, tables.totals, tables.accruals, tables.loose_periods, distributions, proposals)
_STANDING = {"settled_address": None, "held": "0", "carried": None}
_ADDRESS = ("payout_address", "address_set_at", "address_set_by", "earlier_addresses")
_BEHIND = "The store's ledger of rewards was behind the backup's, so it takes the backup's."
_UNSOUND = (
    "The store's totals of rewards are damaged, so it takes the backup's. "
    "If a root was published since, run: teamlore publisher rebuild"
)


class LedgerKeeper:
    """Changes the copy, which by then has the workspaces that stay."""

    def __init__(self, sides: Sides, made_at: int, notes: list[str]) -> None:
        self._live, self._copy, self._made_at, self._notes = sides.live, sides.copy, made_at, notes
        self._ours, self._theirs = read_ledger(sides.live), read_ledger(sides.copy)
        self._staying = set(sides.copy.scalars(select(workspaces.c.id)))
        self._shared = self._staying.intersection(sides.live.scalars(select(workspaces.c.id)))
        self._behind = self._is_behind()
        self._backups_book = self._behind or not _is_sound(sides.live)

    @property
    def related(self) -> bool:
        """A store made anew has none of the backup's workspaces, but may have rebuilt their ledger."""
        return not self._staying.isdisjoint(self._live.scalars(select(earners.c.workspace_id)).all())

    def keep(self) -> int:
        """Returns how many earnings the backup lacked."""
        before = _count(self._copy, earnings)
        self._keep_settled()
        self._keep_earnings()
        self._keep_earners()
        self._keep_provider_keys()
        self._keep_reports()
        if self._backups_book:
            self._notes.append(_BEHIND if self._behind else _UNSOUND)
        return _count(self._copy, earnings) - before

    def _is_behind(self) -> bool:
        """A root that the store has sent may be on chain, however much more the backup has settled."""
        sent = {self._ours.served_root, *self._live.scalars(select(proposals.c.root))} - {None}
        ours, theirs = (
            (int(state.total), state.settled_until, _count(side, distributions))
            for state, side in ((self._ours, self._live), (self._theirs, self._copy))
        )
        return ours < theirs and sent <= set(self._copy.scalars(select(distributions.c.root)))

    def _keep_settled(self) -> None:
        for table in () if self._backups_book else _SETTLED:
            self._copy.execute(delete(table))
            for rows in streamed(self._live, select(table)):
                self._copy.execute(insert(table), [dict(row._mapping) for row in rows])
        # A ledger that forgot its contract could pay everything again through another.
        bound = self._ours if self._ours.contract else self._theirs
        unbound = update(ledger).where(ledger.c.contract.is_(None))
        self._copy.execute(unbound.values(chain_id=bound.chain_id, contract=bound.contract))

    def _keep_earnings(self) -> None:
        """Those that only the side behind has settled are settled again."""
        if not self._backups_book:
            self._copy.execute(update(earnings).values(period=None))
        taking = insert(earnings).prefix_with("OR IGNORE" if self._backups_book else "OR REPLACE")
        unsettled = {"period": None} if self._backups_book else {}
        for rows in streamed(self._live, select(earnings)):
            self._copy.execute(taking, [{**row._mapping, **unsettled} for row in rows])

    def _keep_earners(self) -> None:
        ours, theirs = (
            {row["workspace_id"]: dict(row) for row in side.execute(select(earners)).mappings()}
            for side in (self._live, self._copy)
        )
        rows = []
        for id, row in (theirs | ours).items():
            standing = (theirs if self._backups_book else ours).get(id, _STANDING)
            row = row | {name: standing[name] for name in _STANDING}
            if id in ours and (old := theirs.get(id)):
                if self._backup_decides(id, row["enrolled_at"]):
                    row["enrolled_at"] = old["enrolled_at"]
                if _dated(old, self._theirs.settled_until) > _dated(row, self._ours.settled_until):
                    row |= {name: old[name] for name in _ADDRESS}
            rows.append(row)
        if rows:
            self._copy.execute(insert(earners).prefix_with("OR REPLACE"), rows)

    def _keep_provider_keys(self) -> None:
        keys = tables.provider_keys
        for id in () if self._behind else self._shared:
            self._copy.execute(delete(keys).where(keys.c.workspace_id == id))
        for key in self._live.execute(select(keys)).all():
            if key.workspace_id in self._shared and not self._backup_decides(key.workspace_id, key.set_at):
                self._copy.execute(insert(keys).prefix_with("OR REPLACE"), dict(key._mapping))

    def _backup_decides(self, workspace_id: str, set_at: int | None) -> bool:
        """Whether the backup knows better than the store what people chose for a workspace."""
        if workspace_id not in self._shared:
            return workspace_id in self._staying
        return self._behind and (set_at or 0) <= self._made_at

    def _keep_reports(self) -> None:
        """The store's word on a report stands, unless only the backup has the provider's answer."""
        columns = [column for column in usage_reports.c if column.name != "pk"]
        adding = upsert(usage_reports)
        taking = adding.on_conflict_do_update(
            ["workspace_id", "provider", "generation_id"],
            set_={column.name: adding.excluded[column.name] for column in columns},
            where=(adding.excluded.status != "pending") | (usage_reports.c.status == "pending"),
        )
        for rows in streamed(self._live, select(*columns).order_by(usage_reports.c.pk)):
            if staying := [dict(row._mapping) for row in rows if row.workspace_id in self._shared]:
                self._copy.execute(taking, staying)


def _is_sound(connection: Connection) -> bool:
    try:
        sound_totals(connection)
    except TeamloreError as error:
        if "damaged" not in error.details:
            raise
        return False
    return True


def _dated(earner: dict[str, Any], settled_until: int) -> int:
    """When its address was chosen. One that was rebuilt from published inputs has no time of its own."""
    return (earner["address_set_at"] or settled_until * SECOND) if earner["payout_address"] else -1


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()
