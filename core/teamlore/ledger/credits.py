"""Which uses of a record earn its one credit. They are judged after the recall has answered."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, select

from teamlore.contract.fields import MESSAGE
from teamlore.ledger.earners import enrolled_at
from teamlore.ledger.earnings import Earning, credit_ticket, earn_each
from teamlore.memory import stored
from teamlore.store.database import batches
from teamlore.store.ledger_tables import earnings
from teamlore.store.tables import contents, records, repeats, versions
from teamlore_rewards.policy import MEMORY

_same, _first, _any = contents.alias("same"), versions.alias("first"), versions.alias("any_version")
_any_content = contents.alias("any_content")
# Old and expired versions count, so a text earns once however it is passed from record to record.
_FIRST_TO_SAY_IT = (
    select(func.min(_same.c.version_pk))
    .where(_same.c.duplicate_key == contents.c.duplicate_key)
    .correlate(contents)
    .scalar_subquery()
)
_DESERVING = (
    select(records.c.id, records.c.author_id)
    .select_from(records.join(versions).join(contents).join(_first, _first.c.pk == _FIRST_TO_SAY_IT))
    .where(
        records.c.pk.in_(bindparam("pks", expanding=True)),
        stored.CURRENT,
        _first.c.record_pk == records.c.pk,
        ~exists().where(repeats.c.version_pk == _first.c.pk),
        # Any version, or a correction would make an import or a message earn.
        ~exists().where(_any.c.record_pk == records.c.pk, _any.c.imported),
        ~exists().where(
            _any.c.record_pk == records.c.pk,
            _any_content.c.version_pk == _any.c.pk,
            _any_content.c.type == MESSAGE,
        ),
    )
)
_TAKEN = select(earnings.c.ticket).where(earnings.c.ticket.in_(bindparam("tickets", expanding=True)))


class Reading(NamedTuple):
    """An agent's questions were answered with a record, first and last at these times."""

    first_at: int
    last_at: int
    agent_id: str


def grant_credits(
    connection: Connection, workspace_id: str, pks: Mapping[str, int], readings: Mapping[str, list[Reading]]
) -> None:
    """Both are by record id. The caller holds the workspace's lock."""
    since = enrolled_at(connection, workspace_id)
    if since is None:
        return
    for ids in batches(sorted(pks)):
        tickets = {id: credit_ticket(workspace_id, id) for id in ids}
        taken = set(connection.scalars(_TAKEN, {"tickets": [*tickets.values()]}))
        unpaid = [pks[id] for id in ids if tickets[id] not in taken]
        earned = []
        for id, author_id in connection.execute(_DESERVING, {"pks": unpaid}).all() if unpaid else ():
            # A version that a person corrected is not its author's own, but the record still is.
            others = [r for r in readings[id] if r.agent_id != author_id and r.last_at >= since]
            if others:
                first = min(others)
                at = max(first.first_at, since)
                earned.append(
                    Earning(tickets[id], workspace_id, MEMORY, 1, author_id, at, id, first.agent_id)
                )
        earn_each(connection, earned)
