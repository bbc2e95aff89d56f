"""A workspace's usage reports, for people to look at."""

from typing import Any

from sqlalchemy import Row, func, select

from teamlore.access.context import Context
from teamlore.contract.spend import CONFIRMED, PENDING, STATUSES, SpendCounts, SpendReport, SpendReports
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.ledger.provider_keys import obstacle
from teamlore.ledger.providers import is_generation_id
from teamlore.store.ledger_tables import usage_reports as reports
from teamlore.store.tables import members
from teamlore.times import to_datetime

_LONGEST_PAGE = 200
_REPORTER = (members.c.workspace_id == reports.c.workspace_id) & (members.c.id == reports.c.agent_id)


def count_reports(context: Context) -> SpendCounts:
    """By status."""
    by_status = (
        select(reports.c.status, func.count(), func.sum(reports.c.cost_micros))
        .filter_by(workspace_id=context.workspace_id)
        .group_by(reports.c.status)
    )
    rows = context.connection.execute(by_status).all()
    counts = dict.fromkeys(STATUSES, 0) | {status: count for status, count, _ in rows}
    return SpendCounts(
        **counts,
        confirmed_micros=sum(int(micros) for status, _, micros in rows if status == CONFIRMED),
        waiting_for=obstacle(context.connection, context.workspace_id) if counts[PENDING] else None,
    )


def list_reports(context: Context, status: str | None, cursor: str | None, max_items: int) -> SpendReports:
    """The cursor names a report, because a row's key would tell how much other workspaces report."""
    if status and status not in STATUSES:
        raise TeamloreError(ErrorCode.VALIDATION, f"status must be one of {', '.join(STATUSES)}.")
    if not 1 <= max_items <= _LONGEST_PAGE:
        raise TeamloreError(ErrorCode.VALIDATION, f"max_items must be from 1 to {_LONGEST_PAGE}.")
    page = (
        select(reports, members.c.name)
        .outerjoin(members, _REPORTER)
        .where(reports.c.workspace_id == context.workspace_id)
    )
    if status:
        page = page.where(reports.c.status == status)
    if cursor:
        page = page.where(reports.c.pk < _position(context, cursor))
    rows = context.connection.execute(page.order_by(reports.c.pk.desc()).limit(max_items + 1)).all()
    last = rows[max_items - 1] if len(rows) > max_items else None
    waiting_for = obstacle(context.connection, context.workspace_id)
    return SpendReports(
        reports=[_view(row, waiting_for) for row in rows[:max_items]],
        next_cursor=last and f"{last.provider}.{last.generation_id}",
    )


def _position(context: Context, cursor: str) -> int:
    provider, _, id = cursor.partition(".")
    named = select(reports.c.pk).filter_by(
        workspace_id=context.workspace_id, provider=provider, generation_id=id
    )
    well_formed = is_generation_id(provider) and is_generation_id(id)
    pk: int | None = context.connection.scalar(named) if well_formed else None
    if pk is None:
        raise foreign_cursor()
    return pk


def foreign_cursor() -> TeamloreError:
    """The refusal for a cursor that the list did not give."""
    return TeamloreError(ErrorCode.VALIDATION, "That cursor is not from this list. Start again without it.")


def _view(row: Row[Any], waiting_for: str | None) -> SpendReport:
    return SpendReport(
        provider=row.provider,
        generation_id=row.generation_id,
        status=row.status,
        agent_id=row.agent_id,
        agent_name=row.name,
        model=row.model,
        reported_at=to_datetime(row.reported_at),
        reported_tokens=row.reported_tokens,
        reported_cost_micros=row.reported_cost_micros,
        cost_micros=row.cost_micros,
        decided_at=to_datetime(row.decided_at),
        reason=(waiting_for if row.status == PENDING else None) or row.reason,
    )
