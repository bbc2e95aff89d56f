"""Which workspaces earn, and where they are paid."""

import json
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select, update

from teamlore.access.context import WriteContext
from teamlore.ledger.terms import refusing
from teamlore.store.database import inserted_if_new
from teamlore.store.events import EventKind
from teamlore.store.ledger_tables import earners, ledger
from teamlore.times import SECOND
from teamlore_rewards.addresses import parse_address

_ENROLLED_AT = select(earners.c.enrolled_at).where(earners.c.workspace_id == bindparam("workspace"))


def enrolled_at(connection: Connection, workspace_id: str) -> int | None:
    """Since when the workspace earns, or None if it does not."""
    since: int | None = connection.scalar(_ENROLLED_AT, {"workspace": workspace_id})
    return since


def set_enrolled(context: WriteContext, enrolled: bool) -> None:
    """Leaving stops new earnings. What was earned is still paid."""
    if enrolled != (enrolled_at(context.connection, context.workspace_id) is not None):
        _set(context, enrolled_at=context.now if enrolled else None)
        kind = EventKind.WORKSPACE_ENROLLED if enrolled else EventKind.WORKSPACE_UNENROLLED
        context.log(kind, context.workspace_id)


def set_payout_address(context: WriteContext, address: str) -> None:
    """It counts from the period that is open now, or from the first after that which is not settled."""
    with refusing():
        address = parse_address(address)
    connection, now = context.connection, context.now
    earner = connection.execute(select(earners).filter_by(workspace_id=context.workspace_id)).first()
    until = connection.execute(select(ledger.c.settled_until)).scalar_one()
    # One that seems to lie ahead was set before the clock went back, and must not outlast this one.
    choices = address_choices(earner, until) if earner and earner.address_set_at is not None else []
    earlier = [(at, chosen) for at, chosen in choices if until * SECOND <= at <= now]
    _set(
        context,
        payout_address=address,
        address_set_at=now,
        address_set_by=context.caller.id,
        earlier_addresses=json.dumps(earlier) if earlier else None,
    )
    context.log(EventKind.WORKSPACE_PAYOUT_ADDRESS_SET, context.workspace_id, {"address": address})


def address_choices(earner: Row[Any], settled_until: int) -> list[tuple[int, str]]:
    """When each address was set that unsettled periods may need, in order. The last is the present one."""
    earlier = json.loads(earner.earlier_addresses) if earner.earlier_addresses else ()
    unsettled = [(at, address) for at, address in earlier if at >= settled_until * SECOND]
    return [*unsettled, (earner.address_set_at, earner.payout_address)]


def make_earner(connection: Connection, workspace_id: str) -> None:
    """Give the workspace its row, if it has none."""
    inserted_if_new(connection, earners, {"workspace_id": workspace_id, "held": "0"})


def _set(context: WriteContext, **values: object) -> None:
    make_earner(context.connection, context.workspace_id)
    context.connection.execute(update(earners).filter_by(workspace_id=context.workspace_id).values(values))
