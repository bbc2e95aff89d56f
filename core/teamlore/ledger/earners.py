"""Which workspaces earn, and where they are paid."""

from sqlalchemy import Connection, bindparam, select, update

from teamlore.access.context import WriteContext
from teamlore.ledger.terms import refusing
from teamlore.store.database import inserted_if_new
from teamlore.store.ledger_tables import earners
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


def set_payout_address(context: WriteContext, address: str) -> None:
    """It counts from the period that is open now, or from the first after that which is not settled."""
    with refusing():
        address = parse_address(address)
    _set(context, payout_address=address, address_set_at=context.now, address_set_by=context.caller.id)


def make_earner(connection: Connection, workspace_id: str) -> None:
    """Give the workspace its row, if it has none."""
    inserted_if_new(connection, earners, {"workspace_id": workspace_id, "held": "0"})


def _set(context: WriteContext, **values: object) -> None:
    make_earner(context.connection, context.workspace_id)
    context.connection.execute(update(earners).filter_by(workspace_id=context.workspace_id).values(values))
