"""Settling closed periods. A period that has nothing to do is passed over, and leaves no trace."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, func, insert, or_, select, update

from teamlore.ledger.books import StoredBook, lock_ledger, save_accruals
from teamlore.ledger.earners import address_choices
from teamlore.store.database import batches
from teamlore.store.ledger_tables import earners, earnings, loose_periods
from teamlore.times import SECOND
from teamlore_rewards import Policy
from teamlore_rewards.book import Period
from teamlore_rewards.inputs import encode_period

_PERIODS_AT_ONCE = 144
_UNSETTLED = earnings.c.period.is_(None)


def settle_some(connection: Connection, policy: Policy, now: int) -> int:
    """Settle the oldest periods that are due, few enough to hold no writer up for long. Returns how many."""
    # 1. Find the first period with something to do, and the end of those that have closed.
    until = lock_ledger(connection).settled_until
    moves = _moves(connection, policy, until)
    first = _first_due(connection, policy, policy.period_from(until), moves)
    closed = policy.period_of(now // SECOND)
    if first is None or first >= closed:
        return 0
    end = min(closed, first + _PERIODS_AT_ONCE * policy.period_seconds)
    starts = range(first, end, policy.period_seconds)
    periods = {start: Period(start, policy, addresses=moves.get(start, {})) for start in starts}

    def period_at(moment: int) -> Period:
        """What was committed after its own period was settled counts in the next."""
        return periods[max(first, policy.period_of(moment // SECOND))]

    # 2. Give each earning its period.
    what = (
        earnings.c.earned_at,
        earnings.c.layer,
        earnings.c.workspace_id,
        earnings.c.ticket,
        earnings.c.units,
    )
    due = select(*what).where(_UNSETTLED, earnings.c.earned_at < end * SECOND)
    for at, layer, workspace, ticket, units in connection.execute(due):
        period_at(at).earnings.setdefault(layer, {}).setdefault(workspace, {})[ticket.hex()] = units

    # 3. Run them through the book.
    stored = StoredBook(connection)
    book, accrued = stored.load(), {}
    for start, period in periods.items():
        if period.earnings or period.addresses or book.is_carrying:
            accrued[start] = book.settle(period)

    # 4. Keep the result and its inputs. Earnings are marked by ticket, as more may have come since step 2.
    stored.save(book)
    save_accruals(connection, accrued)
    for start in accrued:
        connection.execute(insert(loose_periods), {"start": start, "body": encode_period(periods[start])})
        tickets = [bytes.fromhex(ticket) for _, _, ticket, _ in periods[start].tickets()]
        for some in batches(tickets):
            connection.execute(update(earnings).where(earnings.c.ticket.in_(some)).values(period=start))
    return len(accrued)


def _moves(connection: Connection, policy: Policy, until: int) -> dict[int, dict[str, str]]:
    """The changes of address that are yet to be settled, by period and workspace."""
    set_at, earliest = earners.c.address_set_at, policy.period_from(until)
    differs = earners.c.payout_address.is_distinct_from(earners.c.settled_address)
    moving = select(earners).where(set_at.is_not(None), or_(differs, set_at >= until * SECOND))
    moves: dict[int, dict[str, str]] = defaultdict(dict)
    for earner in connection.execute(moving):
        # Of several in one period the last counts.
        choices = address_choices(earner, until)
        by_period = {max(earliest, policy.period_of(at // SECOND)): address for at, address in choices}
        before = earner.settled_address
        for start, address in by_period.items():
            if address != before:
                moves[start][earner.workspace_id] = before = address
    return moves


def _first_due(connection: Connection, policy: Policy, earliest: int, moves: Iterable[int]) -> int | None:
    if connection.scalar(select(earners.c.workspace_id).where(earners.c.carried.is_not(None)).limit(1)):
        return earliest
    oldest = connection.scalar(select(func.min(earnings.c.earned_at)).where(_UNSETTLED))
    earning = () if oldest is None else (max(earliest, policy.period_of(oldest // SECOND)),)
    return min([*moves, *earning], default=None)
