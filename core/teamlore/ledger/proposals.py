"""The publisher's journal: the last transaction that it signed, stored before it is sent.

Rounds may run at once, and none holds a lock while it talks to the chain. Each reads the `Position` before
it looks at the chain, and acts on what it saw only if the position is still the same.
"""

import json
from dataclasses import dataclass, field

from sqlalchemy import Connection, delete, insert, select

from teamlore.ledger import distributions
from teamlore.ledger.books import lock_ledger, read_ledger
from teamlore.store.ledger_tables import proposals


@dataclass(frozen=True)
class Proposal:
    """A signed transaction that proposes a root. Fees are in wei, and `signed_at` in microseconds."""

    transaction_hash: bytes
    sender: str
    nonce: int
    root: bytes
    signed: bytes = field(repr=False)
    gas: int
    max_fee: int
    tip: int | None
    signed_at: int


@dataclass(frozen=True)
class Position:
    """How far publishing has come. Two are equal whatever was settled between them."""

    contract: str | None
    served_root: bytes | None
    proposal: Proposal | None
    total: int = field(compare=False)


def position(connection: Connection) -> Position:
    """As it is now."""
    state, row, proposal = read_ledger(connection), connection.execute(select(proposals)).first(), None
    if row:
        values = row._asdict()
        proposal = Proposal(**json.loads(values.pop("fees")), **values)
    return Position(state.contract, state.served_root, proposal, int(state.total))


def holds(connection: Connection, seen: Position) -> bool:
    """Take the ledger's lock, and say whether no other round has acted since `seen` was read."""
    lock_ledger(connection)
    return position(connection) == seen


def journal(connection: Connection, proposal: Proposal, seen: Position) -> bool:
    """Put it in place of the last one, which stays until then so that no position comes twice."""
    # A rebuild may have taken the distribution away.
    if not holds(connection, seen) or distributions.find(connection, proposal.root) is None:
        return False
    values = dict(vars(proposal))
    fees = json.dumps({name: values.pop(name) for name in ("gas", "max_fee", "tip")})
    clear(connection)
    connection.execute(insert(proposals), values | {"fees": fees})
    return True


def clear(connection: Connection) -> None:
    """The caller holds the ledger's lock."""
    connection.execute(delete(proposals))
