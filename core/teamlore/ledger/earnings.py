"""Tickets, which make each credit and each generation pay once, for ever, across the installation."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from teamlore.store.database import insert_new, inserted_if_new
from teamlore.store.ids import digest
from teamlore.store.ledger_tables import earnings


@dataclass(frozen=True)
class Earning:
    """A row of `earnings` that is yet to be settled."""

    ticket: bytes
    workspace_id: str
    layer: str
    units: int
    agent_id: str
    earned_at: int
    record_id: str | None = None
    reader_id: str | None = None


def credit_ticket(workspace_id: str, record_id: str) -> bytes:
    """It is published, so it is made of ids and never of content."""
    return digest("credit", workspace_id, record_id)


def generation_ticket(provider: str, generation_id: str) -> bytes:
    """The same in every workspace."""
    return digest("generation", provider, generation_id)


def earn(connection: Connection, earning: Earning) -> bool:
    """False if the ticket is taken. Of two who ask at once, one gets it."""
    return inserted_if_new(connection, earnings, vars(earning))


def earn_each(connection: Connection, earned: Sequence[Earning]) -> None:
    """As `earn`, in one statement."""
    insert_new(connection, earnings, [vars(earning) for earning in earned])
