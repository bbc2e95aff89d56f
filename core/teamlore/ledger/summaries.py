"""Where the ledger stands, for one workspace and for all."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from teamlore.access.context import Context
from teamlore.contract.rewards import (
    LayerEarnings,
    LedgerProgress,
    LedgerStatus,
    PublisherReport,
    WorkspaceRewards,
)
from teamlore.ledger import distributions
from teamlore.ledger.books import carried_lots, read_ledger
from teamlore.store.ledger_tables import accruals, earners, earnings, totals
from teamlore.store.tables import members, workspaces
from teamlore.times import SECOND, to_datetime
from teamlore_rewards.addresses import checksummed, hash_text
from teamlore_rewards.policy import MEMORY, SPEND, Policy

_PERIODS_MISSED, _LEAST_SILENCE = 3, 600
_WAITING = "The publisher waits for the server's operator. Nothing that was earned is lost meanwhile."
_WORKING = "The publisher has finished a round. The server's operator can see the details."


def ledger_status(connection: Connection) -> LedgerStatus:
    """It names no workspace."""
    state, last = read_ledger(connection), distributions.latest(connection)
    enrolled = select(func.count()).where(
        earners.c.enrolled_at.is_not(None), earners.c.workspace_id == workspaces.c.id
    )
    return LedgerStatus(
        settled_until=to_datetime(state.settled_until * SECOND or None),
        total=state.total,
        held=str(sum(map(int, connection.scalars(select(earners.c.held).where(earners.c.held != "0"))))),
        addresses=connection.execute(select(func.count()).select_from(totals)).scalar_one(),
        enrolled_workspaces=connection.execute(enrolled).scalar_one(),
        chain_id=state.chain_id,
        contract=state.contract and checksummed(state.contract),
        latest_root=hash_text(last.root) if last else None,
        claimable_root=state.served_root and hash_text(state.served_root),
        publisher=state.report and PublisherReport.model_validate_json(state.report),
    )


def is_overdue(report: PublisherReport, policy: Policy, now: datetime) -> bool:
    """Whether the publisher has been silent for so long that it has probably stopped."""
    longest = max(_PERIODS_MISSED * policy.period_seconds, _LEAST_SILENCE)
    return abs(now - report.at) > timedelta(seconds=longest)


def ledger_progress(context: Context, policy: Policy, *, operator: bool) -> LedgerProgress:
    """The publisher's message may name the operator's machines and files, so others get only its gist."""
    state = read_ledger(context.connection)
    report = PublisherReport.model_validate_json(state.report) if state.report else None
    if report and not operator:
        report.message = _WAITING if report.needs_a_person else _WORKING
    return LedgerProgress(
        settled_until=to_datetime(state.settled_until * SECOND or None),
        chain_id=state.chain_id,
        contract=state.contract and checksummed(state.contract),
        publisher=report,
        publisher_overdue=report is not None and is_overdue(report, policy, to_datetime(context.now)),
    )


def workspace_rewards(context: Context) -> WorkspaceRewards:
    """The caller's workspace."""
    connection, ours = context.connection, {"workspace_id": context.workspace_id}
    earner = connection.execute(select(earners).filter_by(**ours)).first()
    carried = carried_lots(earner.carried if earner else None)

    def layer(name: str) -> LayerEarnings:
        summed = func.sum(earnings.c.units)
        both = select(summed, summed.filter(earnings.c.period.is_(None))).filter_by(**ours, layer=name)
        units, unsettled = connection.execute(both).one()
        # Amounts are text, so they are added here. Many periods pay the same.
        paid = select(accruals.c.paid, func.count()).filter_by(**ours, layer=name).group_by(accruals.c.paid)
        return LayerEarnings(
            units=int(units or 0),
            unsettled_units=int(unsettled or 0),
            paid=str(sum(int(amount) * count for amount, count in connection.execute(paid))),
            carried=str(sum(lot.worth for lot in carried.get(name, ()))),
        )

    found = WorkspaceRewards(
        workspace_id=context.workspace_id,
        name=context.caller.workspace_name,
        enrolled=bool(earner and earner.enrolled_at is not None),
        memory=layer(MEMORY),
        spend=layer(SPEND),
        held=earner.held if earner else "0",
    )
    if earner and earner.payout_address:
        found.payout_address = checksummed(earner.payout_address)
        found.address_set_at = to_datetime(earner.address_set_at)
        setter = select(members.c.name).filter_by(**ours, id=earner.address_set_by)
        found.address_set_by = connection.scalar(setter)
    return found
