"""The ledger's lock, and a `Book` between the store and memory."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from teamlore.ledger.earners import make_earner
from teamlore.store.ledger_tables import accruals, earners, ledger, totals
from teamlore_rewards.book import Accrual, Book, Lot, Standing

_SETTLED = (earners.c.workspace_id, earners.c.settled_address, earners.c.held, earners.c.carried)
_SAVE_STANDING = update(earners).where(earners.c.workspace_id == bindparam("workspace"))
_SAVE_TOTAL = update(totals).where(totals.c.address == bindparam("account"))


def read_ledger(connection: Connection) -> Row[Any]:
    """The ledger's one row."""
    return connection.execute(select(ledger)).one()


def lock_ledger(connection: Connection) -> Row[Any]:
    """Queue behind others who settle or publish. Take no workspace's lock after it."""
    return connection.execute(select(ledger).with_for_update()).one()


def carried_lots(carried: str | None) -> dict[str, list[Lot]]:
    """An earner's `carried`, by layer."""
    stored = json.loads(carried) if carried else {}
    return {layer: [Lot(period, int(worth)) for period, worth in lots] for layer, lots in stored.items()}


class StoredBook:
    """The store's book. The caller holds the ledger's lock from before it is read until it is saved."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._standings = {row[0]: tuple(row[1:]) for row in connection.execute(select(*_SETTLED))}
        self._totals = {address: int(total) for address, total in connection.execute(select(totals))}

    def load(self) -> Book:
        """The book as the last settled period left it."""
        standings = {
            workspace: Standing(address, int(held), carried_lots(carried))
            for workspace, (address, held, carried) in self._standings.items()
        }
        return Book(read_ledger(self._connection).settled_until, standings, dict(self._totals))

    def save(self, book: Book) -> None:
        """Write what differs."""
        connection = self._connection
        changed = []
        for workspace, standing in sorted(book.standings.items()):
            if workspace not in self._standings:
                make_earner(connection, workspace)
            if (row := _stored(standing)) != self._standings.get(workspace):
                changed.append(
                    dict(
                        zip(
                            ("workspace", "settled_address", "held", "carried"),
                            (workspace, *row),
                            strict=True,
                        )
                    )
                )
        moved = {
            address: total for address, total in book.totals.items() if total != self._totals.get(address)
        }
        new = [{"address": a, "total": str(total)} for a, total in moved.items() if a not in self._totals]
        grown = [{"account": a, "total": str(total)} for a, total in moved.items() if a in self._totals]
        for statement, rows in ((_SAVE_STANDING, changed), (insert(totals), new), (_SAVE_TOTAL, grown)):
            if rows:
                connection.execute(statement, rows)
        connection.execute(
            update(ledger).values(settled_until=book.until, total=str(sum(book.totals.values())))
        )


def save_accruals(connection: Connection, by_period: Mapping[int, Sequence[Accrual]]) -> None:
    """Keep what each workspace got, for people to look at. Nothing is computed from these."""
    rows = [
        {
            "workspace_id": accrual.workspace,
            "period": start,
            "layer": accrual.layer,
            "address": accrual.address,
            "units": accrual.units,
            "paid": str(accrual.paid),
        }
        for start, found in by_period.items()
        for accrual in found
    ]
    if rows:
        connection.execute(insert(accruals), rows)


def _stored(standing: Standing) -> tuple[str | None, str, str | None]:
    lots = {layer: [(lot.period, str(lot.worth)) for lot in lots] for layer, lots in standing.carried.items()}
    return standing.address, str(standing.held), json.dumps(lots, sort_keys=True) if lots else None
