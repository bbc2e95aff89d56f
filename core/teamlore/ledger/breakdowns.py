"""What a workspace earned, by period, agent and record.

Pay goes to the workspace, after a cap and a split. So periods have tokens, and agents and records only units.
"""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row, Select, exists, func, select, tuple_

from teamlore.access.context import Context
from teamlore.access.members import find_member
from teamlore.access.visibility import visible
from teamlore.contract.rewards import (
    AgentEarnings,
    EarningsByAgent,
    EarningsByPeriod,
    EarningsByRecord,
    PeriodEarnings,
    RecordEarnings,
)
from teamlore.ledger.reports import foreign_cursor
from teamlore.memory import stored
from teamlore.memory.fitting import clip, cursor_for, position_in
from teamlore.store.database import batches
from teamlore.store.ledger_tables import accruals, earnings
from teamlore.store.tables import members, records
from teamlore.times import to_datetime
from teamlore_rewards.addresses import checksummed
from teamlore_rewards.policy import MEMORY, SPEND

_PAGE = 50
_TEXT = 280


def by_period(context: Context, cursor: str | None) -> EarningsByPeriod:
    """The periods in which it earned or was paid."""
    ours = accruals.c.workspace_id == context.workspace_id
    latest_first = select(accruals.c.period).where(ours).distinct().order_by(accruals.c.period.desc())
    if cursor:
        latest_first = latest_first.where(accruals.c.period < position_in(cursor, "periods", int)[0])
    starts, last = _page(context, latest_first)
    found = {
        start: PeriodEarnings(
            start=_moment(start), credits=0, memory_paid="0", spend_micros=0, spend_paid="0"
        )
        for (start,) in starts
    }
    for row in context.connection.execute(select(accruals).where(ours, accruals.c.period.in_(found))):
        period = found[row.period]
        period.address = row.address and checksummed(row.address)
        if row.layer == MEMORY:
            period.credits, period.memory_paid = row.units, row.paid
        else:
            period.spend_micros, period.spend_paid = row.units, row.paid
    return EarningsByPeriod(
        periods=[*found.values()], next_cursor=last and cursor_for("periods", last.period)
    )


def by_agent(context: Context) -> EarningsByAgent:
    """All that was earned, settled or not. A credit is its record's author's."""

    def units(layer: str) -> Counter[str | None]:
        summed = select(earnings.c.agent_id, func.sum(earnings.c.units)).group_by(earnings.c.agent_id)
        rows = context.connection.execute(summed.filter_by(workspace_id=context.workspace_id, layer=layer))
        return Counter({id: int(total) for id, total in rows})

    credits, spent = units(MEMORY), units(SPEND)
    ids = sorted({*credits, *spent}, key=lambda id: (-credits[id], -spent[id], id or ""))
    names = _names(context, {*ids})
    agents = [
        AgentEarnings(agent_id=id, agent_name=names.get(id), credits=credits[id], spend_micros=spent[id])
        for id in ids
    ]
    return EarningsByAgent(agents=agents)


def by_record(context: Context, cursor: str | None, author: str | None) -> EarningsByRecord:
    """Its credits, or one author's. Texts are read from the records as they are now."""
    in_workspace = records.c.workspace_id == context.workspace_id
    hidden = exists().where(
        in_workspace, records.c.id == earnings.c.record_id, ~visible(records.c.owner_id, context.caller)
    )
    credited = select(earnings).filter_by(workspace_id=context.workspace_id, layer=MEMORY)
    if author:
        credited = credited.filter_by(agent_id=_id_of(context, author))
    if cursor:
        credited = credited.where(tuple_(earnings.c.earned_at, earnings.c.ticket) < _credit_at(cursor))
    latest_first = credited.where(~hidden).order_by(earnings.c.earned_at.desc(), earnings.c.ticket.desc())
    rows, last = _page(context, latest_first)
    wanted = (in_workspace, records.c.id.in_({row.record_id for row in rows} - {None}), stored.CURRENT)
    said = {head.record_id: head.content for head in stored.load(context, stored.VERSIONS.where(*wanted))}
    names = _names(context, {id for row in rows for id in (row.agent_id, row.reader_id)})

    def entry(row: Row[Any]) -> RecordEarnings:
        content = said.get(row.record_id)
        return RecordEarnings(
            record_id=row.record_id,
            text=content and clip(content.text, _TEXT),
            topic=content and content.topic,
            forgotten=row.record_id is not None and content is None,
            agent_id=row.agent_id,
            agent_name=names.get(row.agent_id),
            reader_id=row.reader_id,
            reader_name=names.get(row.reader_id),
            earned_at=to_datetime(row.earned_at),
            period=None if row.period is None else _moment(row.period),
        )

    next_cursor = last and cursor_for("credits", last.earned_at, last.ticket.hex())
    return EarningsByRecord(records=[*map(entry, rows)], next_cursor=next_cursor)


def _page(context: Context, ordered: Select[*tuple[Any, ...]]) -> tuple[list[Row[Any]], Row[Any] | None]:
    """The rows, and the last of them if more follow."""
    rows = context.connection.execute(ordered.limit(_PAGE + 1)).all()
    return [*rows[:_PAGE]], rows[_PAGE - 1] if len(rows) > _PAGE else None


def _credit_at(cursor: str) -> tuple[int, bytes]:
    earned_at, ticket = position_in(cursor, "credits", int, str)
    try:
        return earned_at, bytes.fromhex(ticket)
    except ValueError:
        raise foreign_cursor() from None


def _names(context: Context, ids: set[str | None]) -> dict[str | None, str]:
    named = select(members.c.id, members.c.name).filter_by(workspace_id=context.workspace_id)
    return {
        row.id: row.name
        for some in batches([*ids - {None}])
        for row in context.connection.execute(named.where(members.c.id.in_(some)))
    }


def _id_of(context: Context, author: str) -> str:
    member = find_member(context.connection, context.workspace_id, author) if author.isprintable() else None
    # An author with no credit and one that does not exist look alike, as viewers may not list people.
    return str(member.id) if member else ""


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
