"""Bringing an outdated ledger up to what was published, from the published inputs alone."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, delete, insert, or_, select, update

from teamlore.ledger import distributions
from teamlore.ledger.books import StoredBook, lock_ledger, save_accruals
from teamlore.ledger.terms import refusing
from teamlore.store import ledger_tables as tables
from teamlore.store.database import batches
from teamlore.store.ledger_tables import earners, earnings
from teamlore.times import SECOND
from teamlore_rewards.book import Period
from teamlore_rewards.replay import Replay

_DERIVED = (tables.proposals, tables.distributions, tables.loose_periods, tables.accruals, tables.totals)
_SETTLE = update(earnings).where(earnings.c.ticket == bindparam("key"))


def rebuild(connection: Connection, line: Iterable[bytes], now: int) -> None:
    """Put these inputs, which begin with the first root's, in place of all that was settled.

    It is the one thing that undoes a settled period, and only one that was never published. What was earned
    and is not in them is settled again afterwards.
    """
    # 1. Unsettle everything.
    lock_ledger(connection)
    for table in _DERIVED:
        connection.execute(delete(table))
    connection.execute(update(earners).values(settled_address=None, held="0", carried=None))
    connection.execute(update(earnings).where(earnings.c.period.is_not(None)).values(period=None))
    connection.execute(update(tables.ledger).values(served_root=None, report=None))

    # 2. Replay, and take each published ticket, so that what the store has lost cannot be paid again.
    replay = Replay()
    for number, data in enumerate(line, 1):
        with refusing(f"The inputs of root {number}"):
            replayed = replay.apply(data)
        distributions.append(connection, number, replayed.inputs, replayed.tree, now)
        save_accruals(connection, replayed.accruals)
        for period in replayed.inputs.periods:
            _take_tickets(connection, period)
    StoredBook(connection).save(replay.book)

    # 3. An address from before the last published period was applied by then, or has been replaced.
    set_at = earners.c.address_set_at
    outdated = update(earners).where(
        earners.c.settled_address.is_not(None),
        earners.c.payout_address.is_distinct_from(earners.c.settled_address),
        or_(set_at.is_(None), set_at < replay.book.until * SECOND),
    )
    published = {"payout_address": earners.c.settled_address, "address_set_at": None, "address_set_by": None}
    connection.execute(outdated.values(published))


def _take_tickets(connection: Connection, period: Period) -> None:
    published = {
        bytes.fromhex(ticket): (workspace, layer, units)
        for layer, workspace, ticket, units in period.tickets()
    }
    for tickets in batches(list(published)):
        found = select(earnings.c.ticket, earnings.c.workspace_id).where(earnings.c.ticket.in_(tickets))
        holders = {row.ticket: row.workspace_id for row in connection.execute(found)}
        ours, lost = [], []
        for ticket in tickets:
            workspace, layer, units = published[ticket]
            row = {"workspace_id": workspace, "layer": layer, "units": units, "period": period.start}
            if holders.get(ticket) == workspace:
                ours.append({**row, "key": ticket})
            else:
                lost.append({**row, "ticket": ticket, "earned_at": period.start * SECOND})
        if ours:
            connection.execute(_SETTLE, ours)
        if lost:
            # Another workspace may have confirmed the same generation since the store went back.
            connection.execute(delete(earnings).where(earnings.c.ticket.in_([row["ticket"] for row in lost])))
            connection.execute(insert(earnings), lost)
